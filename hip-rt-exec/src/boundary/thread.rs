//! What HIP keeps for each of the program's threads.

use std::cell::Cell;

use hip_sys::hipStreamCaptureMode;

use crate::error::Result;

/// It has no destructor, so that those of the program's thread-local objects can call HIP.
pub struct Thread {
    pub device: Cell<usize>,
    pub capture_mode: Cell<hipStreamCaptureMode>,
    /// For the call in progress.
    pub null_is_per_thread: Cell<bool>,
    /// The status of the last call.
    pub last_status: Cell<Result>,
    /// That of the last call that failed, unless the program has asked since.
    pub last_failure: Cell<Result>,
    /// Whether the call in progress returns the last error, and not one of its own.
    pub has_reported_error: Cell<bool>,
    pub(super) is_inside: Cell<bool>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            device: Cell::new(0),
            capture_mode: Cell::new(hipStreamCaptureMode::hipStreamCaptureModeGlobal),
            null_is_per_thread: Cell::new(false),
            last_status: Cell::new(Ok(())),
            last_failure: Cell::new(Ok(())),
            has_reported_error: Cell::new(false),
            is_inside: Cell::new(false),
        }
    };
}

#[inline(always)]
pub fn with<T>(call: impl FnOnce(&Thread) -> T) -> T {
    THREAD.with(call)
}

/// Runs our code, or else the program's, on a thread that may have been running the other.
pub fn as_inside<T>(is_inside: bool, call: impl FnOnce() -> T) -> T {
    let outer = with(|thread| thread.is_inside.replace(is_inside));
    let result = call();
    with(|thread| thread.is_inside.set(outer));
    result
}
