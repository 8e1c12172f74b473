//! `hip_rt::library`, as the wrapper of another library meets it.

use std::sync::Arc;
use std::time::Duration;

use hip_rt::library::{Call, Library, Resource};
use hip_rt::{Backend, Emulator, Error, Result};
use hip_rt_libs::blas::Blas;
use hip_rt_libs::collective::Id;
use hip_rt_libs::rand::Generator;
use hip_rt_testkit::{Stack, rerun};

use crate::support::{Rig, assert_refused, delay};

#[test]
fn a_missing_library_is_an_error_that_names_its_package() -> Result<()> {
    let rig = Rig::new()?;
    // SAFETY: there is no such file.
    let loaded = unsafe { Library::load(&rig.device, &["libnone.so.1"], "none", "`none-dev`") };
    match rig.is(Backend::Emulator) {
        true => assert_refused(loaded, &["raw handles"]),
        false => assert_refused(loaded, &["install `none-dev`", "libnone.so.1"]),
    }
    Ok(())
}

/// The system has a rocRAND that is linked to HIP 5.2.
#[test]
fn a_library_of_another_release_of_hip_is_passed_over() {
    const NAME: &str = "wrapping::a_library_of_another_release_of_hip_is_passed_over";
    if Stack::current() == Some(Stack::Hip6_4) {
        let device = hip_rt::Device::new(0).unwrap();
        let generator = Generator::new(&device, 0);
        assert_refused(generator, &["`rocrand`", "linked to another HIP"]);
        assert_refused(Blas::new(&device), &["`rocblas`", "librocblas.so.5"]);
    } else if Backend::selected().is_ok_and(|backend| backend == Backend::Emulator)
        && let Some(stack) = Stack::Hip6_4.or_skip()
    {
        stack.rerun("gfx90a", &["--exact", NAME]);
    }
}

/// rocBLAS would abort at its first product.
#[test]
fn a_target_that_the_library_has_no_kernels_for_is_an_error() -> Result<()> {
    const NAME: &str = "wrapping::a_target_that_the_library_has_no_kernels_for_is_an_error";
    let rig = Rig::new()?;
    if std::env::var_os("ROCBLAS_TENSILE_LIBPATH").is_some() {
        let target = rig.device.properties().target.split(':').next().unwrap();
        assert_refused(Blas::new(&rig.device), &["no kernels for", target]);
    } else if rig.is(Backend::Rocm) {
        let empty = tempfile::tempdir().unwrap();
        rerun("a folder with no kernels", &["--exact", NAME], |command| {
            command.env("ROCBLAS_TENSILE_LIBPATH", empty.path());
        });
    } else {
        hip_rt_testkit::skip_gpu("it needs rocBLAS");
    }
    Ok(())
}

/// HIP would crash at the first launch. Debian builds none of them for this target.
#[test]
fn a_library_that_was_not_compiled_for_the_device_is_an_error() -> Result<()> {
    const NAME: &str = "wrapping::a_library_that_was_not_compiled_for_the_device_is_an_error";
    const TARGET: &str = "gfx1034";
    let rig = Rig::new()?;
    if Stack::current().is_none() {
        hip_rt_testkit::skip_gpu("it needs AMD's libraries, over the stand-in");
    } else if rig.device.properties().target.starts_with(TARGET) {
        let device = &rig.device;
        let words = |library| [library, "no kernels for gfx1034", "only for", "gfx90a"];
        assert_refused(Blas::new(device), &words("librocblas"));
        assert_refused(Generator::new(device, 0), &words("librocrand"));
        assert_refused(Id::new(device), &words("librccl"));
    } else {
        rerun(TARGET, &["--exact", NAME], |command| {
            command.env("HSA_STANDIN_DEVICES", TARGET);
        });
    }
    Ok(())
}

#[test]
fn a_resource_is_dropped_after_the_last_work_and_graph_that_use_it() -> Result<()> {
    let rig = Rig::new()?;
    let (device, value, builder) = (&rig.device, Arc::new(()), rig.device.graph());
    let (resource, mut x) = (
        Resource::new(device, Arc::clone(&value))?,
        rig.stream.zeros::<u64>(1)?,
    );
    let address = x.address();
    let call = Call::new(device, "zero").uses(&resource).writes(&mut x, ..);
    match rig.is(Backend::Emulator) {
        true => call.emulate(&builder, move |memory| memory.write(address, &[0u64])),
        false => call.lend(&builder, |lent| lent.zero(address, 8)),
    }?;
    let graph = builder.build()?;
    drop(resource);
    device.synchronize()?;
    assert_eq!(Arc::strong_count(&value), 2);

    let (open, gate) = std::sync::mpsc::channel::<()>();
    (rig.stream).add_callback(move || _ = gate.recv_timeout(Duration::from_secs(30)))?;
    graph.launch(&rig.stream)?;
    drop(graph);
    Resource::new(device, ())?;
    assert_eq!(Arc::strong_count(&value), 2);
    drop(open);
    device.synchronize()?;
    assert_eq!(Arc::strong_count(&value), 1);
    Ok(())
}

#[test]
fn calls_that_lock_a_resource_take_turns_across_streams() -> Result<()> {
    let device = Emulator::new().device()?;
    let (streams, order) = (
        [device.stream()?, device.stream()?],
        Arc::new(std::sync::Mutex::new(Vec::new())),
    );
    let resource = Resource::new(&device, ())?;
    delay(&streams[0])?;
    for (turn, stream) in streams.iter().enumerate() {
        let order = Arc::clone(&order);
        Call::new(&device, "note")
            .locks(&resource)
            .emulate(stream, move |_| {
                order.lock().unwrap().push(turn);
                Ok(())
            })?;
    }
    device.synchronize()?;
    assert_eq!(*order.lock().unwrap(), [0, 1]);
    Ok(())
}

#[test]
fn host_code_that_leaves_its_slices_or_panics_is_a_fault() -> Result<()> {
    for (offset, words) in [
        (0, "`Call::writes`"),
        (8, "`Call::reads`"),
        (1, "`bad` panicked"),
    ] {
        let stream = Emulator::new().device()?.stream()?;
        let x = stream.zeros::<u8>(16)?;
        let address = x.address() + offset;
        let call = Call::new(stream.device(), "bad").reads(&x, ..8);
        call.emulate(&stream, move |memory| {
            assert_ne!(offset, 1, "on purpose");
            memory.read(address, &mut [0u8; 4])?;
            memory.write(address, &[0u8; 4])
        })?;
        assert_refused(stream.synchronize(), &["has failed", words]);
    }
    Ok(())
}

#[test]
fn a_wait_that_ends_after_its_device_was_abandoned_fails() -> Result<()> {
    let device = Emulator::new().device()?;
    let (stream, own) = (device.stream()?, device.clone());
    delay(&stream)?;
    stream.add_callback(move || own.abandon(Error::invalid("test", "it was cut short")))?;
    assert_refused(stream.synchronize(), &["has failed", "cut short"]);
    Ok(())
}
