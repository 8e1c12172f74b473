//! hip-rt's primitives, on shuttle's.

use std::sync::PoisonError;

pub use shuttle::sync::MutexGuard;
pub use shuttle::sync::atomic::AtomicU64;

#[derive(Debug, Default)]
pub struct Mutex<T>(shuttle::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

pub use {Mutex as SpinLock, MutexGuard as SpinGuard};

pub struct Backoff;

impl Backoff {
    pub fn new() -> Self {
        Self
    }

    pub fn pause(&mut self) {
        shuttle::thread::yield_now();
    }
}
