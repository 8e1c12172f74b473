//! The last error, and the names of errors.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use crate::boundary::thread::{self, Thread};
use crate::boundary::{Out, Release, exports, exports_without_status};
use crate::error::{Error, Result, require};

exports!(
    fn hipGetLastError() -> Result {
        report(|thread| last_error(thread).replace(Ok(())))
    }

    fn hipPeekAtLastError() -> Result {
        report(|thread| last_error(thread).get())
    }

    fn hipExtGetLastError() -> Result {
        report(|thread| thread.last_status.replace(Ok(())))
    }

    fn hipDrvGetErrorName(code: u32, out: Out<*const c_char>) -> Result {
        out.write(name(code).as_ptr())?;
        require_known(code)
    }

    fn hipDrvGetErrorString(code: u32, out: Out<*const c_char>) -> Result {
        out.write(text(code).as_ptr())?;
        require_known(code)
    }
);

exports_without_status!(
    fn hipGetErrorName(code: u32) -> *const c_char {
        name(code).as_ptr()
    }

    fn hipGetErrorString(code: u32) -> *const c_char {
        text(code).as_ptr()
    }
);

/// Before HIP 7 it is the status of the last call, whatever that was.
fn last_error(thread: &Thread) -> &Cell<Result> {
    Release::choose([
        &thread.last_status,
        &thread.last_status,
        &thread.last_failure,
    ])
}

fn report(error: impl FnOnce(&Thread) -> Result) -> Result {
    thread::with(|thread| {
        thread.has_reported_error.set(true);
        error(thread)
    })
}

fn name(code: u32) -> &'static CStr {
    match code {
        0 => c"hipSuccess",
        _ => Error::from_code(code).name(),
    }
}

fn text(code: u32) -> &'static CStr {
    match code {
        _ if Release::get() == Release::Hip5 => name(code),
        0 => c"no error",
        _ => Error::from_code(code).text(),
    }
}

fn require_known(code: u32) -> Result {
    require(
        code == 0 || Error::from_code(code) as u32 == code,
        Error::InvalidValue,
    )
}
