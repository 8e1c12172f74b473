//! The moments at which no driver may be called: inside a host callback, after `fork`, and once
//! the process has begun to exit.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::io::Write;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use std::time::{Duration, Instant};

use super::backoff::Backoff;
use super::sync::Mutex;

const RUNNING: u8 = 0;
const EXITING: u8 = 1;
const FORKED: u8 = 2;

/// How long exit waits for other threads to leave the driver. One may be stuck behind a kernel
/// that never ends, and that must not keep the process alive.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// Runs at exit, while drivers may still be called.
pub(crate) static BEFORE_EXIT: OnceLock<fn()> = OnceLock::new();

/// Runs at exit, once no thread can enter a driver. It may wait until the given time.
pub(crate) static AFTER_LAST_CALL: OnceLock<fn(Instant)> = OnceLock::new();

static STATE: AtomicU8 = AtomicU8::new(RUNNING);

/// Driver calls in progress, spread over cache lines so that threads do not contend.
static CALLS: [Counter; 32] = [const { Counter::new() }; 32];

/// A call is nearly always alone in its counter, and then ends with a plain store.
#[repr(align(128))]
struct Counter {
    first: AtomicBool,
    others: AtomicUsize,
}

impl Counter {
    const fn new() -> Self {
        Self {
            first: AtomicBool::new(false),
            others: AtomicUsize::new(0),
        }
    }

    fn is_zero(&self) -> bool {
        !self.first.load(SeqCst) && self.others.load(SeqCst) == 0
    }
}

// None has a destructor, so all can be read while other thread-locals are being dropped.
thread_local! {
    static COUNTER: Cell<Option<&'static Counter>> = const { Cell::new(None) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static IS_RUNTIMES_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Why a driver may not be called now.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Refusal {
    InCallback,
    Exiting,
    Forked,
}

/// Fails if this thread may not call a driver, or wait for one, now.
#[inline]
pub(crate) fn check() -> Result<(), Refusal> {
    match STATE.load(SeqCst) {
        RUNNING if !IN_CALLBACK.get() => Ok(()),
        state => Err(refusal(state)),
    }
}

#[cold]
fn refusal(state: u8) -> Refusal {
    match state {
        RUNNING => Refusal::InCallback,
        EXITING => Refusal::Exiting,
        _ => Refusal::Forked,
    }
}

/// Whether this is the child of a `fork`, where a lock may be held by a thread that is gone.
#[inline]
pub(crate) fn is_forked() -> bool {
    STATE.load(Relaxed) == FORKED
}

/// Holds back the runtime's exit handlers while this thread is inside it.
pub(crate) struct DriverCall {
    counter: &'static Counter,
    is_first: bool,
}

impl DriverCall {
    #[inline]
    pub(crate) fn begin() -> Result<Self, Refusal> {
        let counter = COUNTER.get().unwrap_or_else(assign_counter);
        // Counting before checking, while exit does the reverse, means that one sees the other.
        let is_first = !counter.first.swap(true, SeqCst);
        if !is_first {
            counter.others.fetch_add(1, SeqCst);
        }
        let call = Self { counter, is_first };
        check()?;
        Ok(call)
    }
}

impl Drop for DriverCall {
    #[inline]
    fn drop(&mut self) {
        if self.is_first {
            self.counter.first.store(false, Release);
        } else {
            self.counter.others.fetch_sub(1, Release);
        }
    }
}

#[cold]
fn assign_counter() -> &'static Counter {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    let counter = &CALLS[THREADS.fetch_add(1, Relaxed) % CALLS.len()];
    COUNTER.set(Some(counter));
    counter
}

/// A byte that exit waits to see zero, for a lock that is held across driver calls anyway. Whoever
/// has set it, by a sequentially consistent write, needs only [`check_running`] to make one.
pub(crate) struct Presence(&'static Line);

#[repr(align(128))]
struct Line(AtomicU8);

/// All that there are, and those that are unused. They are reused, but never freed.
static LINES: Mutex<[Vec<&'static Line>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

impl Presence {
    pub(crate) fn new() -> Self {
        let [all, unused] = &mut *LINES.lock();
        Self(unused.pop().unwrap_or_else(|| {
            let line = &*Box::leak(Box::new(Line(AtomicU8::new(0))));
            all.push(line);
            line
        }))
    }

    #[inline]
    pub(crate) fn get(&self) -> &'static AtomicU8 {
        &self.0.0
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if !is_forked() {
            LINES.lock()[1].push(self.0);
        }
    }
}

/// The part of [`check`] that another thread can change.
#[inline]
pub(crate) fn check_running() -> Result<(), Refusal> {
    match STATE.load(SeqCst) {
        RUNNING => Ok(()),
        state => Err(refusal(state)),
    }
}

/// Runs a user's code where it can neither use a device nor unwind. `None` if it panics.
pub(crate) fn as_callback<T>(callback: impl FnOnce() -> T) -> Option<T> {
    let outer = IS_RUNTIMES_THREAD.replace(true);
    let outcome = without_devices(|| without_unwinding(callback));
    IS_RUNTIMES_THREAD.set(outer);
    outcome
}

/// Runs a user's code. `None` if it panics.
pub(crate) fn without_unwinding<T>(callback: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(callback)).map_err(|payload| {
        // Dropping the payload can panic in its turn.
        mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
    });
    outcome.ok()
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
    // Miri has no exit handlers, and loads no runtime that needs one.
    if cfg!(miri) {
        return;
    }
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    atexit(at_exit);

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

extern "C" fn at_exit() {
    // First, because the last device times need the drivers.
    if let Some(finish) = BEFORE_EXIT.get() {
        finish();
    }
    if STATE
        .compare_exchange(RUNNING, EXITING, SeqCst, SeqCst)
        .is_err()
    {
        return;
    }
    if IS_RUNTIMES_THREAD.get() && skip_other_exit_handlers() {
        return;
    }
    let deadline = Instant::now() + EXIT_PATIENCE;
    let mut backoff = Backoff::new();
    let is_clear = || {
        CALLS.iter().all(Counter::is_zero)
            && LINES.lock()[0].iter().all(|line| line.0.load(SeqCst) == 0)
    };
    while !is_clear() && Instant::now() < deadline {
        backoff.pause();
    }
    if let Some(wait) = AFTER_LAST_CALL.get() {
        wait(deadline);
    }
}

/// HIP's handlers crash when a callback exits, since they then run on a thread that they destroy.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn skip_other_exit_handlers() -> bool {
    use std::ffi::c_void;
    use std::ptr;

    unsafe extern "C" {
        safe fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void)
        -> c_int;
    }
    extern "C" fn end(status: c_int, _: *mut c_void) {
        // SAFETY: null stands for every stream, and the process is ending anyway.
        unsafe {
            libc::fflush(ptr::null_mut());
            libc::_exit(status);
        }
    }
    // A handler that is added during exit runs next, and this kind is told the status.
    on_exit(end, ptr::null_mut()) == 0
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn skip_other_exit_handlers() -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_share_a_counter_are_counted_whichever_ends_first() -> Result<(), Refusal> {
        static OWN: Counter = Counter::new();
        COUNTER.set(Some(&OWN));
        for ends_first in 0..3 {
            let calls: Result<Vec<_>, _> = (0..3).map(|_| DriverCall::begin()).collect();
            let mut calls = calls?;
            calls.rotate_left(ends_first);
            for call in calls {
                assert!(!OWN.is_zero());
                drop(call);
            }
            assert!(OWN.is_zero());
        }
        Ok(())
    }
}
