//! The part of a driver that makes streams write a word of memory, and wait for one.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::{Place, RawStream};
use crate::types::{Condition, Result};

/// An aligned integer in coherent pinned memory, which is only ever accessed atomically.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub place: Place,
    /// 64 bits, and not 32.
    pub is_wide: bool,
}

/// Values fit the word.
pub(crate) trait SignalDriver {
    /// # Safety
    /// The word must stay allocated until the write has finished.
    unsafe fn write_value(&self, stream: &RawStream, word: Word, value: u64) -> Result<()>;
    /// # Safety
    /// The word must stay allocated until the wait has finished.
    unsafe fn wait_value(
        &self,
        stream: &RawStream,
        word: Word,
        until: Condition<u64>,
    ) -> Result<()>;
}

impl Condition<u64> {
    /// The operand and the flag, which HIP and CUDA number alike.
    pub(super) fn encode(self) -> (u64, u32) {
        match self {
            Self::AtLeast(value) => (value, 0),
            Self::Equal(value) => (value, 1),
            Self::AnyBit(bits) => (bits, 2),
        }
    }
}

impl Word {
    /// # Safety
    /// The word must be allocated.
    pub(crate) unsafe fn load(self) -> u64 {
        // SAFETY: it is aligned, and only ever accessed atomically and at this width.
        unsafe {
            match self.is_wide {
                true => AtomicU64::from_ptr(self.on_host()).load(SeqCst),
                false => AtomicU32::from_ptr(self.on_host()).load(SeqCst).into(),
            }
        }
    }

    /// # Safety
    /// The word must be allocated.
    pub(crate) unsafe fn store(self, value: u64) {
        // SAFETY: as for a load.
        unsafe {
            match self.is_wide {
                true => AtomicU64::from_ptr(self.on_host()).store(value, SeqCst),
                false => AtomicU32::from_ptr(self.on_host()).store(value as u32, SeqCst),
            }
        }
    }

    fn on_host<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.place.host.expect("it is pinned memory"))
    }
}
