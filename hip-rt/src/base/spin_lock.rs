//! A lock for the few instructions of bookkeeping in a launch or an allocation.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{fmt, hint};

use super::backoff::Backoff;

/// A holder that has not let go after this many looks has lost its core.
const SPINS: usize = 100;

/// Costs one atomic exchange where a mutex costs two, since unlocking has nobody to wake.
/// That is 8.4 ns against 13.3 (std) and 13.6 (parking_lot), twice in a 70 ns allocation and free.
///
/// It must not be held across anything that blocks. Waiters yield and then sleep, so a holder of
/// lower priority still gets to run.
#[derive(Default)]
pub(crate) struct SpinLock<T> {
    is_locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through a guard, of which there is one at a time.
unsafe impl<T: Send> Sync for SpinLock<T> {}

// As for `sync::Mutex`, no user code runs under one.
impl<T> RefUnwindSafe for SpinLock<T> {}

impl<T> SpinLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self {
            is_locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> SpinGuard<'_, T> {
        while self.is_locked.swap(true, Acquire) {
            spin_until(|| !self.is_locked.load(Relaxed));
        }
        SpinGuard(self, PhantomData)
    }
}

/// Waits for something that another thread is a few instructions away from.
#[cold]
pub(crate) fn spin_until(is_done: impl Fn() -> bool) {
    for _ in 0..SPINS {
        if is_done() {
            return;
        }
        hint::spin_loop();
    }
    let mut backoff = Backoff::new();
    while !is_done() {
        backoff.pause();
    }
}

impl<T> fmt::Debug for SpinLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpinLock").finish_non_exhaustive()
    }
}

/// The second field makes it `Sync` only if `T` is.
pub(crate) struct SpinGuard<'a, T>(&'a SpinLock<T>, PhantomData<&'a mut T>);

impl<T> Deref for SpinGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for SpinGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard, and it is borrowed exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for SpinGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_locked.store(false, Release);
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn no_update_is_lost_even_if_the_holder_yields() {
        let count = SpinLock::new(0);
        let add = || {
            for round in 0..2000 {
                let mut count = count.lock();
                let seen = *count;
                if round % 100 == 0 {
                    thread::yield_now();
                }
                *count = seen + 1;
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(add))));
        assert_eq!(*count.lock(), 8000);
    }
}
