//! One allocation and its place in the address space.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::shadow::Shadow;
use super::storage::Storage;

/// What kind of memory an [`Allocation`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Memory at an address that the host cannot dereference.
    Device,
    /// Memory whose address is also a host pointer.
    Host,
    /// Host memory that someone else owns.
    Foreign,
    /// The image of a loaded module.
    Module,
    /// Memory for kernels' own `malloc`.
    Heap,
}

/// A live range of the address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// The address of its first byte.
    pub address: u64,
    /// Its size in bytes, as requested.
    pub size: u64,
    /// What kind of memory it is.
    pub kind: MemoryKind,
}

impl Allocation {
    pub(crate) fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }
}

/// An allocation with its bytes. Whoever holds one keeps the bytes alive, even after a free.
///
/// Methods take addresses that the caller has checked with [`Region::covers`].
#[derive(Debug)]
pub(crate) struct Region {
    pub allocation: Allocation,
    storage: Storage,
    /// Absent where the host can write unseen.
    shadow: Option<Shadow>,
    freed: AtomicBool,
}

impl Region {
    pub(super) fn new(allocation: Allocation, storage: Storage, shadow: Option<Shadow>) -> Self {
        Self {
            allocation,
            storage,
            shadow,
            freed: AtomicBool::new(false),
        }
    }

    /// Zeroed memory that is in no address space, and that only one dispatch can see.
    pub fn detached(address: u64, size: usize) -> crate::Result<Self> {
        let allocation = Allocation {
            address,
            size: size as u64,
            kind: MemoryKind::Device,
        };
        let storage = Storage::zeroed(size, 8).ok_or(crate::Error::OutOfMemory {
            size: allocation.size,
        })?;
        Ok(Self::new(allocation, storage, None))
    }

    pub fn read_u64(&self, address: u64) -> u64 {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    pub fn write_u64(&self, address: u64, value: u64) {
        self.write(address, &value.to_le_bytes());
    }

    pub fn covers(&self, address: u64, size: u64) -> bool {
        contains(&self.allocation.range(), address, size)
    }

    #[inline]
    pub fn is_freed(&self) -> bool {
        self.freed.load(Relaxed)
    }

    pub(super) fn mark_freed(&self) {
        self.freed.store(true, Relaxed);
    }

    #[inline(always)]
    fn offsets(&self, address: u64, size: usize) -> Range<usize> {
        let start = (address - self.allocation.address) as usize;
        start..start + size
    }

    #[inline(always)]
    pub fn read(&self, address: u64, bytes: &mut [u8]) {
        self.storage.read(self.offsets(address, 0).start, bytes);
    }

    #[inline(always)]
    pub fn write(&self, address: u64, bytes: &[u8]) {
        let offsets = self.offsets(address, bytes.len());
        self.storage.write(offsets.start, bytes);
        self.mark_written(offsets);
    }

    /// Atomically replaces a naturally aligned value of 4 or 8 bytes, and returns the old one.
    pub fn update(&self, address: u64, size: usize, change: &dyn Fn(u64) -> u64) -> u64 {
        let offsets = self.offsets(address, size);
        self.mark_written(offsets.clone());
        self.storage.update(offsets.start, size, change)
    }

    #[inline(always)]
    fn mark_written(&self, offsets: Range<usize>) {
        if let Some(shadow) = &self.shadow {
            shadow.mark_written(offsets);
        }
    }

    pub fn mark_unwritten(&self, address: u64, size: usize) {
        if let Some(shadow) = &self.shadow {
            shadow.mark_unwritten(self.offsets(address, size));
        }
    }

    #[inline(always)]
    pub fn all_written(&self, address: u64, size: usize) -> bool {
        match &self.shadow {
            Some(shadow) => shadow.all_written(self.offsets(address, size)),
            None => true,
        }
    }

    pub fn any_written(&self, address: u64, size: usize) -> bool {
        self.shadow
            .as_ref()
            .is_none_or(|shadow| shadow.any_written(self.offsets(address, size)))
    }
}

/// Whether the `size` bytes at `address` lie inside `range`.
#[inline(always)]
pub(crate) fn contains(range: &Range<u64>, address: u64, size: u64) -> bool {
    range.start <= address && address <= range.end && size <= range.end - address
}
