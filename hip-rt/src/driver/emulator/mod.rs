//! The driver for emulated AMD GPUs, over `hip-rt-emu`.
//!
//! Each call that queues work makes a [`Job`] and hands it to the [`Scheduler`], which knows only
//! streams and events. A new kind of work needs nothing but a new job.

mod adversary;
mod blocks;
mod buffers;
mod checker;
mod clocks;
mod graph;
mod host_work;
mod job;
mod memory;
mod module;
mod pitched;
mod queries;
mod queues;
mod races;
mod scheduler;
mod settings;
mod signals;
mod stream;
mod virtual_memory;
mod workers;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hip_rt_codeobj::Target;
use hip_rt_emu::FaultKind;
use hip_rt_emu::Gpu;

use super::{
    AttributeDriver, Checker, CoherentDriver, Driver, GraphDriver, OccupancyDriver, Opened,
    PitchedDriver, PointerDriver, RawEvent, RawStream, SignalDriver, VirtualMemoryDriver,
};
use crate::base::process;
use crate::base::sync::Mutex;
use crate::types::placement::Coherence;
use crate::types::{Backend, Error, Properties, Result};
use blocks::Blocks;
use checker::Witness;
use graph::Graphs;
use job::{Job, JobKind};
use races::Races;
use scheduler::Scheduler;
pub use settings::{Emulator, EmulatorCall, Verdict};
use stream::Events;

/// One device.
struct Emulated {
    machine: Arc<Machine>,
    scheduler: Arc<Scheduler>,
    witness: Arc<Witness>,
    ordinal: usize,
    target: String,
    gpu: Gpu,
    free_bytes: AtomicU64,
    graphs: Mutex<Graphs>,
}

/// What the devices that were opened together share, and all that their jobs need.
struct Machine {
    emulator: hip_rt_emu::Emulator,
    settings: Emulator,
    /// `None` with the checker off.
    blocks: Option<Arc<Blocks>>,
    races: Mutex<Races>,
    events: Mutex<Events>,
    /// By load address.
    modules: Mutex<HashMap<u64, Arc<hip_rt_emu::Module>>>,
}

pub(crate) fn open(settings: &Emulator) -> Result<Opened> {
    if settings.targets.is_empty() {
        return Err(Backend::Emulator.unavailable("no target was given; name one, such as gfx90a"));
    }
    let emulator = hip_rt_emu::Emulator::new();
    let machine = Arc::new(Machine {
        blocks: settings.checker.then(|| Blocks::new(&emulator)),
        emulator,
        races: Mutex::default(),
        settings: settings.clone(),
        events: Mutex::default(),
        modules: Mutex::default(),
    });
    let scheduler = Scheduler::new(Arc::clone(&machine));
    let witness = Arc::new(Witness {
        machine: Arc::clone(&machine),
        scheduler: Arc::clone(&scheduler),
    });
    let driver = |(ordinal, target): (usize, &String)| {
        Ok(Box::new(Emulated {
            machine: Arc::clone(&machine),
            scheduler: Arc::clone(&scheduler),
            witness: Arc::clone(&witness),
            ordinal,
            target: target.clone(),
            gpu: gpu(target)?,
            free_bytes: AtomicU64::new(settings.memory),
            graphs: Mutex::default(),
        }) as _)
    };
    let drivers = settings.targets.iter().enumerate().map(driver);
    Ok(Opened {
        backend: Backend::Emulator,
        description: format!("hip-rt's emulator, as {}", settings.targets.join(", ")),
        drivers: drivers.collect::<Result<_>>()?,
    })
}

/// The processor of a target, whose features must be well formed too.
pub(crate) fn gpu(target: &str) -> Result<Gpu> {
    let gpu = Gpu::new(target).map_err(|error| Backend::Emulator.unavailable(error))?;
    match target.parse::<Target>() {
        Ok(_) => Ok(gpu),
        Err(error) => Err(Backend::Emulator.unavailable(error)),
    }
}

impl Machine {
    fn report(&self, fault: &Error) {
        self.settings.report(fault);
    }
}

impl Emulated {
    /// Starts a driver call: a test may watch it, or make it fail.
    fn admit(&self, name: &'static str) -> Result<()> {
        self.admit_with(name, None, None)
    }

    fn admit_with(
        &self,
        name: &'static str,
        stream: Option<&RawStream>,
        event: Option<&RawEvent>,
    ) -> Result<()> {
        self.machine.settings.admit(&EmulatorCall {
            name,
            device: self.ordinal,
            stream: stream.map(|stream| stream.0),
            event: event.map(|event| event.0),
        })
    }
}

impl Driver for Emulated {
    fn properties(&self) -> Result<Properties> {
        self.admit("properties")?;
        let gpu = &self.gpu;
        Ok(Properties {
            name: format!("Emulated {}", gpu.name),
            target: self.target.clone(),
            total_memory: self.machine.settings.memory,
            warp_size: gpu.wave_size,
            compute_units: gpu.compute_units,
            max_threads_per_compute_unit: gpu.max_waves_per_compute_unit * gpu.wave_size,
            clock_khz: (Gpu::WALL_CLOCK_RATE / 1000) as u32,
            max_threads_per_block: gpu.max_workgroup_size,
            max_block: [gpu.max_workgroup_size; 3],
            // The rest are what HIP reports for every AMD GPU.
            max_grid: [i32::MAX as u32, 1 << 16, 1 << 16],
            max_threads_per_axis: u32::MAX.into(),
            max_shared_bytes: gpu.lds_size,
            registers_per_block: 1 << 16,
            cooperative_launch: true,
        })
    }

    fn free_memory(&self) -> Result<u64> {
        self.admit("free_memory")?;
        Ok(self.free_bytes.load(Relaxed))
    }

    fn can_access_peer(&self, _: usize) -> Result<bool> {
        self.admit("can_access_peer")?;
        Ok(self.machine.settings.peer_access)
    }

    fn enable_peer_access(&self, peer: usize) -> Result<()> {
        self.admit("enable_peer_access")?;
        if let Some(blocks) = &self.machine.blocks {
            blocks.add_peer(self.ordinal, peer);
        }
        Ok(())
    }

    fn host_work(&self) -> Option<&dyn super::HostWorkDriver> {
        Some(self)
    }

    fn graphs(&self) -> Option<&dyn GraphDriver> {
        Some(self)
    }

    fn attributes(&self) -> Option<&dyn AttributeDriver> {
        Some(self)
    }

    fn occupancy(&self) -> Option<&dyn OccupancyDriver> {
        Some(self)
    }

    fn signals(&self) -> Option<&dyn SignalDriver> {
        Some(self)
    }

    fn pitched(&self) -> Option<&dyn PitchedDriver> {
        Some(self)
    }

    fn coherent(&self, _: Coherence) -> Option<&dyn CoherentDriver> {
        Some(self)
    }

    fn virtual_memory(&self) -> Option<&dyn VirtualMemoryDriver> {
        Some(self)
    }

    fn pointers(&self) -> Option<&dyn PointerDriver> {
        Some(self)
    }

    fn checker(&self) -> Option<Arc<dyn Checker>> {
        let settings = &self.machine.settings;
        (settings.checker || settings.detects_races()).then(|| Arc::clone(&self.witness) as _)
    }
}

impl Drop for Emulated {
    fn drop(&mut self) {
        if !process::is_forked() {
            self.scheduler.close_device();
        }
    }
}

fn failed(error: hip_rt_emu::Error) -> Error {
    match error {
        hip_rt_emu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes: None },
        hip_rt_emu::Error::Fault(report) => fault(format_args!("{report}{}", advice(&report.kind))),
        error => fault(error),
    }
}

/// What the emulator cannot say itself, since it knows nothing of hip-rt.
fn advice(kind: &FaultKind) -> &'static str {
    /// No memory lies below this, on the host or on a device.
    const NEAR_NULL: u64 = 1 << 16;
    match kind {
        FaultKind::Timeout { .. } => " (HIP_RT_EMULATOR_TIME_LIMIT, or `Emulator::time_limit`)",
        FaultKind::NotGiven(_) => {
            "; pass that buffer as an argument too, or pass the table of addresses as a raw pointer"
        }
        FaultKind::OutOfBounds(access) if access.address < NEAR_NULL => {
            ", through a null pointer; an empty buffer and `None` are passed as null"
        }
        _ => "",
    }
}

fn fault(report: impl ToString) -> Error {
    Error::Fault {
        report: report.to_string(),
    }
}
