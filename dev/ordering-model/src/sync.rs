//! hip-rt's primitives, on shuttle's.

use std::sync::PoisonError;

use shuttle::rand::{Rng, thread_rng};
use shuttle::sync::MutexGuard;
pub use shuttle::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};

#[derive(Debug, Default)]
pub struct Mutex<T>(shuttle::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub use Mutex as SpinLock;

pub fn spin_until(is_done: impl Fn() -> bool) {
    while !is_done() {
        shuttle::thread::yield_now();
    }
}

pub struct Presence(&'static AtomicU8);

impl Presence {
    pub fn new() -> Self {
        Self(Box::leak(Box::default()))
    }

    pub fn get(&self) -> &'static AtomicU8 {
        self.0
    }
}

pub struct Backoff;

impl Backoff {
    pub fn new() -> Self {
        Self
    }

    pub fn is_eager(&self) -> bool {
        thread_rng().gen_ratio(3, 4)
    }

    pub fn pause(&mut self) {
        shuttle::thread::yield_now();
    }
}
