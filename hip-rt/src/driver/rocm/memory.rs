//! Allocation, copies and fills on HIP.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use hip_sys::{hipError_t, hipMemcpyKind};

use super::Rocm;
use super::call::{call, pointer};
use super::release::Ability;
use crate::driver::{
    BatchedCopy, CoherentDriver, MemoryDriver, MemoryKind, Pattern, Place, RawMemory, RawStream,
};
use crate::types::placement::Coherence;
use crate::types::{Error, HostFlags, Result};

impl MemoryDriver for Rocm {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<RawMemory> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (hip, mut start) = (self.hip, ptr::null_mut());
        // SAFETY: `start` is valid for a write.
        unsafe {
            match kind {
                MemoryKind::Device => call!(hip, hipMalloc(&mut start, bytes)),
                MemoryKind::Pinned(flags) => {
                    call!(hip, hipHostMalloc(&mut start, bytes, pinned(flags)))
                }
                MemoryKind::Managed => {
                    call!(
                        hip,
                        hipMallocManaged(&mut start, bytes, hip_sys::hipMemAttachGlobal)
                    )
                }
                MemoryKind::Registered => unreachable!("registered memory is not allocated"),
            }
        }?;
        let start = NonNull::new(start.cast::<u8>()).ok_or(Error::OutOfMemory { bytes: None })?;
        // What HIP allocates for the host has one address everywhere.
        let host = Some(start).filter(|_| kind != MemoryKind::Device);
        Ok(RawMemory {
            address: start.as_ptr().expose_provenance() as u64,
            host,
        })
    }

    unsafe fn register(&self, host: NonNull<u8>, bytes: usize) -> Result<RawMemory> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (start, mut mapped) = (host.as_ptr().cast::<c_void>(), ptr::null_mut());
        // SAFETY: the caller keeps the memory allocated until it is unregistered.
        unsafe {
            call!(
                self.hip,
                hipHostRegister(start, bytes, hip_sys::hipHostRegisterMapped)
            )
        }?;
        // SAFETY: `mapped` is valid for a write.
        let found = unsafe { call!(self.hip, hipHostGetDevicePointer(&mut mapped, start, 0)) };
        if let Err(error) = found {
            // SAFETY: it was registered just now, and nothing has used it.
            unsafe { call!(self.hip, hipHostUnregister(start)) }?;
            return Err(error);
        }
        Ok(RawMemory {
            address: mapped.expose_provenance() as u64,
            host: Some(host),
        })
    }

    unsafe fn free(&self, kind: MemoryKind, memory: RawMemory) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let start = memory
            .host
            .map_or(pointer(memory.address as usize), |host| {
                host.as_ptr().cast()
            });
        // SAFETY: each kind goes back the way it came, and the caller says that it is unused.
        unsafe {
            match kind {
                MemoryKind::Device | MemoryKind::Managed => call!(self.hip, hipFree(start)),
                MemoryKind::Pinned(_) => call!(self.hip, hipHostFree(start)),
                MemoryKind::Registered => call!(self.hip, hipHostUnregister(start)),
            }
        }
    }

    unsafe fn copy(&self, stream: &RawStream, from: Place, to: Place, bytes: usize) -> Result<()> {
        let _current = self.make_current()?;
        let (direction, stream) = (hipMemcpyKind::hipMemcpyDefault, pointer(stream.0));
        // SAFETY: passed on to the caller. HIP knows both ranges, so it can tell the direction.
        self.across_mappings([from, to], bytes, |[from, to], bytes| unsafe {
            call!(self.hip, hipMemcpyAsync(to, from, bytes, direction, stream))
        })
    }

    unsafe fn copy_batch(&self, stream: &RawStream, copies: &[BatchedCopy]) -> Result<()> {
        if self.release.has(Ability::BatchedCopies) {
            let _current = self.make_current()?;
            let (mut sources, mut targets, mut sizes): (Vec<_>, Vec<_>, Vec<_>) = (copies.iter())
                .map(|&(from, to, bytes)| (locate(from), locate(to), bytes))
                .collect();
            let (from, to, bytes) = (
                sources.as_mut_ptr(),
                targets.as_mut_ptr(),
                sizes.as_mut_ptr(),
            );
            let (count, raw, no_attributes) = (copies.len(), pointer(stream.0), ptr::null_mut());
            // SAFETY: each array has `count` entries; the rest is the caller's.
            match unsafe {
                call!(
                    self.hip,
                    hipMemcpyBatchAsync(
                        to,
                        from,
                        bytes,
                        count,
                        no_attributes,
                        ptr::null_mut(),
                        0,
                        &mut 0,
                        raw
                    )
                )
            } {
                // One spans two mappings. Those before it may be queued, and can run twice.
                Err(Error::Driver { code, .. }) if code == hipError_t::hipErrorInvalidValue.0 => {}
                result => return result,
            }
        }
        // SAFETY: passed on to the caller.
        unsafe { self.copy_each(stream, copies) }
    }

    unsafe fn fill(
        &self,
        stream: &RawStream,
        to: Place,
        with: Pattern,
        bytes: usize,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let (hip, stream) = (self.hip, pointer(stream.0));
        // SAFETY: passed on to the caller.
        self.across_mappings([to], bytes, |[to], bytes| unsafe {
            let count = bytes / with.width();
            match with {
                Pattern::U8(value) => call!(hip, hipMemsetD8Async(to, value, count, stream)),
                Pattern::U16(value) => call!(hip, hipMemsetD16Async(to, value, count, stream)),
                Pattern::U32(value) => call!(
                    hip,
                    hipMemsetD32Async(to, value.cast_signed(), count, stream)
                ),
            }
        })
    }
}

impl CoherentDriver for Rocm {
    fn allocate_coherent(&self, coherence: Coherence, bytes: usize) -> Result<RawMemory> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let flags = match coherence {
            Coherence::FineGrained => hip_sys::hipDeviceMallocFinegrained,
            Coherence::Uncached => hip_sys::hipDeviceMallocUncached,
        };
        let mut start = ptr::null_mut();
        // SAFETY: `start` is valid for a write.
        unsafe { call!(self.hip, hipExtMallocWithFlags(&mut start, bytes, flags)) }?;
        match start.expose_provenance() as u64 {
            0 => Err(Error::OutOfMemory { bytes: None }),
            address => Ok(RawMemory {
                address,
                host: None,
            }),
        }
    }
}

/// The pointer by which HIP's copies and fills know a place.
///
/// HIP 5.2 miscalculates offsets from a registered range's device address, on any device but the
/// first, and then writes outside the range.
pub(super) fn locate(place: Place) -> *mut c_void {
    match place.host {
        Some(host) if place.kind == MemoryKind::Registered => pointer(host),
        _ => pointer(place.address as usize),
    }
}

fn pinned(flags: HostFlags) -> u32 {
    let caching = match flags {
        // With no flag at all, HIP makes it portable and mapped, and coherent unless told otherwise.
        HostFlags::Default => return hip_sys::hipHostMallocDefault,
        HostFlags::Coherent => hip_sys::hipHostMallocCoherent,
        HostFlags::NonCoherent => hip_sys::hipHostMallocNonCoherent,
        HostFlags::WriteCombined => hip_sys::hipHostMallocWriteCombined,
    };
    hip_sys::hipHostMallocPortable | hip_sys::hipHostMallocMapped | caching
}
