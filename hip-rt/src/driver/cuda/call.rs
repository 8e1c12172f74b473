//! Calling CUDA: in the right context, with its result code turned into an error.

use std::ptr;

use super::Cuda;
use super::api::*;
use crate::base::{library, process};
use crate::types::{Error, Result};

/// Calls a CUDA function and checks its result. The caller supplies the `unsafe`.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $api.$function($($argument),*).and_then(|status| $api.check(stringify!($function), status))
    };
}
pub(super) use call;

impl Api {
    #[inline]
    pub(super) fn check(&self, call: &'static str, code: CUresult) -> Result<()> {
        match code {
            CUDA_SUCCESS => Ok(()),
            _ => Err(self.failed(call, code)),
        }
    }

    #[cold]
    fn failed(&self, call: &'static str, code: CUresult) -> Error {
        if code == CUDA_ERROR_OUT_OF_MEMORY {
            return Error::OutOfMemory { bytes: None };
        }
        let mut name = ptr::null();
        // SAFETY: it takes any integer, and leaves in `name` null or a static C string.
        let name = unsafe {
            _ = self.cuGetErrorName(code, &mut name);
            library::copy_text(name)
        };
        let name = name.unwrap_or_else(|| "an unknown error".to_owned());
        Error::Driver { call, code, name }
    }
}

/// Gives the thread its own context back when dropped.
pub(super) struct Current<'a> {
    api: &'a Api,
    is_pushed: bool,
}

impl Cuda {
    /// Other code shares the thread's current context, so CUDA is asked for it every time.
    #[inline(always)]
    pub(super) fn make_current(&self) -> Result<Current<'_>> {
        let (own, current) = (self.context()?, self.api.current_context()?);
        Ok(Current {
            api: self.api,
            is_pushed: current != own && self.push(own, current)?,
        })
    }

    /// Returns whether `own` has to be popped again.
    ///
    /// To CUDA's runtime, a thread with no context is on device 0, whose primary context its next
    /// call would bind. So leaving that one changes no device, and spares later calls the push.
    #[cold]
    fn push(&self, own: CUcontext, current: CUcontext) -> Result<bool> {
        let stays = current == 0 && self.device == self.api.device(0)?;
        // SAFETY: the context is never released.
        unsafe { call!(self.api, cuCtxPushCurrent_v2(own)) }?;
        Ok(!stays)
    }

    /// The primary context, which CUDA's libraries share. It takes hundreds of megabytes on the
    /// device, so only devices in use get one.
    #[inline]
    pub(super) fn context(&self) -> Result<CUcontext> {
        let retain = || self.api.retain_primary_context(self.device);
        self.context.get_or_try_init(retain).copied()
    }
}

impl Api {
    /// Zero if the thread has none.
    #[inline]
    fn current_context(&self) -> Result<CUcontext> {
        let mut current = 0;
        // SAFETY: `current` is valid for a write.
        unsafe { call!(self, cuCtxGetCurrent(&mut current)) }?;
        Ok(current)
    }

    /// Every call for one device gives the same context, which we never release.
    #[cold]
    pub(super) fn retain_primary_context(&self, device: CUdevice) -> Result<CUcontext> {
        let mut context = 0;
        // SAFETY: `context` is valid for a write, and the driver checks the device.
        unsafe { call!(self, cuDevicePrimaryCtxRetain(&mut context, device)) }?;
        process::watch();
        Ok(context)
    }
}

impl Drop for Current<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_pushed {
            // SAFETY: this thread pushed the context, which is also why the call cannot fail.
            _ = unsafe { self.api.cuCtxPopCurrent_v2(&mut 0) };
        }
    }
}
