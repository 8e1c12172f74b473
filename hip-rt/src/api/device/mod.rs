//! A device, and the state that all its handles share.

mod choice;
mod feature;
mod queries;
mod settings;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

pub use queries::Uuid;

use crate::api::{Stream, recording};
use crate::driver::{Driver, Opened};
use crate::order::{Allocator, Context, DeviceCore, Lease, MemoryStats, Retired, Streams, Use};
use crate::types::{Backend, Error, Priority, Properties, Result};
use crate::work::trace::{self, Origin, What, traced};

/// A GPU. Clones, and every `Device::new` of one ordinal, are handles to the same one.
///
/// There is no current device to select: each call reaches the device that its handles belong to,
/// from any thread, and leaves the thread's HIP device as it found it.
#[derive(Clone)]
#[doc(alias("hipSetDevice", "hipGetDevice"))]
#[repr(transparent)]
pub struct Device(Arc<DeviceCore>);

impl Device {
    /// How many devices the [selected backend](Backend::selected) has: at least one.
    ///
    /// # Errors
    /// Fails, listing what was tried, if there is none.
    #[doc(alias = "hipGetDeviceCount")]
    pub fn count() -> Result<usize> {
        Ok(Backend::selected()?.devices()?.len())
    }

    /// A device of the [selected backend](Backend::selected), numbered from 0.
    ///
    /// # Errors
    /// Fails, listing what was tried, if there is no such device.
    pub fn new(ordinal: usize) -> Result<Self> {
        Backend::selected()?.device(ordinal)
    }

    /// The backend that it belongs to.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Its number within its backend.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// What it is, and its limits.
    #[inline]
    #[doc(alias = "hipGetDeviceProperties")]
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// A new stream, which runs beside the device's others.
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias("hipStreamCreate", "hipStreamCreateWithFlags"))]
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(Priority::Normal)
    }

    /// A new stream whose work the device prefers, or defers.
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias("hipStreamCreateWithPriority", "hipDeviceGetStreamPriorityRange"))]
    pub fn stream_with_priority(&self, priority: Priority) -> Result<Stream> {
        let queue = self.0.streams.take(self.context(), priority)?;
        Ok(Stream::new(self.clone(), queue, priority))
    }

    /// Waits for all work submitted so far to this device's streams, dropped ones included.
    ///
    /// # Errors
    /// Fails if a kernel faulted.
    #[doc(alias = "hipDeviceSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.context().check()?;
        let wait = || {
            self.0
                .streams
                .latest()
                .iter()
                .try_for_each(|point| point.wait())
        };
        traced(self, wait, |_| What::Synchronize("Device::synchronize"))?;
        self.0.retired.release_finished(self.context())?;
        self.0.allocator.release_excess(self.context())?;
        self.0.release_idle_handles()
    }

    /// Gives back to the system all that was dropped: cached memory, modules and streams.
    ///
    /// It waits for work that still uses them, and HIP's free waits for the whole device.
    /// Running out of memory does this by itself, so it is only for the sake of other programs.
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias("hipFree", "hipHostFree"))]
    pub fn trim(&self) -> Result<()> {
        self.context().check()?;
        traced(self, || self.0.trim(), |_| What::Other("trim"))
    }

    /// Bytes of device memory that no program holds. What this one caches counts as held.
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias = "hipMemGetInfo")]
    pub fn free_memory(&self) -> Result<u64> {
        self.context().call(|driver| driver.free_memory())
    }

    /// What the caching allocator holds, and how often it has spared a call to the driver.
    pub fn memory_stats(&self) -> MemoryStats {
        self.0.allocator.stats()
    }

    /// Sets how many bytes of dropped device memory are kept for reuse. The default is all of the
    /// device's, since the cache keeps near the most that was in use, and gives way when it is full.
    ///
    /// The cap is soft, since dropping never waits: the excess goes at the next allocation that
    /// misses the cache, or the next `synchronize`.
    pub fn set_cache_limit(&self, bytes: usize) {
        self.0.allocator.set_device_limit(bytes);
    }

    /// Whether there is a direct path to `peer`'s memory. [`Stream::copy`] takes it by itself.
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias = "hipDeviceCanAccessPeer")]
    pub fn can_access_peer(&self, peer: &Self) -> Result<bool> {
        if self == peer || !self.is_related_to(peer) {
            return Ok(false);
        }
        self.context()
            .call(|driver| driver.can_access_peer(peer.ordinal()))
    }

    /// Lets this device's kernels take `peer`'s buffers, for as long as the process lives.
    ///
    /// # Errors
    /// Fails if there is [no direct path](Device::can_access_peer).
    #[doc(alias = "hipDeviceEnablePeerAccess")]
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        if !self.can_access_peer(peer)? {
            return Err(Error::unsupported(
                self,
                format!("peer access to {peer}; use `Stream::copy`"),
            ));
        }
        self.context()
            .call(|driver| driver.enable_peer_access(peer.ordinal()))?;
        self.0.peers[peer.ordinal()].store(true, Release);
        Ok(())
    }
}

impl Device {
    pub(crate) fn open_together(opened: Opened) -> Result<Vec<Self>> {
        trace::start_from_env();
        recording::start_from_env();
        let cores = DeviceCore::open_together(opened.backend, opened.drivers)?;
        Ok(cores.into_iter().map(|core| Self(Arc::new(core))).collect())
    }

    #[inline]
    pub(crate) fn core(&self) -> &Arc<DeviceCore> {
        &self.0
    }

    #[inline]
    #[allow(unsafe_code)]
    pub(crate) fn of(core: &Arc<DeviceCore>) -> &Self {
        // SAFETY: `Device` is a transparent wrapper of this type, and adds no invariant.
        unsafe { &*ptr::from_ref(core).cast() }
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    #[inline]
    pub(crate) fn allocator(&self) -> &Allocator {
        &self.0.allocator
    }

    /// Call this before using a stream of any other kind. HIP sets a device up for its first
    /// stream, which only a driver's `create_stream` lets it do safely on every thread.
    pub(crate) fn make_first_stream(&self) -> Result<()> {
        self.stream().map(drop)
    }

    pub(crate) fn streams(&self) -> &Streams {
        &self.0.streams
    }

    pub(crate) fn retired(&self) -> &Retired {
        &self.0.retired
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.context().check_health().is_err()
    }

    pub(crate) fn is_related_to(&self, other: &Self) -> bool {
        self.0.family == other.0.family
    }

    /// How many devices were opened together, this one included.
    pub(crate) fn family_size(&self) -> usize {
        self.0.peers.len()
    }

    /// Makes a call that needs memory, and once more after emptying the caches if it found none.
    pub(crate) fn call_with_memory<T>(&self, call: impl Fn(&dyn Driver) -> Result<T>) -> Result<T> {
        self.0.with_memory(|| self.context().call(&call))
    }

    /// Fails unless this device can use `memory` as its own.
    pub(crate) fn check_local(&self, call: &str, memory: Use<'_>) -> Result<()> {
        match memory.lease() {
            Some(lease) if !lease.is_local_to(self.core()) => Err(self.foreign(
                format!("the memory passed to `{call}`"),
                lease.device(),
                "use a stream of its own device, or `Stream::copy`",
            )),
            _ => self.context().check(),
        }
    }

    /// Fails unless this device's kernels can use all of `memory`.
    pub(crate) fn check_visible(&self, call: &str, memory: &[Use<'_>]) -> Result<()> {
        let mut leases = memory.iter().filter_map(Use::lease);
        match leases.find(|lease| !lease.is_visible_to(self.core())) {
            Some(lease) => Err(self.foreign(
                format!("the memory passed to `{call}`"),
                lease.device(),
                "copy it over with `Stream::copy`, or enable peer access",
            )),
            None => self.context().check(),
        }
    }

    /// The [`Error::Unsupported`] that says that this device lacks `feature`.
    pub fn unsupported(&self, feature: impl Into<String>) -> Error {
        Error::unsupported(self, feature)
    }

    /// The error for using on this device something of `owner`'s.
    #[cold]
    pub(crate) fn foreign(&self, what: String, owner: &Self, remedy: &'static str) -> Error {
        Error::WrongDevice {
            what,
            owner: owner.to_string(),
            user: self.to_string(),
            remedy,
        }
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// As in `rocm device 0 (gfx90a:sramecc+:xnack-)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.context().label())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("backend", &self.backend())
            .field("ordinal", &self.ordinal())
            .field("target", &self.properties().target)
            .finish()
    }
}

impl Lease {
    #[inline]
    pub(crate) fn device(&self) -> &Device {
        Device::of(self.core())
    }
}

impl From<&Device> for Origin {
    fn from(device: &Device) -> Self {
        Self::new(&device.0, None)
    }
}
