//! The parts of a driver that allocate, copy and fill, and that know what memory there is.

use std::ops::Range;
use std::ptr::NonNull;

use super::RawStream;
use crate::types::placement::Coherence;
use crate::types::{HostFlags, Mode, Result};

/// What HIP and CUDA both promise of every allocation.
pub(crate) const ALIGNMENT: usize = 256;

/// Allocates, copies and fills.
pub(crate) trait MemoryDriver {
    /// Allocates `bytes` (never zero) of initialised memory, aligned to [`ALIGNMENT`].
    /// Running out must be reported as [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<RawMemory>;
    /// Pins host memory and maps it for the device, as [`MemoryKind::Registered`].
    ///
    /// # Safety
    /// The memory must be writable, initialised and stay allocated until it is freed here.
    unsafe fn register(&self, host: NonNull<u8>, bytes: usize) -> Result<RawMemory>;
    /// Frees or unregisters memory. May wait for every stream of the device.
    ///
    /// # Safety
    /// No work that uses the memory may be in flight, and none may follow.
    unsafe fn free(&self, kind: MemoryKind, memory: RawMemory) -> Result<()>;

    /// Queues a copy of `bytes` (never zero).
    ///
    /// # Safety
    /// The ranges must be disjoint, reachable from this device, and stay allocated and free of
    /// conflicting use until the copy has finished.
    unsafe fn copy(&self, stream: &RawStream, from: Place, to: Place, bytes: usize) -> Result<()>;
    /// Queues each of `copies`, in any order.
    ///
    /// # Safety
    /// As for [`MemoryDriver::copy`], and no target may overlap any other range.
    unsafe fn copy_batch(&self, stream: &RawStream, copies: &[BatchedCopy]) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.copy_each(stream, copies) }
    }
    /// # Safety
    /// As for [`MemoryDriver::copy_batch`], which this does with no call of the runtime's for it.
    unsafe fn copy_each(&self, stream: &RawStream, copies: &[BatchedCopy]) -> Result<()> {
        // SAFETY: passed on to the caller.
        (copies.iter())
            .try_for_each(|&(from, to, bytes)| unsafe { self.copy(stream, from, to, bytes) })
    }
    /// Queues a fill of `bytes`, a non-zero multiple of the pattern's width.
    ///
    /// # Safety
    /// As for [`MemoryDriver::copy`]. `to` must be 8-aligned: HIP 5.2 overruns otherwise.
    unsafe fn fill(&self, stream: &RawStream, to: Place, with: Pattern, bytes: usize)
    -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MemoryKind {
    Device,
    /// Host memory that every device opened together with this one reaches.
    Pinned(HostFlags),
    Managed,
    /// Host memory that we allocated, and only this device reaches.
    Registered,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RawMemory {
    /// Where kernels and copies find the memory.
    pub address: u64,
    /// Where the host finds it, unless it is device memory.
    pub host: Option<NonNull<u8>>,
}

// SAFETY: this is a pair of addresses; whoever dereferences one answers for that.
unsafe impl Send for RawMemory {}
// SAFETY: as above.
unsafe impl Sync for RawMemory {}

/// One end of a copy, or the start of a fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub address: u64,
    /// Where the host finds the same byte, unless it is device memory.
    pub host: Option<usize>,
    pub kind: MemoryKind,
}

impl Place {
    pub(super) fn offset(self, bytes: usize) -> Self {
        Self {
            address: self.address + bytes as u64,
            host: self.host.map(|host| host + bytes),
            ..self
        }
    }
}

/// Bytes that a command reads or writes.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "emulator"), allow(dead_code))]
pub(crate) struct Span {
    pub place: Place,
    pub bytes: usize,
    pub mode: Mode,
    /// Which of a kernel's arguments it is.
    pub argument: usize,
    /// 0 if unknown.
    pub element_size: u16,
}

/// Makes a launch's spans on demand, since a driver for a real GPU never asks.
pub(crate) trait Spans: Sync {
    /// Those that are not empty.
    #[cfg_attr(not(any(feature = "emulator", feature = "remote")), allow(dead_code))]
    fn spans(&self) -> Vec<Span>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    U8(u8),
    U16(u16),
    U32(u32),
}

impl Pattern {
    pub(crate) fn value(self) -> u32 {
        match self {
            Self::U8(value) => value.into(),
            Self::U16(value) => value.into(),
            Self::U32(value) => value,
        }
    }

    pub(crate) fn width(self) -> usize {
        match self {
            Self::U8(_) => 1,
            Self::U16(_) => 2,
            Self::U32(_) => 4,
        }
    }
}

/// Allocates fine-grained device memory.
pub(crate) trait CoherentDriver: MemoryDriver {
    /// As [`MemoryDriver::allocate`] of [`MemoryKind::Device`], which is all that it takes where
    /// device memory is always coherent.
    fn allocate_coherent(&self, _: Coherence, bytes: usize) -> Result<RawMemory> {
        self.allocate(MemoryKind::Device, bytes)
    }
}

/// Knows memory which something else allocated.
pub(crate) trait PointerDriver {
    /// The allocation of this device's own memory that holds `address`, which may be any number.
    fn allocation_at(&self, address: u64) -> Result<Option<Range<u64>>>;
    /// What DLPack calls this kind of device.
    #[cfg(feature = "dlpack")]
    fn dlpack_device(&self) -> dlpk::sys::DLDeviceType;
}

/// Checks the use of memory, which only the emulator has.
///
/// Hears of what happens to memory above the driver, where it would otherwise not see it.
///
/// Only [`Checker::host_access`] may take more than a leaf lock.
pub(crate) trait Checker: Send + Sync {
    /// How many bytes to leave unused between two buffers in one allocation, for overruns to hit.
    fn gap(&self) -> usize;
    /// The `bytes` at `address`, in one allocation, are a new buffer, which holds nothing yet.
    fn lend(&self, address: u64, bytes: u64);
    /// That buffer was dropped. Work that is already queued may still use it.
    fn take_back(&self, address: u64);
    /// The host has waited for what it had to, and now reads or writes these bytes.
    fn host_access(&self, address: u64, bytes: u64, mode: Mode) -> Result<()>;
}

/// A source, a target, and their bytes.
pub(crate) type BatchedCopy = (Place, Place, usize);
