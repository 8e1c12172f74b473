//! Other APIs' memory and semaphores on CUDA.

use std::ffi::c_int;

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::driver::{ExternalMemoryDriver, RawExternal, RawSemaphore, RawStream, SemaphoreDriver};
use crate::types::Result;

impl ExternalMemoryDriver for Cuda {
    fn takes_descriptors(&self) -> bool {
        true
    }

    unsafe fn import_memory(
        &self,
        fd: c_int,
        bytes: usize,
        is_dedicated: bool,
    ) -> Result<RawExternal> {
        let _current = self.make_current()?;
        let mut import = CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            type_: CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
            size: bytes as u64,
            flags: if is_dedicated {
                CUDA_EXTERNAL_MEMORY_DEDICATED
            } else {
                0
            },
            ..Default::default()
        };
        import.handle.fd = fd;
        let mut memory = 0;
        // SAFETY: `memory` is valid for a write; the rest is the caller's.
        unsafe { call!(self.api, cuImportExternalMemory(&mut memory, &import)) }?;
        Ok(RawExternal(memory))
    }

    fn map_external(&self, memory: RawExternal, bytes: usize) -> Result<u64> {
        let _current = self.make_current()?;
        let (mut address, whole) = (
            0,
            CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
                size: bytes as u64,
                ..Default::default()
            },
        );
        // SAFETY: the import is live and of that size, and `address` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuExternalMemoryGetMappedBuffer(&mut address, memory.0, &whole)
            )
        }?;
        Ok(address)
    }

    unsafe fn release_external(&self, memory: RawExternal, address: Option<u64>) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some(address) = address {
                call!(self.api, cuMemFree_v2(address))?;
            }
            call!(self.api, cuDestroyExternalMemory(memory.0))
        }
    }
}

impl SemaphoreDriver for Cuda {
    unsafe fn import_semaphore(&self, fd: c_int, is_timeline: bool) -> Result<RawSemaphore> {
        let _current = self.make_current()?;
        let mut import = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
            type_: match is_timeline {
                true => CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
                false => CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD,
            },
            ..Default::default()
        };
        import.handle.fd = fd;
        let mut semaphore = 0;
        // SAFETY: `semaphore` is valid for a write; the rest is the caller's.
        unsafe { call!(self.api, cuImportExternalSemaphore(&mut semaphore, &import)) }?;
        Ok(RawSemaphore(semaphore))
    }

    fn signal_semaphore(
        &self,
        stream: &RawStream,
        semaphore: RawSemaphore,
        value: u64,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let mut values = CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS::default();
        values.params.fence.value = value;
        // SAFETY: both handles are live, and each array has one element.
        unsafe {
            call!(
                self.api,
                cuSignalExternalSemaphoresAsync(&semaphore.0, &values, 1, stream.0)
            )
        }
    }

    fn wait_semaphore(
        &self,
        stream: &RawStream,
        semaphore: RawSemaphore,
        value: u64,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let mut values = CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS::default();
        values.params.fence.value = value;
        // SAFETY: both handles are live, and each array has one element.
        unsafe {
            call!(
                self.api,
                cuWaitExternalSemaphoresAsync(&semaphore.0, &values, 1, stream.0)
            )
        }
    }

    unsafe fn destroy_semaphore(&self, semaphore: RawSemaphore) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuDestroyExternalSemaphore(semaphore.0)) }
    }
}
