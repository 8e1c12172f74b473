//! Entering and leaving an exported function.

use std::panic::{self, AssertUnwindSafe};

use super::amd;
use super::thread::{self, Thread};
use crate::error::{Error, Result};

/// Exports functions that return a `hipError_t`, each also under the names in `#[also(..)]`.
///
/// Under a name that ends in `_spt`, the null stream stands for the thread's own stream.
macro_rules! exports {
    ($($(#[doc = $doc:literal])* $(#[also($($also:ident),*)])?
       fn $name:ident $parameters:tt -> $result:ty $body:block)*) => {$(
        exports!(@one $name $parameters $result $body);
        $($(exports!(@one $also $parameters $result $body);)*)?
    )*};
    (@one $name:ident ($($parameter:ident: $type:ty),* $(,)?) $result:ty $body:block) => {
        #[allow(unsafe_code, unused_braces)]
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> u32 {
            $crate::boundary::answer(
                stringify!($name),
                const { matches!(stringify!($name).as_bytes(), [.., b'_', b's', b'p', b't']) },
                || -> $result { $body },
                |theirs: extern "C" fn($($type),*) -> u32| theirs($($parameter),*),
            )
        }
    };
}

/// Exports functions that return anything else, and leave the thread's last error alone.
macro_rules! exports_without_status {
    ($($(#[doc = $doc:literal])*
       fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {$(
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters $(-> $result)? {
            $crate::boundary::without_unwinding(|| $body)
        }
    )*};
}

/// Exports functions that are not supported. C lets them go without their parameters.
macro_rules! refusals {
    ($($name:ident)*) => {$(
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> u32 {
            $crate::boundary::refuse(stringify!($name))
        }
    )*};
}

pub(crate) use {exports, exports_without_status, refusals};

/// Runs `body` for the program. AMD's runtime, below hip-rt, calls some of its own exports and so
/// arrives here too: `forward` hands those calls back to it.
#[inline(always)]
pub fn answer<F: Copy>(
    name: &'static str,
    is_per_thread: bool,
    body: impl FnOnce() -> Result,
    forward: impl FnOnce(F) -> u32,
) -> u32 {
    thread::with(|thread| {
        if thread.is_inside.replace(true) {
            // SAFETY: `exports!` gives the type that HIP's headers have for the first name. Some in
            // `also` have further parameters, but no release's runtime calls those.
            return unsafe { amd::function(name) }.map_or(Error::NotSupported as u32, forward);
        }
        thread.null_is_per_thread.set(is_per_thread);
        let result = panic::catch_unwind(AssertUnwindSafe(body));
        thread.is_inside.set(false);
        let result = result.unwrap_or(Err(Error::Unknown));
        if !thread.has_reported_error.take() {
            note(thread, result);
        }
        result.err().map_or(0, |error| error as u32)
    })
}

#[inline]
fn note(thread: &Thread, result: Result) {
    thread.last_status.set(result);
    if !matches!(result, Ok(()) | Err(Error::NotReady)) {
        thread.last_failure.set(result);
    }
}

pub fn refuse(name: &str) -> u32 {
    let error = Error::NotSupported.because(format_args!("`{name}` is not supported"));
    thread::with(|thread| note(thread, Err(error)));
    error as u32
}

pub fn without_unwinding<T: Default>(body: impl FnOnce() -> T) -> T {
    thread::as_inside(true, || panic::catch_unwind(AssertUnwindSafe(body))).unwrap_or_default()
}
