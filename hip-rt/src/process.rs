//! The moments at which no driver may be called: inside a host callback, after `fork`, and once
//! the process has begun to exit.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::io::Write;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::time::{Duration, Instant};

use crate::backoff::Backoff;
use crate::{Error, Result};

const RUNNING: u8 = 0;
const EXITING: u8 = 1;
const FORKED: u8 = 2;

/// How long exit waits for other threads to leave the driver. One may be stuck behind a kernel
/// that never ends, and that must not keep the process alive.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

static STATE: AtomicU8 = AtomicU8::new(RUNNING);

/// Driver calls in progress, spread over cache lines so that threads do not contend.
static CALLS: [Counter; 32] = [const { Counter(AtomicUsize::new(0)) }; 32];

#[repr(align(128))]
struct Counter(AtomicUsize);

// Neither has a destructor, so both can be read while other thread-locals are being dropped.
thread_local! {
    static COUNTER: Cell<Option<&'static Counter>> = const { Cell::new(None) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Fails if this thread may not call a driver, or wait for one, now.
#[inline]
pub(crate) fn check() -> Result<()> {
    match STATE.load(SeqCst) {
        RUNNING if IN_CALLBACK.get() => Err(Error::InCallback),
        RUNNING => Ok(()),
        EXITING => Err(Error::Exiting),
        _ => Err(Error::Forked),
    }
}

/// Whether this is the child of a `fork`, where a lock may be held by a thread that is gone.
#[inline]
pub(crate) fn is_forked() -> bool {
    STATE.load(Relaxed) == FORKED
}

/// Holds back the runtime's exit handlers while this thread is inside it.
pub(crate) struct DriverCall(&'static Counter);

impl DriverCall {
    #[inline]
    pub(crate) fn begin() -> Result<Self> {
        let call = Self(COUNTER.get().unwrap_or_else(assign_counter));
        // Counting before checking, while exit does the reverse, means that one sees the other.
        call.0.0.fetch_add(1, SeqCst);
        check()?;
        Ok(call)
    }
}

impl Drop for DriverCall {
    #[inline]
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Release);
    }
}

#[cold]
fn assign_counter() -> &'static Counter {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    let counter = &CALLS[THREADS.fetch_add(1, Relaxed) % CALLS.len()];
    COUNTER.set(Some(counter));
    counter
}

/// Runs a user's code where it can neither use a device nor unwind. `None` if it panics.
pub(crate) fn as_callback<T>(callback: impl FnOnce() -> T) -> Option<T> {
    without_devices(|| {
        let outcome = panic::catch_unwind(AssertUnwindSafe(callback)).map_err(|payload| {
            // Dropping the payload can panic in its turn.
            mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
        });
        outcome.ok()
    })
}

/// Runs a user's code where a call that needs a device could deadlock.
pub(crate) fn without_devices<T>(callback: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_CALLBACK.set(self.0);
        }
    }
    let _outer = Restore(IN_CALLBACK.replace(true));
    callback()
}

/// Starts watching for exit and `fork`.
///
/// Exit handlers run newest first and ours must precede the runtime's, so this is called after
/// each step at which a runtime may have added some.
pub(crate) fn watch() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    atexit(on_exit);

    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            STATE.store(FORKED, SeqCst);
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic, which is allowed in a forked child.
        ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

/// Tells the person running the program. Unlike `eprintln!`, this cannot panic.
pub(crate) fn warn(message: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "hip-rt: {message}");
}

extern "C" fn on_exit() {
    // First, because the last device times need the drivers.
    crate::trace::finish_at_exit();
    if STATE
        .compare_exchange(RUNNING, EXITING, SeqCst, SeqCst)
        .is_err()
    {
        return;
    }
    let deadline = Instant::now() + EXIT_PATIENCE;
    let mut backoff = Backoff::new();
    while CALLS.iter().any(|calls| calls.0.load(SeqCst) != 0) && Instant::now() < deadline {
        backoff.pause();
    }
}
