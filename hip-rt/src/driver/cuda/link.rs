//! Linking on CUDA.

use std::{ptr, slice};

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::base::library;
use crate::driver::{LinkDriver, Linked};
use crate::types::{Error, Result};

impl LinkDriver for Cuda {
    unsafe fn link(&self, parts: &[&[u8]]) -> Result<Linked> {
        let _current = self.make_current()?;
        let (mut linker, mut log) = (0, vec![0u8; 16 << 10]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(log.len()),
        ];
        // SAFETY: both options have values, and these and the log outlive the linker, which is used
        // only until it is destroyed. The parts are the caller's.
        let image = unsafe {
            call!(
                self.api,
                cuLinkCreate_v2(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut linker)
            )?;
            let image = self.link_with(linker, parts);
            call!(self.api, cuLinkDestroy(linker)).and(image)
        };
        match image {
            Err(error @ Error::Driver { .. }) => Ok(Err(format!(
                "{}\nlinking failed: {error}",
                library::text_in(&log).trim_end()
            ))),
            image => image.map(Ok),
        }
    }
}

impl Cuda {
    /// # Safety
    /// `linker` must be live and empty, and each part a cubin, or PTX that ends in NUL.
    unsafe fn link_with(&self, linker: CUlinkState, parts: &[&[u8]]) -> Result<Vec<u8>> {
        let (name, options, values) = (c"source".as_ptr(), ptr::null_mut(), ptr::null_mut());
        for part in parts {
            let kind = if part.starts_with(b"\x7fELF") {
                CU_JIT_INPUT_CUBIN
            } else {
                CU_JIT_INPUT_PTX
            };
            // SAFETY: passed on to the caller. It only reads the bytes, and keeps no pointer.
            unsafe {
                call!(
                    self.api,
                    cuLinkAddData_v2(
                        linker,
                        kind,
                        part.as_ptr().cast_mut().cast(),
                        part.len(),
                        name,
                        0,
                        options,
                        values
                    )
                )
            }?;
        }
        let (mut image, mut size) = (ptr::null_mut(), 0);
        // SAFETY: both are valid for a write, and the linker then owns that many bytes.
        unsafe {
            call!(self.api, cuLinkComplete(linker, &mut image, &mut size))?;
            Ok(slice::from_raw_parts(image.cast(), size).to_vec())
        }
    }
}
