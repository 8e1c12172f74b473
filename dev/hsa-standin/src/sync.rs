//! Threads, waiting and time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// A panic here ends the process, so poisoning means nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread whose panic aborts, since its waiters would otherwise hang.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let guarded = || catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| process::abort());
    let builder = thread::Builder::new().name(name.to_owned());
    builder.spawn(guarded).expect("a thread can be started")
}

/// Nanoseconds on the monotonic clock, which is also libamdhip64's.
pub fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for a write.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Lets threads sleep until a condition holds. Notifying makes no system call if none is asleep.
pub struct Notifier {
    generation: AtomicU64,
    sleepers: AtomicU32,
    mutex: Mutex<()>,
    changed: Condvar,
}

impl Notifier {
    pub const fn new() -> Self {
        Self {
            generation: AtomicU64::new(0),
            sleepers: AtomicU32::new(0),
            mutex: Mutex::new(()),
            changed: Condvar::new(),
        }
    }

    /// Call this after changing what a waiter looks at.
    pub fn notify(&self) {
        self.generation.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) != 0 {
            // A sleeper holds the mutex from its last look at `generation` until it is asleep.
            drop(lock(&self.mutex));
            self.changed.notify_all();
        }
    }

    /// Waits for a condition whose every change is notified.
    pub fn wait(&self, done: impl FnMut() -> bool) {
        self.poll(Duration::MAX, done);
    }

    /// Waits for a condition, looking at it on each notification and at least every `period`.
    pub fn poll(&self, period: Duration, mut done: impl FnMut() -> bool) {
        loop {
            let seen = self.generation.load(SeqCst);
            if done() {
                return;
            }
            let guard = lock(&self.mutex);
            self.sleepers.fetch_add(1, SeqCst);
            if self.generation.load(SeqCst) == seen {
                drop(self.changed.wait_timeout(guard, period));
            }
            self.sleepers.fetch_sub(1, SeqCst);
        }
    }
}
