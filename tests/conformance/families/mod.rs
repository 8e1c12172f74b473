//! The optional families of calls. Each test checks its family where the device has it, and the
//! refusal where it does not.

mod advice;
mod coherent;
#[cfg(unix)]
mod external;
mod growable;
mod ipc;
mod occupancy;
mod peers;
mod pitched;
mod pools;
mod queries;
mod signals;
mod streams;
mod textures;

use std::fmt::Debug;
use std::process::Command;
use std::{env, thread};

use hip_rt::{Backend, Device, Error, ErrorKind, Feature, Result};
use hip_rt_testkit::Stack;

use crate::support::Rig;

/// The result of a family's first call; `None` if the device lacks it, and said so.
#[track_caller]
fn offered<T: Debug>(device: &Device, feature: Feature, first: Result<T>) -> Result<Option<T>> {
    if device.supports(feature) {
        return first.map(Some);
    }
    let is_named = |text: &String| *text == feature.to_string();
    assert!(
        matches!(&first, Err(Error::Unsupported { feature, .. }) if is_named(feature)),
        "{first:?}"
    );
    let error = first.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(error.missing_feature(), Some(feature));
    assert!(!error.is_device_lost());
    Ok(None)
}

/// The command that runs the current test alone, on the same stack.
fn this_test() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command
}

/// No family may go untested merely because a driver stopped offering it.
#[test]
fn each_stack_offers_the_families_that_it_should() -> Result<()> {
    use Feature::*;

    let device = Rig::new()?.device;
    let everywhere = [Attributes, Occupancy, Signals, FineGrainedMemory];
    let vendors = [Identity, Settings, MemoryAdvice, Ipc, ExternalMemory];
    let expected = match (device.backend(), Stack::current()) {
        (_, Some(Stack::Hip5_2)) => [&everywhere[..], &vendors, &[ComputeUnitMasks]].concat(),
        (_, Some(_)) => [
            &everywhere[..],
            &vendors,
            &[ComputeUnitMasks, MemoryPools, VirtualMemory, UncachedMemory],
        ]
        .concat(),
        (Backend::Cuda, _) => [
            &everywhere[..],
            &vendors,
            &[Textures, MemoryPools, VirtualMemory],
        ]
        .concat(),
        (Backend::Emulator, _) => [&everywhere[..], &[VirtualMemory, UncachedMemory]].concat(),
        _ => Vec::new(),
    };
    let missing: Vec<_> = expected
        .iter()
        .filter(|&&feature| !device.supports(feature))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
    Ok(())
}
