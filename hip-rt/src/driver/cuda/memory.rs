//! Allocation, copies and fills on CUDA.

use std::ptr::{self, NonNull};

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::driver::{
    CoherentDriver, MemoryDriver, MemoryKind, Pattern, Place, RawMemory, RawStream,
};
use crate::types::{Error, HostFlags, Result};

impl MemoryDriver for Cuda {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<RawMemory> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        match kind {
            MemoryKind::Device => {
                let mut address = 0;
                // SAFETY: `address` is valid for a write.
                unsafe { call!(self.api, cuMemAlloc_v2(&mut address, bytes)) }?;
                Ok(RawMemory {
                    address,
                    host: None,
                })
            }
            MemoryKind::Pinned(flags) => self.allocate_pinned(flags, bytes),
            MemoryKind::Managed => self.allocate_managed(bytes),
            MemoryKind::Registered => unreachable!("registered memory is not allocated"),
        }
    }

    unsafe fn register(&self, host: NonNull<u8>, bytes: usize) -> Result<RawMemory> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the caller keeps the memory allocated until it is unregistered.
        unsafe {
            call!(
                self.api,
                cuMemHostRegister_v2(host.as_ptr().cast(), bytes, CU_MEMHOSTREGISTER_DEVICEMAP)
            )
        }?;
        // SAFETY: it was registered just now.
        unsafe { self.map_or_free(MemoryKind::Registered, host) }
    }

    unsafe fn free(&self, kind: MemoryKind, memory: RawMemory) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let host = memory.host.map_or(ptr::null_mut(), NonNull::as_ptr).cast();
        // SAFETY: each kind goes back the way it came, and the caller says that it is unused.
        unsafe {
            match kind {
                MemoryKind::Device | MemoryKind::Managed => {
                    call!(self.api, cuMemFree_v2(memory.address))
                }
                MemoryKind::Pinned(_) => call!(self.api, cuMemFreeHost(host)),
                MemoryKind::Registered => call!(self.api, cuMemHostUnregister(host)),
            }
        }
    }

    unsafe fn copy(&self, stream: &RawStream, from: Place, to: Place, bytes: usize) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: passed on to the caller. CUDA knows both ranges, so it can tell the direction.
        unsafe {
            call!(
                self.api,
                cuMemcpyAsync(to.address, from.address, bytes, stream.0)
            )
        }
    }

    unsafe fn fill(
        &self,
        stream: &RawStream,
        to: Place,
        with: Pattern,
        bytes: usize,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let (api, to, count, stream) = (self.api, to.address, bytes / with.width(), stream.0);
        // SAFETY: passed on to the caller.
        unsafe {
            match with {
                Pattern::U8(value) => call!(api, cuMemsetD8Async(to, value, count, stream)),
                Pattern::U16(value) => call!(api, cuMemsetD16Async(to, value, count, stream)),
                Pattern::U32(value) => call!(api, cuMemsetD32Async(to, value, count, stream)),
            }
        }
    }
}

/// Atomic operations and fences of system scope work on all of its memory.
impl CoherentDriver for Cuda {}

impl Cuda {
    fn allocate_pinned(&self, flags: HostFlags, bytes: usize) -> Result<RawMemory> {
        // Pinned memory is always coherent here, which is also right where it need not be.
        let caching = if flags == HostFlags::WriteCombined {
            CU_MEMHOSTALLOC_WRITECOMBINED
        } else {
            0
        };
        let (mut host, bits) = (
            ptr::null_mut(),
            CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | caching,
        );
        // SAFETY: `host` is valid for a write.
        unsafe { call!(self.api, cuMemHostAlloc(&mut host, bytes, bits)) }?;
        let host = NonNull::new(host.cast()).ok_or(Error::OutOfMemory { bytes: None })?;
        // SAFETY: it was allocated just now.
        unsafe { self.map_or_free(MemoryKind::Pinned(flags), host) }
    }

    fn allocate_managed(&self, bytes: usize) -> Result<RawMemory> {
        // Without this, as on Windows, the host crashes on managed memory while any kernel runs.
        if self.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? == 0 {
            return Err(Error::unsupported(
                self.name()?,
                "managed memory on this system; use a `PinnedBuffer`",
            ));
        }
        let mut address = 0;
        // SAFETY: `address` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuMemAllocManaged(&mut address, bytes, CU_MEM_ATTACH_GLOBAL)
            )
        }?;
        let host = NonNull::new(ptr::with_exposed_provenance_mut(address as usize));
        Ok(RawMemory { address, host })
    }

    /// Finds the device's address for host memory, which may differ from the host's.
    ///
    /// # Safety
    /// `host` must be pinned as `kind`, and not yet in use.
    unsafe fn map_or_free(&self, kind: MemoryKind, host: NonNull<u8>) -> Result<RawMemory> {
        let mut memory = RawMemory {
            address: 0,
            host: Some(host),
        };
        // SAFETY: the address is valid for a write; the rest is the caller's.
        unsafe {
            call!(
                self.api,
                cuMemHostGetDevicePointer_v2(&mut memory.address, host.as_ptr().cast(), 0)
            )
            .or_else(|error| self.free(kind, memory).and(Err(error)))
        }?;
        Ok(memory)
    }
}
