//! Calling HIP: on the right device, with its result code turned into an error.

use std::ffi::{CStr, c_int};
use std::ptr;

use hip_sys::{CallError, Hip, MissingSymbol, hipError_t};

use super::Rocm;
use crate::types::{Error, Result};

/// Calls a HIP function and checks its result. The caller supplies the `unsafe`.
macro_rules! call {
    ($hip:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::rocm::call::check($hip, stringify!($function), $hip.$function($($argument),*))
    };
}
pub(super) use call;

#[inline]
pub(super) fn check(
    hip: &Hip,
    call: &'static str,
    result: Result<hipError_t, MissingSymbol>,
) -> Result<()> {
    match result {
        Ok(hipError_t::hipSuccess) => Ok(()),
        Ok(status) => Err(failed(hip, call, status)),
        Err(missing) => Err(Error::MissingSymbol {
            symbol: missing.name,
        }),
    }
}

pub(super) fn helper_failed(hip: &Hip, error: CallError) -> Error {
    match error {
        CallError::Missing(missing) => Error::MissingSymbol {
            symbol: missing.name,
        },
        CallError::Failed {
            function, status, ..
        } => failed(hip, function, status),
        other => crate::types::Backend::Rocm.unavailable(other),
    }
}

#[cold]
fn failed(hip: &Hip, call: &'static str, status: hipError_t) -> Error {
    // From HIP 7 the thread keeps it until asked, and the next library would take it for its own.
    // SAFETY: it takes nothing.
    _ = unsafe { hip.hipGetLastError() };
    if status == hipError_t::hipErrorOutOfMemory {
        return Error::OutOfMemory { bytes: None };
    }
    // SAFETY: it takes any integer, with or without a device.
    let name = match unsafe { hip.hipGetErrorName(status) } {
        // SAFETY: the result is a static C string.
        Ok(name) if !name.is_null() => unsafe { CStr::from_ptr(name) }.to_string_lossy(),
        _ => "an unknown error".into(),
    };
    Error::Driver {
        call,
        code: status.0,
        name: name.into_owned(),
    }
}

/// A device address or one of our handles, as HIP takes it.
#[inline]
pub(super) fn pointer<T>(address: usize) -> *mut T {
    ptr::with_exposed_provenance_mut(address)
}

/// Gives the thread its own current device back when dropped.
pub(super) struct Current<'a> {
    hip: &'a Hip,
    previous: Option<c_int>,
}

impl Rocm {
    #[inline]
    pub(super) fn make_current(&self) -> Result<Current<'_>> {
        let previous = if self.is_only_device {
            None
        } else {
            self.switch()?
        };
        Ok(Current {
            hip: self.hip,
            previous,
        })
    }

    /// Returns the device that it replaced. Other code shares the thread's current device, so HIP
    /// is asked for it every time.
    #[inline(never)]
    fn switch(&self) -> Result<Option<c_int>> {
        let mut current = 0;
        // SAFETY: `current` is valid for a write.
        unsafe { call!(self.hip, hipGetDevice(&mut current)) }?;
        if current == self.ordinal {
            return Ok(None);
        }
        // SAFETY: the runtime checks the ordinal.
        unsafe { call!(self.hip, hipSetDevice(self.ordinal)) }?;
        Ok(Some(current))
    }
}

impl Drop for Current<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: the runtime gave this ordinal, which is also why the call cannot fail.
            _ = unsafe { self.hip.hipSetDevice(previous) };
        }
    }
}
