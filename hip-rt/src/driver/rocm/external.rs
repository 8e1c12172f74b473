//! Other APIs' memory on HIP. Its Linux runtime imports no semaphores.

use std::ffi::c_int;
use std::{mem, ptr};

use hip_sys::{
    hipExternalMemoryBufferDesc, hipExternalMemoryHandleDesc, hipExternalMemoryHandleType,
};

use super::Rocm;
use super::call::{call, pointer};
use super::release::Ability;
use crate::driver::{ExternalMemoryDriver, RawExternal};
use crate::types::Result;

impl ExternalMemoryDriver for Rocm {
    fn takes_descriptors(&self) -> bool {
        false
    }

    unsafe fn import_memory(
        &self,
        fd: c_int,
        bytes: usize,
        is_dedicated: bool,
    ) -> Result<RawExternal> {
        let _current = self.make_current()?;
        let mut description = hipExternalMemoryHandleDesc {
            type_: hipExternalMemoryHandleType::hipExternalMemoryHandleTypeOpaqueFd,
            size: bytes as u64,
            flags: if is_dedicated {
                hip_sys::hipExternalMemoryDedicated
            } else {
                0
            },
            // SAFETY: the struct holds only integers and raw pointers.
            ..unsafe { mem::zeroed() }
        };
        description.handle.fd = fd;
        let mut memory = ptr::null_mut();
        // SAFETY: `memory` is valid for a write; the rest is the caller's.
        unsafe { call!(self.hip, hipImportExternalMemory(&mut memory, &description)) }?;
        Ok(RawExternal(memory.expose_provenance()))
    }

    fn map_external(&self, memory: RawExternal, bytes: usize) -> Result<u64> {
        let _current = self.make_current()?;
        let whole = hipExternalMemoryBufferDesc {
            size: bytes as u64,
            ..Default::default()
        };
        let mut start = ptr::null_mut();
        // SAFETY: the import is live and of that size, and `start` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipExternalMemoryGetMappedBuffer(&mut start, pointer(memory.0), &whole)
            )
        }?;
        Ok(start.expose_provenance() as u64)
    }

    unsafe fn release_external(&self, memory: RawExternal, address: Option<u64>) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some(address) = address.filter(|_| self.release.has(Ability::CountedMappings)) {
                call!(self.hip, hipFree(pointer(address as usize)))?;
            }
            call!(self.hip, hipDestroyExternalMemory(pointer(memory.0)))
        }
    }
}
