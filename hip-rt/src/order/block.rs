//! One allocation, and the handle that keeps it from being reused.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::allocator::Segment;
use super::{DeviceCore, Landlord, Ledger, Tenancy, Use};
use crate::base::process;
use crate::base::sync::Mutex;
use crate::driver::{Driver, MemoryKind, RawMemory};
use crate::types::{Mode, Result};

static FREE_OBSERVER: OnceLock<fn(Use<'_>)> = OnceLock::new();

/// An allocation, or a part of one, with its ordering state. Dropping one leaks the memory, which is always safe.
#[derive(Debug)]
pub(crate) struct Block {
    pub memory: RawMemory,
    pub kind: MemoryKind,
    pub size: usize,
    pub origin: Origin,
    pub ledger: Ledger,
    /// Whether only its own device reaches it, even with peer access.
    is_private: bool,
    /// From [`Lease::observe_free`]; otherwise zero.
    observed_bytes: AtomicUsize,
}

/// Where a block's memory came from, and so where it goes after its last lease.
#[derive(Debug)]
pub(crate) enum Origin {
    /// The allocator's heap of device memory, where this is a part of that segment.
    Segment(Segment),
    /// The allocator's bins of host memory.
    Bins,
    /// Rust's global allocator, with this layout.
    Heap(Layout),
    /// Something else allocated it, and this gives it back.
    Foreign(Release),
    /// It is empty, or something else owns it.
    Elsewhere,
}

/// Called once, when the last lease has ended and its work has finished.
pub(crate) struct Release(Mutex<Option<ReleaseFn>>);

type ReleaseFn = Box<dyn FnOnce(&dyn Driver) -> Result<()> + Send>;

impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Release")
    }
}

impl Block {
    pub(crate) fn new(
        memory: RawMemory,
        kind: MemoryKind,
        size: usize,
        origin: Origin,
    ) -> Arc<Self> {
        Self::with_ledger(memory, kind, size, origin, Ledger::new())
    }

    pub(super) fn with_ledger(
        memory: RawMemory,
        kind: MemoryKind,
        size: usize,
        origin: Origin,
        ledger: Ledger,
    ) -> Arc<Self> {
        Arc::new(Self {
            memory,
            kind,
            size,
            origin,
            ledger,
            is_private: false,
            observed_bytes: AtomicUsize::new(0),
        })
    }

    /// Whether it is ordinary device memory, at the address that the driver allocated.
    pub(crate) fn starts_segment(&self) -> bool {
        matches!(self.origin, Origin::Segment(segment) if segment.address == self.memory.address)
    }

    /// A block that is never cached. After a device fault, `release` is dropped without a call.
    pub(crate) fn foreign(
        memory: RawMemory,
        kind: MemoryKind,
        size: usize,
        release: impl FnOnce(&dyn Driver) -> Result<()> + Send + 'static,
    ) -> Arc<Self> {
        let release = Release(Mutex::new(Some(Box::new(release))));
        Self::new(memory, kind, size, Origin::Foreign(release))
    }

    /// Like [`Block::foreign`], for something of a device's that peer access does not extend to.
    pub(crate) fn private(
        address: u64,
        size: usize,
        release: impl FnOnce(&dyn Driver) -> Result<()> + Send + 'static,
    ) -> Arc<Self> {
        let memory = RawMemory {
            address,
            host: None,
        };
        let mut block = Self::foreign(memory, MemoryKind::Device, size, release);
        Arc::get_mut(&mut block).expect("it is new").is_private = true;
        block
    }

    /// Whether it is device memory that peer access extends to.
    #[inline]
    pub(crate) fn is_open_to_peers(&self) -> bool {
        self.kind == MemoryKind::Device && !self.is_private
    }

    /// A block of no memory, whose offsets are addresses and which has a ledger of its own.
    pub(crate) fn unowned(kind: MemoryKind) -> Arc<Self> {
        Self::new(
            RawMemory {
                address: 0,
                host: None,
            },
            kind,
            0,
            Origin::Elsewhere,
        )
    }

    /// # Safety
    /// The block must have no lease, every point in its ledger must have finished, and this must
    /// be its only release.
    unsafe fn release(&self, driver: &dyn Driver) -> Result<()> {
        if let Origin::Foreign(Release(release)) = &self.origin {
            let release = release.lock().take();
            return release.map_or(Ok(()), |release| release(driver));
        }
        // SAFETY: nothing is in flight, and without a lease nothing can be submitted.
        unsafe { driver.free(self.kind, self.memory) }?;
        if let (&Origin::Heap(layout), Some(host)) = (&self.origin, self.memory.host) {
            // SAFETY: the memory was allocated with `layout`, and the driver has let go of it.
            unsafe { alloc::dealloc(host.as_ptr(), layout) };
        }
        Ok(())
    }
}

/// Shared ownership of a block. Work in flight needs none: the block's ledger stands for it.
#[derive(Clone, Debug)]
pub(crate) struct Lease {
    device: Arc<DeviceCore>,
    block: ManuallyDrop<Arc<Block>>,
    /// Keeps some bytes of a graph's block from the graph's other buffers.
    tenancy: Option<Arc<Tenancy>>,
}

impl Lease {
    /// Unless the memory is from [`Origin::Elsewhere`], only leases may refer to `block`.
    #[inline]
    pub(crate) fn new(device: &Arc<DeviceCore>, block: Arc<Block>) -> Self {
        Self {
            device: Arc::clone(device),
            block: ManuallyDrop::new(block),
            tenancy: None,
        }
    }

    pub(crate) fn sublet(&self, tenancy: Arc<Tenancy>) -> Self {
        let mut lease = self.clone();
        lease.tenancy = Some(tenancy);
        lease
    }

    pub(crate) fn tenancy(&self) -> Option<&Tenancy> {
        self.tenancy.as_deref()
    }

    /// Gives up its share of a tenancy from `landlord`, and keeps the block.
    pub(super) fn leave(&mut self, landlord: &Landlord) {
        (self.tenancy).take_if(|tenancy| landlord.number_of(tenancy).is_some());
    }

    #[inline]
    pub(crate) fn core(&self) -> &Arc<DeviceCore> {
        &self.device
    }

    #[inline]
    pub(crate) fn block(&self) -> &Block {
        &self.block
    }

    /// Has the end of the last lease reported to `observer`, with the `bytes` that were asked for.
    /// There is one observer in a process.
    pub(crate) fn observe_free(&self, bytes: usize, observer: fn(Use<'_>)) {
        FREE_OBSERVER.get_or_init(|| observer);
        self.block.observed_bytes.store(bytes, Relaxed);
    }

    #[cold]
    fn report_free(&self) {
        if let (1, Some(observer)) = (Arc::strong_count(&self.block), FREE_OBSERVER.get()) {
            let bytes = self.block.observed_bytes.swap(0, Relaxed);
            observer(Use::new(self, 0, bytes, Mode::Write));
        }
    }

    /// Whether the memory is `device`'s own, or host memory that it can use as such.
    #[inline]
    pub(crate) fn is_local_to(&self, device: &Arc<DeviceCore>) -> bool {
        let is_shared = matches!(self.block.kind, MemoryKind::Pinned(_) | MemoryKind::Managed);
        Arc::ptr_eq(&self.device, device) || (is_shared && self.device.family == device.family)
    }

    /// Whether `device`'s kernels can use the memory.
    #[inline]
    pub(crate) fn is_visible_to(&self, device: &Arc<DeviceCore>) -> bool {
        self.is_local_to(device)
            || (self.block.is_open_to_peers() && device.has_enabled_peer(&self.device))
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        if process::is_forked() {
            return;
        }
        if self.block.observed_bytes.load(Relaxed) != 0 {
            self.report_free();
        }
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        match block.origin {
            Origin::Segment(_) | Origin::Bins => {
                self.device.allocator.give_back(block, &self.device.context);
            }
            Origin::Heap(_) | Origin::Foreign(_) => retire(&self.device, block),
            Origin::Elsewhere => {}
        }
    }
}

fn retire(device: &Arc<DeviceCore>, block: Arc<Block>) {
    if let Some(block) = Arc::into_inner(block) {
        if let (Some(checker), Origin::Heap(_)) = (device.context.checker(), &block.origin) {
            checker.take_back(block.memory.address);
        }
        let users = block.ledger.pending(Mode::Write);
        // SAFETY: that was the last lease, and this runs once, after `users` have finished.
        device
            .retired
            .add(users, move |driver| unsafe { block.release(driver) });
    }
}
