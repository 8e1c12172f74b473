//! Allocating, copying and filling in the emulator.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;

use super::{Emulated, Job, JobKind, failed};
use crate::driver::{
    CoherentDriver, MemoryDriver, MemoryKind, Pattern, Place, PointerDriver, RawMemory, RawStream,
};
use crate::types::{Error, Mode, Result};

impl Emulated {
    /// Takes `bytes` of the device's memory for what `make` makes, unless that fails.
    pub(super) fn charge<T>(&self, bytes: u64, make: impl FnOnce() -> Result<T>) -> Result<T> {
        self.free_bytes
            .fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes))
            .map_err(|_| Error::OutOfMemory { bytes: None })?;
        make().inspect_err(|_| self.refund(bytes))
    }

    pub(super) fn refund(&self, bytes: u64) {
        self.free_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn add_block(&self, kind: MemoryKind, address: u64, bytes: u64) {
        let is_shared = matches!(kind, MemoryKind::Pinned(_) | MemoryKind::Managed);
        if let Some(blocks) = &self.machine.blocks {
            blocks.add(address, bytes, (!is_shared).then_some(self.ordinal));
        }
    }
}

impl MemoryDriver for Emulated {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<RawMemory> {
        self.admit("allocate")?;
        let (memory, bytes) = (self.machine.emulator.memory(), bytes as u64);
        let (address, host) = if kind == MemoryKind::Device {
            let address = self.charge(bytes, || memory.allocate(bytes).map_err(failed))?;
            (address, None)
        } else {
            let address = memory.allocate_host(bytes).map_err(failed)?;
            let host = ptr::with_exposed_provenance_mut(address as usize);
            (address, NonNull::new(host))
        };
        self.add_block(kind, address, bytes);
        Ok(RawMemory { address, host })
    }

    unsafe fn register(&self, host: NonNull<u8>, bytes: usize) -> Result<RawMemory> {
        self.admit("register")?;
        // SAFETY: the caller keeps the memory until `free`, which follows all work that uses it,
        // and lends it to the host only while no work conflicts.
        let address = unsafe { self.machine.emulator.memory().map_host(host, bytes, None) };
        let address = address.map_err(failed)?;
        self.add_block(MemoryKind::Registered, address, bytes as u64);
        Ok(RawMemory {
            address,
            host: Some(host),
        })
    }

    unsafe fn free(&self, kind: MemoryKind, RawMemory { address, .. }: RawMemory) -> Result<()> {
        self.admit("free")?;
        let memory = self.machine.emulator.memory();
        let size = memory.allocation(address).map_or(0, |found| found.size);
        self.witness.free(address..address + size)?;
        let freed = memory.free(address).map_err(failed);
        freed.inspect_err(|double_free| self.machine.report(double_free))?;
        if kind == MemoryKind::Device {
            self.refund(size);
        }
        Ok(())
    }

    unsafe fn copy(&self, stream: &RawStream, from: Place, to: Place, bytes: usize) -> Result<()> {
        self.enqueue("copy", stream, copy_job(from.address, to.address, bytes))
    }

    unsafe fn fill(
        &self,
        stream: &RawStream,
        to: Place,
        with: Pattern,
        bytes: usize,
    ) -> Result<()> {
        self.enqueue("fill", stream, fill_job(to.address, with, bytes))
    }
}

/// It has no caches.
impl CoherentDriver for Emulated {}

pub(super) fn copy_job(from: u64, to: u64, bytes: usize) -> Job {
    let job = Job::new(JobKind::Transfer, "a copy", move |machine| {
        let memory = machine.emulator.memory();
        memory.copy(from, to, bytes as u64).map_err(failed)
    });
    let job = job.touching(from, bytes, Mode::Read);
    job.touching(to, bytes, Mode::Write)
}

pub(super) fn fill_job(to: u64, with: Pattern, bytes: usize) -> Job {
    let job = Job::new(JobKind::Transfer, "a fill", move |machine| {
        let pattern = &with.value().to_le_bytes()[..with.width()];
        let count = (bytes / pattern.len()) as u64;
        let memory = machine.emulator.memory();
        memory.fill(to, pattern, count).map_err(failed)
    });
    job.touching(to, bytes, Mode::Write)
}

impl PointerDriver for Emulated {
    fn allocation_at(&self, address: u64) -> Result<Option<Range<u64>>> {
        self.admit("allocation_at")?;
        let found = self.machine.emulator.memory().allocation(address);
        let blocks = self.machine.blocks.as_ref();
        let is_own = |start| blocks.is_none_or(|blocks| blocks.belongs_to(start, self.ordinal));
        let bytes = found.map(|found| found.address..found.address + found.size);
        Ok(bytes.filter(|bytes| is_own(bytes.start)))
    }

    /// No real device could use these addresses.
    #[cfg(feature = "dlpack")]
    fn dlpack_device(&self) -> dlpk::sys::DLDeviceType {
        dlpk::sys::DLDeviceType::kDLExtDev
    }
}
