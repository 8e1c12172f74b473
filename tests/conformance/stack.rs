//! Which stack answers, and running the suite on the others.

use std::env;

use hip_rt::{Backend, Device, Error, Result};
use hip_rt_testkit::{Stack, Standin};

use crate::support::Rig;

const DEVICES: &str = "gfx90a,gfx90a";

#[test]
fn suite_passes_on_libamdhip64_5_2() {
    rerun_on(Stack::Hip5_2);
}

#[test]
fn suite_passes_on_libamdhip64_6_3() {
    rerun_on(Stack::Hip6_3);
}

#[test]
fn suite_passes_on_libamdhip64_6_4() {
    rerun_on(Stack::Hip6_4);
}

#[test]
fn suite_passes_on_libamdhip64_7() {
    rerun_on(Stack::Hip7);
}

/// A run that was pointed at one backend stays there.
fn rerun_on(stack: Stack) {
    if env::var_os("HIP_RT_BACKEND").is_none()
        && let Some(stack) = stack.or_skip()
    {
        stack.rerun(DEVICES, &["--test-threads=1"]);
    }
}

#[test]
fn the_stack_that_was_asked_for_answers() -> Result<()> {
    let rig = Rig::new()?;
    rig.assert_usable()?;
    let backend = rig.device.backend();
    assert_eq!(backend, Backend::selected()?);
    match env::var("HIP_RT_BACKEND") {
        Ok(name) if name != "auto" => assert_eq!(backend.to_string(), name),
        _ => {
            let has_gpu = [Backend::Rocm, Backend::Cuda]
                .iter()
                .any(|gpu| gpu.devices().is_ok());
            assert_eq!(backend == Backend::Emulator, !has_gpu);
        }
    }
    if let Some(stack) = Stack::current() {
        let description = backend.describe()?;
        assert!(
            description.starts_with(&format!("HIP {}.", stack.release())),
            "{description}"
        );
        assert!(Standin::get().is_some_and(Standin::is_answering));
    }
    Ok(())
}

#[test]
fn properties_describe_the_device() -> Result<()> {
    let rig = Rig::new()?;
    let properties = rig.device.properties();
    assert!(!properties.name.is_empty());
    assert!(properties.compute_units > 0);
    assert_eq!(properties.max_threads_per_block, 1024);
    assert!((1..=properties.total_memory).contains(&rig.device.free_memory()?));
    if Stack::current().is_some() || rig.device.backend() == Backend::Emulator {
        let list = env::var("HSA_STANDIN_DEVICES").or_else(|_| env::var("HIP_RT_EMULATOR"));
        let first = list
            .as_deref()
            .unwrap_or(DEVICES)
            .split(',')
            .next()
            .unwrap();
        assert!(properties.target.starts_with(first), "{properties:?}");
        let lanes = if first.starts_with("gfx9") { 64 } else { 32 };
        assert_eq!(
            (properties.warp_size, properties.max_shared_bytes),
            (lanes, 65536)
        );
    } else {
        assert!(matches!(properties.warp_size, 32 | 64));
    }
    Ok(())
}

#[test]
fn an_ordinal_names_one_device() -> Result<()> {
    let _rig = Rig::new()?;
    let count = Device::count()?;
    assert_eq!(Device::new(count - 1)?, Device::new(count - 1)?);
    assert_eq!(Device::new(count - 1)?.ordinal(), count - 1);
    for ordinal in [count, usize::MAX] {
        let refusal = Device::new(ordinal);
        assert!(matches!(refusal, Err(Error::NoSuchDevice { count: told, .. }) if told == count));
    }
    Ok(())
}

// Every handle can cross threads.
const _: () = {
    const fn check<T: Send + Sync + 'static>() {}
    check::<(
        Device,
        hip_rt::Stream,
        hip_rt::Event,
        hip_rt::Module,
        hip_rt::Function,
        Error,
    )>();
    check::<(
        hip_rt::DeviceBuffer<f32>,
        hip_rt::PinnedBuffer<f32>,
        hip_rt::ManagedBuffer<f32>,
    )>();
    check::<(
        hip_rt::DeviceViewMut<'static, f32>,
        hip_rt::WriteGuard<'static, f32>,
    )>();
    check::<(
        hip_rt::Global<f32>,
        hip_rt::EventFuture,
        hip_rt::Download<f32>,
    )>();
};
