//! Handles, and what they stand for.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::boundary::Address;

/// To the program a handle is a pointer.
pub type Handle = Address;

/// It is no address and is never given twice, so one that is stale or of another kind is found out.
pub fn new_handle() -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 60);
    Address(NEXT.fetch_add(8, Relaxed))
}

pub struct Table<T>(RwLock<BTreeMap<Address, Arc<T>>>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn add(&self, value: impl Into<Arc<T>>) -> Handle {
        let handle = new_handle();
        self.add_at(handle, value);
        handle
    }

    /// Whether the key was free. The first to take one keeps it.
    pub fn add_at(&self, key: Address, value: impl Into<Arc<T>>) -> bool {
        let value = value.into();
        let mut entries = self.write();
        !entries.contains_key(&key) && entries.insert(key, value).is_none()
    }

    #[inline]
    pub fn get(&self, key: Address) -> Option<Arc<T>> {
        self.read().get(&key).cloned()
    }

    /// The entry at `key`, or else the nearest below it.
    pub fn at_or_below(&self, key: Address) -> Option<(Address, Arc<T>)> {
        let entries = self.read();
        let (&key, value) = entries.range(..=key).next_back()?;
        Some((key, Arc::clone(value)))
    }

    pub fn remove(&self, key: Address) -> Option<Arc<T>> {
        self.write().remove(&key)
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        self.read().values().cloned().collect()
    }

    fn read(&self) -> RwLockReadGuard<'_, BTreeMap<Address, Arc<T>>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, BTreeMap<Address, Arc<T>>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A panic fails the one call that it happens in.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
