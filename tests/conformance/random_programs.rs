//! Random programs equal their sequential model.

use std::env;

use crate::programs::{Outcome, PROGRAMS_PER_MACHINE, World, run_on_a_new_machine};
use crate::support::Rig;

/// `HIP_RT_PROGRAMS` sets how many, here and below.
#[test]
fn on_the_selected_backend() -> Outcome {
    let rig = Rig::new()?;
    let mut devices = rig.device.backend().devices()?;
    devices.retain(|device| device.properties().target == rig.device.properties().target);
    // Unlike the prebuilt file, this has code for the machine's own GPU.
    let code_object = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/programs.co"));
    let world = World::new(&devices, code_object)?;
    let count = env::var("HIP_RT_PROGRAMS").map_or(Ok(30), |count| count.parse())?;
    (0..count).try_for_each(|seed| world.run(seed))
}

#[test]
fn under_the_adversary() -> Outcome {
    let count = match env::var("HIP_RT_PROGRAMS") {
        Ok(count) => count.parse()?,
        // The emulator is not what a run on one chosen backend is about.
        Err(_) if env::var_os("HIP_RT_BACKEND").is_some() => 10,
        Err(_) => 2000,
    };
    (0..count / PROGRAMS_PER_MACHINE).try_for_each(run_on_a_new_machine)
}
