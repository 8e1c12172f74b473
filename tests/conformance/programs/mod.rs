//! Seeded random programs that write no synchronisation, checked against a sequential model.
//!
//! An [`Actor`] is one thread. It does random [`actions`] to its buffers, and the same at once to a
//! vector that stands for each. To cover a new kind of work, add an action.
//!
//! hip-rt's unit tests include this folder too, so it uses nothing of the suite around it.

mod actions;
mod actor;
mod graphs;
mod recorded;

use std::error::Error;
use std::sync::{Arc, Mutex};

use actor::Actor;
use hip_rt::{Device, Emulator, Module, Stream};

/// A wrong result is an error too.
pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

const CODE_OBJECT: &[u8] = include_bytes!("../../kernels/prebuilt/programs.co");
const PTX: &[u8] = include_bytes!("../../kernels/prebuilt/programs.ptx");

const STREAMS_PER_DEVICE: usize = 2;
const ACTIONS_PER_PROGRAM: usize = 40;

/// Later programs get the blocks and streams that earlier ones dropped, some still in use.
pub const PROGRAMS_PER_MACHINE: u64 = 10;

#[hip_rt::kernels(Kernels)]
unsafe extern "C" {
    #[requires(n <= from.len(), n <= to.len())]
    safe fn mix(from: &[u32], to: &mut [u32], salt: u32, n: u32);

    #[requires(n <= data.len())]
    safe fn scramble(data: &mut [u32], salt: u32, n: u32);
}

/// What the threads of a program share.
pub struct World {
    sites: Vec<Site>,
}

struct Site {
    device: Device,
    kernels: Kernels,
    streams: Vec<Stream>,
}

impl World {
    /// `code_object` is what AMD devices load.
    pub fn new(devices: &[Device], code_object: &[u8]) -> Outcome<Self> {
        let site = |device: &Device| -> Outcome<Site> {
            let is_amd = device.properties().target.starts_with("gfx");
            let module = Module::from_bytes(device, if is_amd { code_object } else { PTX })?;
            let streams = (0..STREAMS_PER_DEVICE).map(|_| device.stream());
            Ok(Site {
                device: device.clone(),
                // SAFETY: the declarations are those of `programs.hip`.
                kernels: unsafe { Kernels::bind(&module) }?,
                streams: streams.collect::<Result<_, _>>()?,
            })
        };
        let sites = devices.iter().map(site).collect::<Outcome<_>>()?;
        Ok(Self { sites })
    }

    /// Runs one program, and after some a program of [`recorded`] graphs.
    pub fn run(&self, seed: u64) -> Outcome {
        let mut outcome = Actor::new(self, seed).play(ACTIONS_PER_PROGRAM);
        if seed.is_multiple_of(5) {
            let site = &self.sites[seed as usize % self.sites.len()];
            outcome = outcome.and_then(|()| recorded::play(site, seed));
        }
        outcome.map_err(|error| format!("program {seed}: {error}").into())
    }
}

/// Runs [`PROGRAMS_PER_MACHINE`] programs on new emulated devices, under the adversary and the race
/// detector. A fault counts even if no program waited for it.
pub fn run_on_a_new_machine(seed: u64) -> Outcome {
    let faults = Arc::new(Mutex::new(Vec::new()));
    let observed = Arc::clone(&faults);
    let devices = Emulator::new()
        .targets(vec!["gfx90a"; [1, 2, 2, 3][seed as usize % 4]])
        .peer_access(!seed.is_multiple_of(3))
        .seed(seed)
        .on_fault(move |fault| observed.lock().unwrap().push(fault.clone()))
        .devices()?;
    if seed.is_multiple_of(5) {
        devices[0].set_cache_limit(1024);
    }
    let world = World::new(&devices, CODE_OBJECT)?;
    let first = seed * PROGRAMS_PER_MACHINE;
    (first..first + PROGRAMS_PER_MACHINE).try_for_each(|seed| world.run(seed))?;
    devices.iter().try_for_each(Device::synchronize)?;
    let first_fault = faults.lock().unwrap().first().cloned();
    first_fault.map_or(Ok(()), |fault| Err(fault.into()))
}
