//! The boundary between the safe runtime and a vendor's API.
//!
//! Everything above [`Driver`] is the same on every backend. A driver checks nothing and orders
//! nothing: it is handed only validated work, and turns each method into the matching call.

#![allow(unsafe_code)]

mod advice;
mod capture;
mod checker;
mod coherent;
pub(crate) mod compile;
pub(crate) mod cuda;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;
mod external;
mod functions;
mod graph;
mod handles;
mod ipc;
mod link;
mod masks;
mod memory;
mod module;
mod multi_grid;
mod occupancy;
mod pitched;
mod pointers;
mod pools;
mod queries;
#[cfg(feature = "remote")]
pub(crate) mod remote;
pub(crate) mod rocm;
mod signals;
mod stream;
mod textures;
mod timed;
mod virtual_memory;

use std::sync::Arc;

pub(crate) use advice::AdviceDriver;
pub(crate) use capture::{CaptureDriver, RawTemplate};
pub(crate) use checker::Checker;
pub(crate) use coherent::CoherentDriver;
pub(crate) use external::{ExternalMemoryDriver, RawExternal, RawSemaphore, SemaphoreDriver};
pub(crate) use graph::{Command, GraphDriver, HostFunction, Links, RawGraph};
pub(crate) use handles::{ForeignStream, HandleDriver};
pub(crate) use ipc::{IpcDriver, Token};
pub(crate) use link::{LinkDriver, Linked};
pub(crate) use masks::MaskDriver;
pub(crate) use memory::{ALIGNMENT, MemoryDriver, MemoryKind, Pattern, Place, RawMemory};
pub(crate) use module::{ModuleDriver, RawLaunch};
pub(crate) use multi_grid::MultiGridDriver;
pub(crate) use occupancy::{Blocks, OccupancyDriver};
pub(crate) use pitched::{PitchedDriver, RowCopy, Rows};
pub(crate) use pointers::PointerDriver;
pub(crate) use pools::{PoolDriver, RawPool};
pub(crate) use queries::{AttributeDriver, IdentityDriver, SettingsDriver};
pub(crate) use signals::{SignalDriver, Word};
pub(crate) use stream::{Callback, EventKind, StreamDriver};
pub(crate) use textures::{ArrayCopy, ArrayEnd, Backing, RawArray, TextureDriver};
pub(crate) use timed::TimedLaunchDriver;
pub(crate) use virtual_memory::{Audience, Mapping, VirtualMemoryDriver};

use crate::driver::compile::{Compiler, Hiprtc};
use crate::types::placement::Coherence;
use crate::types::{Error, Properties, Result};

/// What opening a backend gives.
pub(crate) struct Opened {
    /// What answered, such as a library's version and path.
    pub description: String,
    /// One for each device, by ordinal; at least one. Making a driver should cost next to nothing.
    pub drivers: Vec<Box<dyn Driver>>,
}

/// One device of one backend.
///
/// Every method may be called from any thread. It makes its own device current for the call and
/// leaves the caller's as it was. Streams never order themselves against a default stream, and
/// methods that take one only queue work.
///
/// Handles are passed only to the driver that made them, except that [`StreamDriver::wait_event`] takes
/// events of any device opened together with this one.
pub(crate) trait Driver: MemoryDriver + ModuleDriver + StreamDriver + Send + Sync {
    fn properties(&self) -> Result<Properties>;
    fn free_memory(&self) -> Result<u64>;
    /// Whether there is a direct path to the memory of the device with ordinal `peer`.
    fn can_access_peer(&self, peer: usize) -> Result<bool>;
    /// Succeeds if access was enabled already.
    fn enable_peer_access(&self, peer: usize) -> Result<()>;

    /// What compiles source for this device. hiprtc needs no GPU, so it serves any AMD target.
    fn compiler(&self) -> Result<&'static dyn Compiler> {
        Ok(Hiprtc::get()?)
    }

    /// Whether a call's `error` is really the news that a kernel has faulted.
    fn reports_a_fault(&self, _error: &Error) -> bool {
        false
    }

    /// Asked once, when the device is opened.
    fn checker(&self) -> Option<Arc<dyn Checker>> {
        None
    }

    // What only some drivers can do. Each answers at once, and always alike.

    fn linker(&self) -> Option<&dyn LinkDriver> {
        None
    }
    fn graphs(&self) -> Option<&dyn GraphDriver> {
        None
    }
    fn capture(&self) -> Option<&dyn CaptureDriver> {
        None
    }
    fn handles(&self) -> Option<&dyn HandleDriver> {
        None
    }
    fn attributes(&self) -> Option<&dyn AttributeDriver> {
        None
    }
    fn identity(&self) -> Option<&dyn IdentityDriver> {
        None
    }
    fn settings(&self) -> Option<&dyn SettingsDriver> {
        None
    }
    fn occupancy(&self) -> Option<&dyn OccupancyDriver> {
        None
    }
    fn timed_launches(&self) -> Option<&dyn TimedLaunchDriver> {
        None
    }
    fn masks(&self) -> Option<&dyn MaskDriver> {
        None
    }
    fn signals(&self) -> Option<&dyn SignalDriver> {
        None
    }
    fn pitched(&self) -> Option<&dyn PitchedDriver> {
        None
    }
    fn textures(&self) -> Option<&dyn TextureDriver> {
        None
    }
    fn advice(&self) -> Option<&dyn AdviceDriver> {
        None
    }
    fn coherent(&self, _: Coherence) -> Option<&dyn CoherentDriver> {
        None
    }
    fn pools(&self) -> Option<&dyn PoolDriver> {
        None
    }
    fn virtual_memory(&self) -> Option<&dyn VirtualMemoryDriver> {
        None
    }
    fn ipc(&self) -> Option<&dyn IpcDriver> {
        None
    }
    fn external_memory(&self) -> Option<&dyn ExternalMemoryDriver> {
        None
    }
    fn semaphores(&self) -> Option<&dyn SemaphoreDriver> {
        None
    }
    fn pointers(&self) -> Option<&dyn PointerDriver> {
        None
    }
    fn multi_grid(&self) -> Option<&dyn MultiGridDriver> {
        None
    }
}

// None of the handles is `Copy`, so one that was destroyed cannot be used again.

#[derive(Debug)]
pub(crate) struct RawStream(usize);

#[derive(Debug)]
pub(crate) struct RawEvent(usize);

#[derive(Debug)]
pub(crate) struct RawModule(usize);

/// Valid for as long as its module.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct RawFunction(usize);
