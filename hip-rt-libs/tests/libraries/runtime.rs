//! A library's calls among the runtime's: streams, threads, graphs, traces and devices.

use std::{fs, thread};

use hip_rt::trace::Trace;
use hip_rt::{DeviceSlice, Emulator, LaunchTarget, PinnedBuffer, Result};
use hip_rt_libs::Complex;
use hip_rt_libs::blas::{Activation, Blas, Epilogue, Matrix, MatrixMut};
use hip_rt_libs::fft::Fft;
use hip_rt_libs::rand::Generator;

use crate::support::{Rig, assert_close, assert_refused, delay};

/// `y = x x`, for matrices of 2 × 2.
fn square<T: LaunchTarget>(
    blas: &Blas,
    target: &T,
    x: &DeviceSlice<f32>,
    y: &mut DeviceSlice<f32>,
) -> Result<T::Output> {
    let x = Matrix::new(x, [2, 2])?;
    blas.gemm(target, 1.0, x, x, 0.0, MatrixMut::new(y, [2, 2])?)
}

#[test]
fn calls_on_different_streams_follow_their_memory() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, late, other) = (Blas::new(&rig.device)?, &rig.stream, rig.device.stream()?);
    let (mut x, mut y) = (late.zeros::<f32>(4)?, late.zeros::<f32>(4)?);
    square(&blas, &other, &x, &mut y)?;
    for value in [1.0, 2.0] {
        delay(late)?;
        late.fill(&mut x, value)?;
        square(&blas, &other, &x, &mut y)?;
        late.fill(&mut x, 9.0)?;
        assert_eq!(late.download(&y)?, [2.0 * value * value; 4]);
    }
    Ok(())
}

#[test]
fn work_outlives_its_handle_and_its_inputs() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, other) = (&rig.stream, rig.device.stream()?);
    let (blas, fft) = (
        Blas::new(&rig.device)?,
        Fft::<f32>::new(&rig.device, [12], 1)?,
    );
    let (x, mut y) = (stream.upload(&[3.0; 4])?, stream.zeros::<f32>(4)?);
    let mut signal = stream.upload(&[Complex::new(1.0, 0.0); 12])?;
    square(&blas, stream, &x, &mut y)?;
    fft.forward_in_place(stream, &mut signal)?;

    delay(stream)?;
    blas.axpy(stream, 1.0, &x, &mut y)?;
    fft.forward_in_place(stream, &mut signal)?;
    drop((blas, fft, x));
    other.upload(&[5.0f32; 4])?;
    rig.device.trim()?;
    assert_eq!(stream.download(&y)?, [21.0; 4]);
    assert_close(
        &stream.download(&signal)?,
        &[Complex::new(12.0, 0.0); 12],
        1e-4,
        (),
    );
    Ok(())
}

#[test]
fn one_handle_serves_many_threads() -> Result<()> {
    let rig = Rig::new()?;
    let blas = Blas::new(&rig.device)?;
    let work = |value: f32| {
        let stream = blas.device().stream()?;
        let (x, mut y) = (stream.upload(&[value; 4])?, stream.alloc(4)?);
        (0..10).try_for_each(|_| {
            square(&blas, &stream, &x, &mut y)?;
            assert_eq!(blas.dot(&stream, &x, &y)?, 8.0 * value.powi(3));
            Ok(())
        })
    };
    thread::scope(|scope| {
        let threads = [1.0, 2.0, 3.0, 4.0].map(|value| scope.spawn(move || work(value)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn a_graph_replays_every_library_after_the_handles_have_gone() -> Result<()> {
    let rig = Rig::new()?;
    let (device, stream, builder) = (&rig.device, &rig.stream, rig.device.graph());
    let (blas, fft) = (Blas::new(device)?, Fft::<f32>::new(device, [12], 1)?);
    let generator = Generator::new(device, 5)?;
    let (mut input, mut x, mut y) = (stream.zeros(4)?, stream.zeros(4)?, stream.zeros(4)?);
    let (mut signal, mut sum, mut noise) =
        (stream.zeros(12)?, stream.zeros(1)?, stream.zeros::<f32>(5)?);

    builder.copy(&input, &mut x)?;
    square(&blas, &builder, &x, &mut y)?;
    let (a, then) = (
        Matrix::new(&y, [2, 2])?,
        Epilogue::new().activation(Activation::Relu),
    );
    blas.gemm_fused(
        &builder,
        -1.0,
        a,
        a,
        100.0,
        MatrixMut::new(&mut x, [2, 2])?,
        then,
    )?;
    blas.asum_into(&builder, &x, &mut sum)?;
    blas.scal(&builder, 2.0, &mut x.slice_mut(..0))?;
    fft.forward_in_place(&builder, &mut signal)?;
    generator.normal(&builder, 0.0, 1.0, &mut noise)?;
    let graph = builder.build()?;
    assert!(graph.to_dot().contains("f32 [2, 2] by f32 [2, 2]"));
    assert_eq!(stream.download(&noise)?, [0.0; 5]);

    let mut same_noise = stream.alloc::<f32>(5)?;
    generator.set_offset(0);
    generator.normal(stream, 0.0, 1.0, &mut same_noise)?;
    drop((blas, fft, generator));
    device.trim()?;
    for (value, expected) in [(1.0, 368.0), (2.0, 288.0), (3.0, 0.0)] {
        stream.fill(&mut input, value)?;
        stream.fill(&mut signal, Complex::new(value, 0.0))?;
        graph.launch(stream)?;
        assert_eq!(stream.download(&sum)?, [expected]);
        assert_close(
            &stream.download(&signal)?[..1],
            &[(12.0 * value).into()],
            1e-4,
            value,
        );
        assert_eq!(stream.download(&noise)?, stream.download(&same_noise)?);
    }
    Ok(())
}

#[test]
fn a_closure_records_library_calls_and_an_update_notices_every_difference() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, x) = (
        Blas::new(&rig.device)?,
        rig.stream.upload(&[1.0f32, 2.0, 0.0, 1.0])?,
    );
    let step = |stream: &hip_rt::Stream, alpha: f32, transposes: bool| {
        let (mut squared, mut out) = (stream.alloc(4)?, stream.alloc(4)?);
        square(&blas, stream, &x, &mut squared)?;
        let (a, b) = (Matrix::new(&squared, [2, 2])?, Matrix::new(&x, [2, 2])?);
        let b = if transposes { b.t() } else { b };
        blas.gemm(stream, alpha, a, b, 0.0, MatrixMut::new(&mut out, [2, 2])?)?;
        Ok(out)
    };
    let (mut graph, _) = hip_rt::Graph::from_fn(&rig.device, |stream| step(stream, 1.0, false))?;
    let mut kept = Vec::new();
    let cases = [
        (1.0, false),
        (2.0, false),
        (2.0, true),
        (2.0, true),
        (3.0, true),
    ];
    for (round, (alpha, transposes)) in cases.repeat(2).into_iter().enumerate() {
        let out = graph.update_from_fn(|stream| step(stream, alpha, transposes))?;
        graph.launch(&rig.stream)?;
        let product = if transposes {
            [9.0, 4.0, 2.0, 1.0]
        } else {
            [1.0, 6.0, 0.0, 1.0]
        };
        assert_eq!(
            rig.stream.download(&out)?,
            product.map(|value| alpha * value)
        );
        // From here on, each output has a new address.
        kept.extend((round >= cases.len()).then_some(out));
    }
    Ok(())
}

#[test]
fn an_update_runs_a_calls_code_again_only_if_its_identity_differs() -> Result<()> {
    let device = hip_rt::Emulator::new().device()?;
    let (stream, mut graph) = (device.stream()?, device.graph().build()?);
    let mut x = stream.zeros::<u8>(1)?;
    let cases = [
        ("set", 'a', 1u8, 1),
        ("set", 'a', 2, 1),
        ("set", 'b', 3, 3),
        ("put", 'b', 4, 4),
    ];
    for (name, identity, value, expected) in cases {
        let address = x.address();
        graph.update_from_fn(|stream| {
            let call = hip_rt::library::Call::new(&device, name).writes(&mut x, ..);
            (call.identity(&identity))
                .emulate(stream, move |memory| memory.write(address, &[value]))
        })?;
        graph.launch(&stream)?;
        assert_eq!(stream.download(&x)?, [expected]);
    }
    Ok(())
}

#[test]
fn a_node_is_updated_and_a_call_is_timed() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream, builder) = (Blas::new(&rig.device)?, &rig.stream, rig.device.graph());
    let (ones, twos, mut y) = (
        stream.upload(&[1.0; 4])?,
        stream.upload(&[2.0; 4])?,
        stream.alloc(4)?,
    );
    let node = square(&blas, &builder, &ones, &mut y)?;
    let mut graph = builder.build()?;
    graph.launch(stream)?;
    square(&blas, &graph.update(node), &twos, &mut y)?;
    assert_eq!(stream.download(&y)?, [2.0; 4]);
    graph.launch(stream)?;
    assert_eq!(stream.download(&y)?, [8.0; 4]);

    assert!(
        !square(&blas, &stream.timed(), &ones, &mut y)?
            .elapsed()?
            .is_zero()
    );
    assert_eq!(stream.download(&y)?, [2.0; 4]);
    Ok(())
}

#[test]
fn a_trace_has_each_call_with_its_shape_and_its_time_on_the_device() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let (x, mut y) = (stream.zeros(4)?, stream.zeros(4)?);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let trace = Trace::start(&path)?;
    square(&blas, stream, &x, &mut y)?;
    stream.synchronize()?;
    trace.finish()?;

    let text = fs::read_to_string(path).unwrap();
    let mut events = text
        .lines()
        .filter(|line| line.contains(r#""name":"gemm""#));
    let call = events
        .find(|line| line.contains(r#""cat":"library""#))
        .expect(&text);
    assert!(
        call.contains(r#""shape":"f32 [2, 2] by f32 [2, 2] into f32 [2, 2]""#),
        "{call}"
    );
    assert_eq!(text.matches(r#""name":"gemm""#).count(), 2, "{text}");
    Ok(())
}

#[test]
fn another_devices_stream_or_memory_is_refused_and_pinned_memory_is_taken() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let elsewhere = Emulator::new().device()?.stream()?;
    let (x, mut y) = (
        stream.upload(&[1.0; 4])?,
        PinnedBuffer::zeros(&rig.device, 4)?,
    );
    assert_refused(
        square(&blas, &elsewhere, &x, &mut y),
        &["handle passed to `gemm`"],
    );
    let far = elsewhere.zeros(4)?;
    assert_refused(
        square(&blas, stream, &far, &mut y),
        &["memory passed to `gemm`"],
    );
    square(&blas, stream, &x, &mut y)?;
    assert_eq!(*y.read()?, [2.0; 4]);
    Ok(())
}

#[test]
fn workspaces_do_not_pile_up() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let (x, mut y) = (stream.zeros(4)?, stream.zeros(4)?);
    square(&blas, stream, &x, &mut y)?;
    let (before, builder) = (rig.device.free_memory()?, rig.device.graph());
    for _ in 0..20 {
        square(&blas, stream, &x, &mut y)?;
        square(&blas, &builder, &x, &mut y)?;
    }
    let taken = before.saturating_sub(rig.device.free_memory()?);
    assert!(taken < 100 << 20, "{taken}");
    Ok(())
}
