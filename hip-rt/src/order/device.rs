//! The state of one device.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{Allocator, Context, Retired, SharedModules, Streams};
use crate::driver::Driver;
use crate::types::{Backend, Error, Properties, Result};

/// What all of a device's handles, buffers and modules share.
pub(crate) struct DeviceCore {
    pub backend: Backend,
    pub ordinal: usize,
    /// Shared by the devices that were opened together, which alone can share events and memory.
    pub family: u64,
    /// The target of each of those, by ordinal.
    pub family_targets: Arc<[String]>,
    pub properties: Properties,
    pub context: Arc<Context>,
    /// By ordinal, whether this device's kernels may use that one's memory.
    pub peers: Box<[AtomicBool]>,
    pub allocator: Allocator,
    pub streams: Streams,
    pub retired: Retired,
    pub shared_modules: SharedModules,
}

impl DeviceCore {
    pub(crate) fn open_together(
        backend: Backend,
        drivers: Vec<Box<dyn Driver>>,
    ) -> Result<Vec<Self>> {
        static FAMILIES: AtomicU64 = AtomicU64::new(0);
        let family = FAMILIES.fetch_add(1, Relaxed);
        let count = drivers.len();
        let all = drivers.iter().map(|driver| driver.properties());
        let all = all.collect::<Result<Vec<_>>>()?;
        let family_targets = all.iter().map(|one| one.target.clone()).collect();
        let open = |(ordinal, driver): (usize, Box<dyn Driver>)| {
            let properties = all[ordinal].clone();
            let label = format!("{backend} device {ordinal} ({})", properties.target);
            let context = Context::new(driver, label);
            Ok(Self {
                backend,
                ordinal,
                family,
                family_targets: Arc::clone(&family_targets),
                peers: (0..count).map(|_| AtomicBool::new(false)).collect(),
                allocator: Allocator::new(properties.total_memory, &context),
                context,
                streams: Streams::default(),
                retired: Retired::default(),
                shared_modules: SharedModules::default(),
                properties,
            })
        };
        drivers.into_iter().enumerate().map(open).collect()
    }

    pub(crate) fn has_enabled_peer(&self, peer: &Self) -> bool {
        self.family == peer.family && self.peers[peer.ordinal].load(Acquire)
    }

    /// Runs `make`, and once more after emptying the caches if it found no memory.
    pub(crate) fn with_memory<T>(&self, make: impl Fn() -> Result<T>) -> Result<T> {
        match make() {
            Err(Error::OutOfMemory { .. }) => self.trim().and_then(|()| make()),
            result => result,
        }
    }

    /// Waits for all that was dropped, and gives it back to the driver.
    pub(crate) fn trim(&self) -> Result<()> {
        self.context.check()?;
        self.retired.release_all(&self.context)?;
        self.allocator.release_all(&self.context)?;
        self.release_idle_handles()
    }

    pub(crate) fn release_idle_handles(&self) -> Result<()> {
        if self.context.defers_releases() {
            return Ok(());
        }
        self.streams.destroy_spares(&self.context)?;
        self.streams.destroy_single_use(&self.context)?;
        self.context.trim_events()
    }
}

impl fmt::Debug for DeviceCore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.fmt(f)
    }
}
