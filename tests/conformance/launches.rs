//! Loading modules, and launching their kernels.

use std::fs;

use hip_rt::{LaunchConfig, Module, Result};

use crate::support::{Gate, Kernels, Rig, assert_refused, cover, iota};

#[test]
fn a_declared_kernel_computes() -> Result<()> {
    let Rig {
        stream, kernels, ..
    } = &Rig::new()?;
    let x: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    let mut y = stream.upload(&[0.5f32; 1003])?;
    kernels.saxpy(stream, cover(1000), 2.0, &stream.upload(&x)?, &mut y, 1000)?;
    let expected: Vec<_> = x.iter().map(|x| 2.0 * x + 0.5).chain([0.5; 3]).collect();
    assert_eq!(stream.download(&y)?, expected);
    Ok(())
}

#[test]
fn a_file_loads_from_any_path() -> Result<()> {
    let rig = Rig::new()?;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mes noyaux 核 (1).co");
    fs::write(&path, rig.image()).unwrap();
    let module = Module::load(&rig.device, &path)?;
    drop(folder);

    // SAFETY: the file holds the kernels that were declared.
    let kernels = unsafe { Kernels::bind(&module) }?;
    let mut data = rig.stream.upload(&[41])?;
    kernels.increment(&rig.stream, cover(1), &mut data, 1)?;
    assert_eq!(rig.stream.download(&data)?, [42]);
    Ok(())
}

#[test]
fn arguments_of_every_size_arrive() -> Result<()> {
    let rig = Rig::new()?;
    let mixed = rig.module()?.function("mixed")?;
    let mut out = rig.stream.zeros::<f64>(5)?;
    let args = (-3i8, 1e300f64, -300i16, &mut out, 0.25f32, 200u8);
    // SAFETY: one thread writes five elements.
    unsafe { mixed.launch(&rig.stream, LaunchConfig::new(1, 1), args) }?;
    assert_eq!(
        rig.stream.download(&out)?,
        [-3.0, 1e300, -300.0, 0.25, 200.0]
    );
    Ok(())
}

#[test]
fn a_kernel_needs_no_arguments() -> Result<()> {
    let rig = Rig::new()?;
    // SAFETY: it does nothing.
    unsafe {
        rig.module()?
            .function("nothing")?
            .launch(&rig.stream, cover(1), ())
    }?;
    rig.assert_usable()
}

#[test]
fn static_and_dynamic_shared_memory_are_separate() -> Result<()> {
    let rig = Rig::new()?;
    let reverse = rig.module()?.function("reverse")?;
    let mut data = rig.stream.upload(&iota(100))?;
    let config = LaunchConfig::new(1, 100).shared_bytes(400);
    // SAFETY: there is an element and a word of shared memory for each thread.
    unsafe { reverse.launch(&rig.stream, config, (&mut data,)) }?;
    assert_eq!(
        rig.stream.download(&data)?,
        (0..100).rev().collect::<Vec<_>>()
    );
    Ok(())
}

#[test]
fn a_launch_outlives_its_module_and_buffers() -> Result<()> {
    let rig = Rig::new()?;
    let mut to = rig.stream.zeros::<u32>(10_000)?;
    let from = rig.stream.upload(&iota(10_000))?;
    let function = rig.module()?.function("add_scalar")?;

    let gate = Gate::close(&rig.stream)?;
    // SAFETY: both buffers have that many elements.
    unsafe {
        function.launch(
            &rig.stream,
            cover(10_000),
            (&from, &mut to, 5u32, 10_000u32),
        )
    }?;
    drop((function, from));
    assert!(!rig.stream.is_idle()?, "dropping waited");
    drop(gate);

    rig.device.trim()?;
    assert_eq!(rig.stream.download(&to)?, (5..10_005).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn an_unknown_name_is_refused_with_a_suggestion() -> Result<()> {
    let rig = Rig::new()?;
    let module = rig.module()?;
    assert_refused(module.function("saxpi"), &["saxpi", "saxpy"]);
    for name in ["", "saxpy\0", "saxpy.kd", "名前"] {
        assert_refused(module.function(name), &["kernel"]);
    }
    rig.assert_usable()
}

#[test]
fn wrong_arguments_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, saxpy) = (&rig.stream, rig.module()?.function("saxpy")?);
    let (x, mut y) = (stream.upload(&[1.0f32])?, stream.upload(&[1.0f32])?);
    // SAFETY: none of these is launched.
    unsafe {
        assert_refused(
            saxpy.launch(stream, cover(1), (2.0f32, &x, &mut y)),
            &["saxpy", "3", "4"],
        );
        assert_refused(
            saxpy.launch(stream, cover(1), (2.0f32, &x, &mut y, 1u32, 1u32)),
            &["saxpy", "5", "4"],
        );
        assert_refused(
            saxpy.launch(stream, cover(1), (2.0, &x, &mut y, 1u32)),
            &["saxpy", "8", "4"],
        );
        assert_refused(
            saxpy.launch(stream, cover(1), (&x, 2.0f32, &mut y, 1u32)),
            &["saxpy"],
        );
    }
    assert_refused(
        rig.kernels.saxpy(stream, cover(2), 2.0, &x, &mut y, 2),
        &["saxpy", "n <= x.len()"],
    );
    assert_eq!(stream.download(&y)?, [1.0]);
    Ok(())
}
