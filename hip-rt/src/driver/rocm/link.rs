//! Linking on HIP, which takes the target from the current device.

use super::Rocm;
use crate::driver::compile::Hiprtc;
use crate::driver::{LinkDriver, Linked};
use crate::types::Result;

/// hiprtc keeps its linker's messages to itself.
const FAILURE: &str = "linking failed, most likely because a function or variable is defined in \
    no source, or in two; AMD_COMGR_REDIRECT_LOGS=stderr shows which";

impl LinkDriver for Rocm {
    unsafe fn link(&self, parts: &[&[u8]]) -> Result<Linked> {
        let _current = self.make_current()?;
        // SAFETY: passed on to the caller.
        let image = unsafe { Hiprtc::get()?.link(parts) }?;
        Ok(image.ok_or_else(|| FAILURE.to_owned()))
    }
}
