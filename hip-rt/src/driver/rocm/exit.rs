//! Lets HIP's completion thread catch up before HIP's exit handlers run.
//!
//! HIP's waits return on the hardware's signal, while that thread is still releasing the finished
//! commands, and the modules that they were the last to hold. The exit handlers free the same
//! objects without waiting for it. HIP has no call that reaches the thread except behind a stream's
//! work, so this asks the HSA runtime, whose thread it is.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use libloading::os::unix::{Library, RTLD_LAZY};

use crate::base::backoff::Backoff;

type AsyncFunction = unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void) -> u32;

/// A function can overtake the handlers that were added in the same turn of the thread's loop, but
/// not those of the turn before.
const TURNS: usize = 2;

pub(super) fn wait_for_completion_thread(deadline: Instant) {
    static FINISHED_TURNS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count_turn(_: *mut c_void) {
        FINISHED_TURNS.fetch_add(1, Release);
    }

    let flags = RTLD_LAZY | libc::RTLD_NOLOAD;
    // SAFETY: with that flag, nothing is loaded and no initialiser runs.
    let Ok(hsa) = (unsafe { Library::open(Some("libhsa-runtime64.so.1"), flags) }) else {
        return;
    };
    // SAFETY: this is its signature in `hsa_ext_amd.h`.
    let Ok(run_there) = (unsafe { hsa.get::<AsyncFunction>(b"hsa_amd_async_function") }) else {
        return;
    };
    for turn in 1..=TURNS {
        // SAFETY: the function ignores its argument, and may run at any time.
        if unsafe { run_there(count_turn, ptr::null_mut()) } != 0 {
            return;
        }
        let mut backoff = Backoff::new();
        while FINISHED_TURNS.load(Acquire) < turn && Instant::now() < deadline {
            backoff.pause();
        }
    }
}
