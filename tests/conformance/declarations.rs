//! Declared kernels: each kind of argument, templates, overloads and globals.

use hip_rt::vector::uint2;
use hip_rt::{Declared, DevicePtr, DeviceSlice, Error, KernelArg, LaunchConfig, Result};

use crate::support::Rig;

#[derive(KernelArg)]
#[repr(u8)]
enum Edge {
    Clamp,
    Wrap = 200,
}

#[derive(KernelArg)]
struct Span<'a, T> {
    data: &'a DeviceSlice<T>,
    len: u32,
}

#[derive(KernelArg)]
struct Gather<'a> {
    edge: Edge,
    from: Span<'a, i32>,
    to: &'a mut DeviceSlice<i32>,
    range: uint2,
}

#[derive(KernelArg)]
struct Padded {
    tag: i8,
    value: f64,
    count: i16,
}

#[hip_rt::kernels(Kernels, built = "declarations")]
unsafe extern "C" {
    #[requires(grid.x == 1, block.x <= a.len().min(sum.len()), b.is_none() || block.x <= b.len())]
    safe fn add(a: &[i32], b: Option<&[i32]>, sum: &mut [i32]);

    #[link_name = "add"]
    fn add_pointers(a: *const i32, b: *const i32, sum: *mut i32);

    #[requires(grid.x == 1, block.x == g.range.y - g.range.x, block.x <= g.to.len())]
    #[requires(0 < g.from.len, g.from.len <= g.from.data.len(), g.range.y <= 2 * g.from.len)]
    safe fn gather(g: Gather<'_>);

    #[requires(threads.x == 1, 24 <= out.len())]
    safe fn padded_bytes(before: i8, p: Padded, out: &mut [u8]);

    #[requires(grid.x == 1, block.x <= out.len(), block.x <= p.len())]
    safe fn page(p: [u32; 1000], out: &mut [u32]);

    #[instantiate(T = [u8, i64, f32] as Number)]
    #[requires(grid.x == 1, block.x <= x.len())]
    safe fn twice<T>(x: &mut [T]);

    #[link_name = "maths::ramp"]
    #[instantiate(T = [f32, u8, i64] as Number, STEP = [10, -1])]
    #[requires(grid.x == 1, block.x <= x.len())]
    safe fn ramp<T, const STEP: i32>(x: &mut [T], start: T);

    #[link_name = "maths::twice<float>"]
    fn twice_floats(x: &mut [f32]);

    #[link_name = "set"]
    #[requires(threads.x == 1, !out.is_empty())]
    safe fn set_int(out: &mut [i32], value: i32);

    #[link_name = "set"]
    #[requires(threads.x == 1, !out.is_empty())]
    safe fn set_float(out: &mut [f32], value: f32);
}

#[hip_rt::kernels(Scales, built = "declarations")]
unsafe extern "C" {
    static weights: [i32; 4];
    static level: i16;
    static mut total: i32;

    #[requires(threads.x == 1)]
    safe fn weigh();
}

fn setup() -> Result<(Kernels, Rig)> {
    let rig = Rig::new()?;
    Ok((Kernels::load(&rig.device)?, rig))
}

fn threads(count: u32) -> LaunchConfig {
    LaunchConfig::new(1, count)
}

#[test]
fn an_optional_slice_is_null_when_it_has_no_elements() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let (a, mut sum) = (stream.upload(&[1, 2, 3])?, stream.zeros(2)?);
    let (tail, empty) = (a.slice(1..), a.slice(3..));
    for (b, expected) in [
        (Some(&*tail), [3, 5]),
        (None, [101, 102]),
        (Some(&*empty), [101, 102]),
    ] {
        kernels.add(stream, threads(2), &a, b, &mut sum)?;
        assert_eq!(stream.download(&sum)?, expected);
    }
    Ok(())
}

#[test]
fn pointers_alias_and_keep_their_memory_alive_and_ordered() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let other = stream.device().stream()?;
    let x = stream.upload(&[1, 2, 3, 4])?;
    let dropped = stream.upload(&[10, 20, 30, 40])?.as_ptr();
    let _would_reuse_it = stream.upload(&[-1; 4])?;
    // SAFETY: each pointer has as many elements as there are threads, or is null.
    unsafe {
        kernels.add_pointers(&other, threads(4), x.as_ptr(), dropped, x.as_ptr())?;
        let back = x.as_ptr().wrapping_add(2);
        kernels.add_pointers(&other, threads(2), back.clone(), DevicePtr::null(), back)?;
    }
    assert_eq!(stream.download(&x)?, [11, 22, 133, 144]);
    Ok(())
}

#[test]
fn a_pointer_reaches_a_buffer_at_the_very_end_of_a_graphs_memory() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let (graph, buffers) = hip_rt::Graph::from_fn(stream.device(), |stream| {
        // The graph then grows by an eighth, which is no whole number of the small buffers.
        let buffers = [17 * 128, 128, 128, 128].map(|len| stream.upload(&vec![3; len]));
        let buffers = buffers.into_iter().collect::<Result<Vec<_>>>()?;
        let last = || buffers[3].as_ptr();
        // SAFETY: each pointer has as many elements as there are threads.
        unsafe { kernels.add_pointers(stream, threads(128), last(), last(), last()) }?;
        Ok(buffers)
    })?;
    graph.launch(stream)?;
    assert_eq!(stream.download(&buffers[3])?, [6; 128]);
    Ok(())
}

#[test]
fn slices_inside_structs_are_passed_and_ordered() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let other = stream.device().stream()?;
    let (data, mut to) = (stream.upload(&[5, 6, 7])?, stream.zeros(4)?);
    for (edge, expected) in [(Edge::Clamp, [6, 7, 7, 7]), (Edge::Wrap, [6, 7, 5, 6])] {
        let (from, range) = (
            Span {
                data: &data,
                len: 3,
            },
            uint2::new(1, 5),
        );
        kernels.gather(
            &other,
            threads(4),
            Gather {
                edge,
                from,
                to: &mut to,
                range,
            },
        )?;
        assert_eq!(stream.download(&to)?, expected);
    }

    let (edge, from, range) = (
        Edge::Wrap,
        Span {
            data: &data,
            len: 4,
        },
        uint2::new(1, 5),
    );
    let refused = kernels.gather(
        &other,
        threads(4),
        Gather {
            edge,
            from,
            to: &mut to,
            range,
        },
    );
    assert_eq!(
        refused.unwrap_err().to_string(),
        "cannot launch `gather`: `g.from.len <= g.from.data.len()` does not hold with \
         g.from.len = 4, g.from.data.len() = 3"
    );
    Ok(())
}

#[test]
fn padding_is_zero() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let mut out = stream.upload(&[0xaa; 24])?;
    let (tag, value, count) = (-1, f64::from_bits(!0), -1);
    kernels.padded_bytes(
        stream,
        threads(1),
        -1,
        Padded { tag, value, count },
        &mut out,
    )?;
    let expected = [0xff, u64::MAX, 0xffff].map(u64::to_le_bytes).concat();
    assert_eq!(stream.download(&out)?, expected);
    Ok(())
}

#[test]
fn a_large_struct_arrives_whole() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let mut out = stream.zeros(1000)?;
    let words = std::array::from_fn(|index| 7 * index as u32);
    kernels.page(stream, threads(1000), words, &mut out)?;
    assert!(stream.download(&out)?.iter().eq(words.iter().rev()));
    Ok(())
}

#[test]
fn one_generic_launcher_reaches_each_instance() -> Result<()> {
    fn doubled_ramp<T: Number, const STEP: i32>(start: T) -> Result<Vec<T>> {
        let (kernels, Rig { stream, .. }) = &setup()?;
        let mut x = stream.zeros(3)?;
        kernels.ramp::<T, STEP, _>(stream, threads(3), &mut x, start)?;
        kernels.twice(stream, threads(3), &mut x)?;
        stream.download(&x)
    }
    assert_eq!(doubled_ramp::<u8, 10>(120)?, [240, 4, 24]);
    assert_eq!(doubled_ramp::<u8, -1>(2)?, [4, 2, 0]);
    assert_eq!(
        doubled_ramp::<i64, 10>(1 << 40)?,
        [0, 20, 40].map(|n| n + (1 << 41))
    );
    assert_eq!(doubled_ramp::<i64, -1>(0)?, [0, -2, -4]);
    assert_eq!(doubled_ramp::<f32, 10>(0.25)?, [0.5, 20.5, 40.5]);
    assert_eq!(doubled_ramp::<f32, -1>(0.25)?, [0.5, -1.5, -3.5]);
    Ok(())
}

#[test]
fn instances_are_found_by_source_name() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let mut x = stream.upload(&[1.5])?;
    let by_cpp_name = kernels.module().function("twice<float>")?;
    assert_eq!(by_cpp_name.name(), "_ZN5maths5twiceIfEEvPT_");
    assert_eq!(kernels.function("twice<f32>")?.name(), by_cpp_name.name());
    assert_eq!(
        kernels.function("ramp<u8,-1>")?.name(),
        "_ZN5maths4rampIhLin1EEEvPT_S1_"
    );
    // SAFETY: one thread touches one element.
    unsafe {
        kernels.twice_floats(stream, threads(1), &mut x)?;
        by_cpp_name.launch(stream, threads(1), (&mut x,))?;
    }
    assert_eq!(stream.download(&x)?, [6.0]);

    let missing = kernels.function("twice<f64>").unwrap_err().to_string();
    for instance in ["twice<unsigned char>", "twice<long long>", "twice<float>"] {
        assert!(missing.contains(instance), "{missing}");
    }
    Ok(())
}

#[test]
fn an_overload_is_chosen_by_its_parameters() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let (mut int, mut float) = (stream.zeros(1)?, stream.zeros(1)?);
    kernels.set_int(stream, threads(1), &mut int, 20)?;
    kernels.set_float(stream, threads(1), &mut float, 20.0)?;
    assert_eq!(
        (stream.download(&int)?, stream.download(&float)?),
        (vec![20], vec![-20.0])
    );
    Ok(())
}

#[test]
fn an_undeclared_launch_refuses_wrong_arguments_and_then_works() -> Result<()> {
    let (kernels, Rig { stream, .. }) = &setup()?;
    let set = kernels.function("set_float")?;
    let mut x = stream.zeros::<f32>(2)?;
    // SAFETY: whenever it runs, one thread writes one element.
    let [unsuffixed, short, value] = unsafe {
        set.launch(stream, threads(1), (&mut x.slice_mut(1..), 1.0f32))?;
        [
            set.launch(stream, threads(1), (&mut x, 20.0)),
            set.launch(stream, threads(1), (&mut x,)),
            set.launch(stream, threads(1), (0.5f32, 1.0f32)),
        ]
        .map(Result::unwrap_err)
    };
    assert!(matches!(
        (&short, &value),
        (Error::Arguments { .. }, Error::Arguments { .. })
    ));
    assert!(
        short
            .to_string()
            .contains("takes 2 arguments, but 1 is given"),
        "{short}"
    );
    for detail in ["`set`", "argument 1", "`f64` of 8 bytes", "of 4 bytes"] {
        assert!(unsuffixed.to_string().contains(detail), "{unsuffixed}");
    }
    assert_eq!(stream.download(&x)?, [0.0, -1.0]);
    Ok(())
}

#[test]
fn globals_are_shared_by_loads_and_ordered_with_launches() -> Result<()> {
    let Rig { device, .. } = &Rig::new()?;
    let [first, second, third] = [device.stream()?, device.stream()?, device.stream()?];
    let scales = Scales::load(device)?;
    assert_eq!(scales.weights().size(), 16);
    assert_eq!(scales.weights().download(&first)?, [1, 2, 3, 4]);
    assert_eq!(scales.level().download(&first)?, 2);

    scales.weights().upload(&first, &[10, 0, 0, 5])?;
    for stream in [&second, &first, &second] {
        scales.weigh(stream, threads(1))?;
    }
    assert_eq!(Scales::load(device)?.total().download(&third)?, 90);
    Ok(())
}
