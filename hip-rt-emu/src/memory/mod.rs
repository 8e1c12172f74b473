//! The address space that emulated devices share.

mod region;
mod shadow;
mod space;
mod storage;

use std::ptr::NonNull;
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub use region::{Allocation, MemoryKind};
pub(crate) use region::{Region, contains};
use shadow::Shadow;
use space::Space;
pub(crate) use space::distance;
use storage::Storage;

use crate::{Error, Result};

const PAGE: u64 = 4096;

/// How many bytes a copy or a fill moves at a time.
const CHUNK: usize = 16 << 10;

/// One address space, shared by any number of devices and threads.
///
/// Every access is checked against the live allocations, and must lie within one of them.
/// Racing accesses give unspecified bytes, but are not undefined behaviour.
#[derive(Debug, Default)]
pub struct Memory {
    space: RwLock<Space>,
    heap: OnceLock<Result<u64>>,
}

impl Memory {
    /// Allocates device memory, which the host cannot dereference, and returns its address.
    ///
    /// The memory is page-aligned and reads as zeros, but counts as never written. Pages are
    /// committed when first touched.
    ///
    /// # Errors
    /// Fails if the host has too little memory.
    pub fn allocate(&self, size: u64) -> Result<u64> {
        Ok(self
            .allocate_region(size, MemoryKind::Device)?
            .allocation
            .address)
    }

    /// Allocates zeroed, page-aligned memory whose address is also a host pointer.
    ///
    /// [`std::ptr::with_exposed_provenance_mut`] gives that pointer. It is valid until the memory
    /// is freed or `self` is dropped.
    ///
    /// # Errors
    /// Fails if the host has too little memory.
    pub fn allocate_host(&self, size: u64) -> Result<u64> {
        Ok(self
            .allocate_region(size, MemoryKind::Host)?
            .allocation
            .address)
    }

    /// The address of the state that kernels' `malloc` keeps, which starts as zeros.
    pub(crate) fn heap(&self) -> Result<u64> {
        const SIZE: u64 = 128 << 10;
        let allocate = || self.allocate_region(SIZE, MemoryKind::Heap);
        self.heap
            .get_or_init(|| Ok(allocate()?.allocation.address))
            .clone()
    }

    pub(crate) fn allocate_region(&self, size: u64, kind: MemoryKind) -> Result<Arc<Region>> {
        let exhausted = || Error::OutOfMemory { size };
        let len = usize::try_from(size).map_err(|_| exhausted())?;
        let align = if kind == MemoryKind::Host {
            PAGE as usize
        } else {
            64
        };
        let storage = Storage::zeroed(len, align).ok_or_else(exhausted)?;
        let shadow = match kind {
            MemoryKind::Device => Some(Shadow::new(len).ok_or_else(exhausted)?),
            _ => None,
        };
        let mut space = self.space_mut();
        let address = match kind {
            MemoryKind::Host => storage.host_address(),
            _ => space.place(size).ok_or_else(exhausted)?,
        };
        Ok(space.insert(Region::new(
            Allocation {
                address,
                size,
                kind,
            },
            storage,
            shadow,
        )))
    }

    /// Makes host memory visible to kernels, until [`free`](Self::free) is given the result.
    ///
    /// It appears at `address`, which may be the host pointer itself, or with `None` at a fresh
    /// device address that has the same offset in its page.
    ///
    /// # Errors
    /// Fails if `address` overlaps a live allocation, or differs from `host` modulo 8.
    ///
    /// # Safety
    /// The `size` bytes at `host` must be initialised, readable and writable. They must stay so
    /// until they are unmapped and every call that was then using them has returned. Other code
    /// must not race with such calls, except by atomic operations.
    #[allow(unsafe_code)]
    pub unsafe fn map_host(
        &self,
        host: NonNull<u8>,
        size: usize,
        address: Option<u64>,
    ) -> Result<u64> {
        // SAFETY: the caller promises the same.
        let storage = unsafe { Storage::foreign(host, size) };
        let (host, size) = (storage.host_address(), size as u64);
        let mut space = self.space_mut();
        let address = match address {
            Some(address) => address,
            None => {
                let page = space.place(size.saturating_add(PAGE));
                page.ok_or(Error::OutOfMemory { size })? + host % PAGE
            }
        };
        let end = address.checked_add(size.max(1));
        if address % 8 != host % 8
            || end.is_none_or(|end| space.overlapping(address..end).is_some())
        {
            return Err(Error::CannotMap { address, size });
        }
        let allocation = Allocation {
            address,
            size,
            kind: MemoryKind::Foreign,
        };
        space.insert(Region::new(allocation, storage, None));
        Ok(address)
    }

    /// Frees or unmaps the allocation that starts at `address`.
    ///
    /// A kernel that still uses it gets a fault.
    ///
    /// # Errors
    /// Fails if no allocation starts there.
    pub fn free(&self, address: u64) -> Result<()> {
        let region = self.space_mut().remove(address);
        region.map(drop).ok_or(Error::NotAllocated { address })
    }

    /// The live allocation that holds `address`.
    pub fn allocation(&self, address: u64) -> Option<Allocation> {
        let allocation = self.space().at_or_before(address)?.allocation;
        (address - allocation.address < allocation.size.max(1)).then_some(allocation)
    }

    /// Copies from `address` into `bytes`.
    ///
    /// # Errors
    /// Fails if the range is not within one allocation. An empty range is valid anywhere.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        if !bytes.is_empty() {
            self.region(address, bytes.len() as u64)?
                .read(address, bytes);
        }
        Ok(())
    }

    /// Copies `bytes` to `address`.
    ///
    /// # Errors
    /// Fails as [`read`](Self::read) does.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            self.region(address, bytes.len() as u64)?
                .write(address, bytes);
        }
        Ok(())
    }

    /// Copies `size` bytes; the ranges may overlap. A copy of memory that was never written
    /// counts as never written too.
    ///
    /// # Errors
    /// Fails as [`read`](Self::read) does, for either range.
    pub fn copy(&self, from: u64, to: u64, size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let (source, target) = (self.region(from, size)?, self.region(to, size)?);
        let size = size as usize;
        let written = source.any_written(from, size);
        let mut buffer = vec![0; size.min(CHUNK)];
        let mut copy_chunk = |offset: usize| {
            let chunk = &mut buffer[..(size - offset).min(CHUNK)];
            source.read(from + offset as u64, chunk);
            target.write(to + offset as u64, chunk);
        };
        let offsets = (0..size).step_by(CHUNK);
        if Arc::ptr_eq(&source, &target) && to > from {
            offsets.rev().for_each(&mut copy_chunk);
        } else {
            offsets.for_each(&mut copy_chunk);
        }
        if !written {
            target.mark_unwritten(to, size);
        }
        Ok(())
    }

    /// Writes `pattern` `count` times, starting at `address`.
    ///
    /// # Errors
    /// Fails as [`read`](Self::read) does.
    pub fn fill(&self, address: u64, pattern: &[u8], count: u64) -> Result<()> {
        let size = count.saturating_mul(pattern.len() as u64);
        if size == 0 {
            return Ok(());
        }
        let region = self.region(address, size)?;
        let size = size as usize;
        let chunk = pattern.repeat(size.min(CHUNK).div_ceil(pattern.len()));
        for offset in (0..size).step_by(chunk.len()) {
            region.write(
                address + offset as u64,
                &chunk[..chunk.len().min(size - offset)],
            );
        }
        Ok(())
    }

    /// Makes device memory count as never written, for allocators that reuse it.
    ///
    /// # Errors
    /// Fails as [`read`](Self::read) does.
    pub fn mark_unwritten(&self, address: u64, size: u64) -> Result<()> {
        if size != 0 {
            self.region(address, size)?
                .mark_unwritten(address, size as usize);
        }
        Ok(())
    }

    /// The allocation that holds all `size` bytes at `address`.
    pub(crate) fn region(&self, address: u64, size: u64) -> Result<Arc<Region>> {
        let space = self.space();
        let region = space
            .at_or_before(address)
            .filter(|region| region.covers(address, size));
        region.cloned().ok_or(Error::OutOfRange { address, size })
    }

    /// The lately freed allocation that held `address`.
    pub(crate) fn freed_at(&self, address: u64) -> Option<Allocation> {
        self.space().freed_at(address)
    }

    /// The allocation that an access at `address` most likely meant.
    pub(crate) fn near(&self, address: u64) -> Option<Allocation> {
        self.space().near(address)
    }

    fn space(&self) -> RwLockReadGuard<'_, Space> {
        self.space.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn space_mut(&self) -> RwLockWriteGuard<'_, Space> {
        self.space.write().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests;
