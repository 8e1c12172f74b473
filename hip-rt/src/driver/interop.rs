//! The parts of a driver that share its resources with other libraries, processes and APIs.

use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::Arc;

use super::{RawEvent, RawFunction, RawModule, RawStream, Span};
use crate::types::{Priority, Result};

/// Shares streams and events with other libraries.
///
/// A driver that has this uses the vendor's own handles as ours, and takes a null stream for its
/// device's default one.
pub(crate) trait HandleDriver {
    /// Runs foreign code, which expects the device to be the thread's current one.
    fn while_current(&self, call: &mut dyn FnMut()) -> Result<()>;
    /// # Safety
    /// `stream` must be a live stream of this runtime, and not null.
    unsafe fn inspect_stream(&self, stream: &RawStream) -> Result<ForeignStream>;
    /// Where a library with one of these names may be, best first.
    fn library_candidates(&self, files: &[&str]) -> Vec<PathBuf>;
    /// Why a library cannot be given this driver's handles, if it cannot.
    fn objection_to(&self, _: &libloading::Library) -> Option<String> {
        None
    }
    /// Clears the thread's last error, which a library may take for a failure of its own.
    fn forget_last_error(&self) {}
}

/// Runs host code where a vendor's library would run kernels.
pub(crate) trait HostWorkDriver {
    fn run(&self, stream: &RawStream, work: &Arc<HostWork>) -> Result<()>;
}

#[cfg_attr(not(feature = "emulator"), allow(dead_code))]
pub(crate) struct HostWork {
    pub name: &'static str,
    pub shape: String,
    /// All that it touches. None is empty.
    pub spans: Vec<Span>,
    pub code: HostCode,
}

/// It is given its spans. An error is a device fault.
type HostCode = Box<dyn Fn(&dyn HostMemory, &[Span]) -> Result<()> + Send + Sync>;

/// A device's memory, for [`HostWork`].
pub(crate) trait HostMemory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()>;
    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ForeignStream {
    Usable(Priority),
    OfAnotherDevice,
    Capturing,
}

impl ForeignStream {
    /// For HIP and CUDA alike, a lower number is a higher priority.
    pub(super) fn with_priority(number: i32) -> Self {
        Self::Usable(match number {
            ..0 => Priority::High,
            0 => Priority::Normal,
            1.. => Priority::Low,
        })
    }
}

impl RawStream {
    pub(crate) fn from_ptr(handle: *mut c_void) -> Self {
        Self(handle.expose_provenance())
    }

    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl RawEvent {
    pub(crate) fn from_ptr(handle: *mut c_void) -> Self {
        Self(handle.expose_provenance())
    }

    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl RawModule {
    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl RawFunction {
    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

/// What HIP and CUDA both give another process, for memory or for an event.
pub(crate) type Token = [u8; 64];

/// Shares memory and events with other processes.
pub(crate) trait IpcDriver {
    /// Tells one vendor's tokens from another's. Other processes see it, so it never changes.
    fn vendor(&self) -> u8 {
        0
    }

    /// `address` is the start of a live allocation of device memory.
    fn export_memory(&self, address: u64) -> Result<Token>;
    /// # Safety
    /// `token` must be of memory that another process exported from this backend, and still has.
    unsafe fn open_memory(&self, token: Token) -> Result<u64>;
    /// # Safety
    /// `address` must be from `open_memory`, with no work that uses it in flight or to follow.
    unsafe fn close_memory(&self, address: u64) -> Result<()>;

    /// An untimed event, which the stream driver's methods take like any other.
    fn create_shared_event(&self) -> Result<RawEvent>;
    fn export_event(&self, event: &RawEvent) -> Result<Token>;
    /// # Safety
    /// `token` must be of an event that another process exported from this backend, and still has.
    unsafe fn open_event(&self, token: Token) -> Result<RawEvent>;
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) struct RawExternal(pub(super) usize);

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) struct RawSemaphore(pub(super) usize);

#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) trait ExternalMemoryDriver {
    /// Whether an import that succeeds takes over its file descriptor. If not, that must be closed
    /// after the release.
    fn takes_descriptors(&self) -> bool;
    /// # Safety
    /// `fd` must stand for an allocation of `bytes` (never zero) on this device.
    unsafe fn import_memory(
        &self,
        fd: c_int,
        bytes: usize,
        is_dedicated: bool,
    ) -> Result<RawExternal>;
    /// The address of all `bytes` of it.
    fn map_external(&self, memory: RawExternal, bytes: usize) -> Result<u64>;
    /// # Safety
    /// `address` must be its mapping, if any, with no work that uses it in flight or to follow.
    unsafe fn release_external(&self, memory: RawExternal, address: Option<u64>) -> Result<()>;
}

/// An import that succeeds takes over its file descriptor. Binary semaphores ignore values.
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) trait SemaphoreDriver {
    /// # Safety
    /// `fd` must stand for a semaphore of that kind on this device.
    unsafe fn import_semaphore(&self, fd: c_int, is_timeline: bool) -> Result<RawSemaphore>;
    fn signal_semaphore(
        &self,
        stream: &RawStream,
        semaphore: RawSemaphore,
        value: u64,
    ) -> Result<()>;
    fn wait_semaphore(&self, stream: &RawStream, semaphore: RawSemaphore, value: u64)
    -> Result<()>;
    /// # Safety
    /// No work that uses it may be in flight, and none may follow.
    unsafe fn destroy_semaphore(&self, semaphore: RawSemaphore) -> Result<()>;
}
