//! The streams and memory of other libraries, on HIP.

use std::ops::Range;
use std::path::PathBuf;
use std::{mem, ptr};

use hip_sys::{hipError_t, hipMemoryType, hipPointerAttribute_t, hipStreamCaptureStatus, legacy};

use super::Rocm;
use super::call::{call, pointer};
use crate::base::library;
use crate::driver::{ForeignStream, HandleDriver, PointerDriver, RawStream};
use crate::types::{Error, Result};

impl HandleDriver for Rocm {
    fn while_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        self.make_current().map(|_current| call())
    }

    fn library_candidates(&self, files: &[&str]) -> Vec<PathBuf> {
        let beside = files
            .iter()
            .map(|file| self.hip.path().with_file_name(file));
        beside.chain(files.iter().map(PathBuf::from)).collect()
    }

    /// Another copy of HIP would take our streams for garbage.
    fn objection_to(&self, library: &libloading::Library) -> Option<String> {
        let theirs = library::file_of(library, "hipInit")?;
        let is_ours = theirs.canonicalize().ok() == self.hip.path().canonicalize().ok();
        (!is_ours).then(|| format!("it is linked to another HIP, {}", theirs.display()))
    }

    fn forget_last_error(&self) {
        // SAFETY: it takes nothing.
        _ = unsafe { self.hip.hipGetLastError() };
    }

    unsafe fn inspect_stream(&self, stream: &RawStream) -> Result<ForeignStream> {
        let _current = self.make_current()?;
        let (hip, stream) = (self.hip, pointer(stream.0));
        let (mut device, mut priority) = (0, 0);
        // SAFETY: the caller says that the stream is live, and `device` is valid for a write.
        unsafe {
            match call!(hip, hipStreamGetDevice(stream, &mut device)) {
                Err(Error::MissingSymbol { symbol }) => {
                    let older = hip.hipGetStreamDeviceId(stream);
                    device = older.map_err(|_| Error::MissingSymbol { symbol })?;
                }
                result => result?,
            }
        }
        if device != self.ordinal {
            return Ok(ForeignStream::OfAnotherDevice);
        }
        let idle = hipStreamCaptureStatus::hipStreamCaptureStatusNone;
        let mut status = idle;
        // SAFETY: as above, for `status`.
        unsafe { call!(hip, hipStreamIsCapturing(stream, &mut status)) }?;
        if status != idle {
            return Ok(ForeignStream::Capturing);
        }
        // SAFETY: as above, for `priority`.
        unsafe { call!(hip, hipStreamGetPriority(stream, &mut priority)) }?;
        Ok(ForeignStream::with_priority(priority))
    }
}

impl PointerDriver for Rocm {
    fn allocation_at(&self, address: u64) -> Result<Option<Range<u64>>> {
        let _current = self.make_current()?;
        let (hip, address) = (self.hip, pointer(address as usize));
        // SAFETY: its fields are integers and raw pointers.
        let mut found: hipPointerAttribute_t = unsafe { mem::zeroed() };
        // SAFETY: HIP only looks the address up, and `found` is valid for a write.
        match unsafe { call!(hip, hipPointerGetAttributes(&mut found, address)) } {
            Err(Error::Driver { code, .. }) if code == hipError_t::hipErrorInvalidValue.0 => {
                return Ok(None);
            }
            result => result?,
        }
        let kind = legacy::memory_type_from(self.release.0, found.type_);
        if kind != Some(hipMemoryType::hipMemoryTypeDevice) || found.device != self.ordinal {
            return Ok(None);
        }
        let (mut start, mut size) = (ptr::null_mut(), 0);
        // SAFETY: as above, for both results.
        unsafe { call!(hip, hipMemGetAddressRange(&mut start, &mut size, address)) }?;
        let start = start.addr() as u64;
        Ok(Some(start..start + size as u64))
    }

    #[cfg(feature = "dlpack")]
    fn dlpack_device(&self) -> dlpk::sys::DLDeviceType {
        dlpk::sys::DLDeviceType::kDLROCM
    }
}
