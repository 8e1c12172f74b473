//! The boundary between the safe runtime and a vendor's API.
//!
//! Everything above [`Driver`] is the same on every backend. A driver checks nothing and orders
//! nothing: it is handed only validated work, and turns each method into the matching call.

#![allow(unsafe_code)]

mod backends;
mod command;
pub(crate) mod compile;
mod cuda;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;
mod functions;
mod graph;
mod grids;
mod interop;
mod memory;
mod module;
mod placement;
mod queries;
#[cfg(feature = "remote")]
pub(crate) mod remote;
mod rocm;
mod stream;

use std::sync::Arc;

pub(crate) use backends::{Opened, choose, open};
pub(crate) use command::{Command, HostFunction, StreamCommand};
pub(crate) use graph::{CaptureDriver, GraphDriver, Links, RawGraph, RawTemplate};
pub(crate) use grids::{
    ArrayCopy, ArrayEnd, Backing, PitchedDriver, RawArray, RowCopy, Rows, TextureDriver,
};
pub(crate) use interop::{
    ExternalMemoryDriver, ForeignStream, HandleDriver, HostMemory, HostWork, HostWorkDriver,
    IpcDriver, RawExternal, RawSemaphore, SemaphoreDriver, Token,
};
pub(crate) use memory::{
    ALIGNMENT, BatchedCopy, Checker, CoherentDriver, MemoryDriver, MemoryKind, Pattern, Place,
    PointerDriver, RawMemory, Span, Spans,
};
pub(crate) use module::{
    Blocks, LinkDriver, Linked, ModuleDriver, MultiGridDriver, OccupancyDriver, RawLaunch,
    TimedLaunchDriver,
};
pub(crate) use placement::{
    AdviceDriver, Audience, Mapping, PoolDriver, RawPool, VirtualMemoryDriver,
};
pub(crate) use queries::{AttributeDriver, IdentityDriver, SettingsDriver};
pub(crate) use stream::{Callback, EventKind, MaskDriver, SignalDriver, StreamDriver, Word};

use crate::driver::compile::{Compiler, Hiprtc};
use crate::types::placement::Coherence;
use crate::types::{Error, Properties, Result};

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
    fn host_work(&self) -> Option<&dyn HostWorkDriver> {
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
