//! The streams and memory of other libraries, on CUDA.

use std::ffi::{c_int, c_uint};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::driver::{ForeignStream, HandleDriver, PointerDriver, RawStream};
use crate::types::{Error, Result};

/// Where a library of CUDA's toolkit may be: in `toolkit`, where the system looks, or in the usual
/// folder.
pub(crate) fn toolkit_candidates(toolkit: Option<&Path>, files: &[&str]) -> Vec<PathBuf> {
    let inside = |root: &Path| {
        let folders = ["lib64", "lib", "bin/x64", "bin"].map(|folder| root.join(folder));
        let paths = (folders.into_iter())
            .flat_map(|folder| files.iter().map(move |file| folder.join(file)));
        paths.filter(|path| path.is_file())
    };
    (toolkit
        .filter(|root| root.is_absolute())
        .into_iter()
        .flat_map(inside))
    .chain(files.iter().map(PathBuf::from))
    .chain(inside(Path::new("/usr/local/cuda")))
    .collect()
}

impl HandleDriver for Cuda {
    fn while_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        self.make_current().map(|_current| call())
    }

    fn library_candidates(&self, files: &[&str]) -> Vec<PathBuf> {
        let toolkit = std::env::var_os("CUDA_PATH");
        toolkit_candidates(toolkit.as_deref().map(Path::new), files)
    }

    unsafe fn inspect_stream(&self, stream: &RawStream) -> Result<ForeignStream> {
        let _current = self.make_current()?;
        let (mut capture, mut context, mut priority) = (CU_STREAM_CAPTURE_STATUS_NONE, 0, 0);
        // This comes first, because asking a capturing stream anything else may ruin its capture.
        // SAFETY: the caller says that the stream is live, and `capture` is valid for a write.
        unsafe { call!(self.api, cuStreamIsCapturing(stream.0, &mut capture)) }?;
        if capture != CU_STREAM_CAPTURE_STATUS_NONE {
            return Ok(ForeignStream::Capturing);
        }
        // SAFETY: as above, for `context`.
        unsafe { call!(self.api, cuStreamGetCtx(stream.0, &mut context)) }?;
        if context != self.context()? {
            return Ok(ForeignStream::OfAnotherDevice);
        }
        // SAFETY: as above, for `priority`.
        unsafe { call!(self.api, cuStreamGetPriority(stream.0, &mut priority)) }?;
        Ok(ForeignStream::with_priority(priority))
    }
}

impl PointerDriver for Cuda {
    fn allocation_at(&self, address: u64) -> Result<Option<Range<u64>>> {
        let _current = self.make_current()?;
        let (mut kind, mut ordinal, mut start, mut size) = (0 as c_uint, 0 as c_int, 0u64, 0usize);
        let mut attributes = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut values = [
            (&raw mut kind).cast(),
            (&raw mut ordinal).cast(),
            (&raw mut start).cast(),
            (&raw mut size).cast(),
        ];
        let (attributes, values) = (attributes.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: CUDA only looks the address up, and each of the four values has its type.
        match unsafe {
            call!(
                self.api,
                cuPointerGetAttributes(4, attributes, values, address)
            )
        } {
            Err(Error::Driver {
                code: CUDA_ERROR_INVALID_VALUE,
                ..
            }) => return Ok(None),
            result => result?,
        }
        let is_own =
            kind == CU_MEMORYTYPE_DEVICE && self.api.device(ordinal as usize)? == self.device;
        Ok(is_own.then(|| start..start + size as u64))
    }

    #[cfg(feature = "dlpack")]
    fn dlpack_device(&self) -> dlpk::sys::DLDeviceType {
        dlpk::sys::DLDeviceType::kDLCUDA
    }
}
