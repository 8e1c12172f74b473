//! The part of a driver that allocates, copies and fills.

use std::ptr::NonNull;

use super::RawStream;
use crate::types::{HostFlags, Result};

/// What HIP and CUDA both promise of every allocation.
pub(crate) const ALIGNMENT: usize = 256;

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
#[derive(Clone, Copy, Debug)]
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
