//! The parts of a driver that run streams, and make them wait.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use super::{Place, RawEvent, RawStream};
use crate::base::backoff::Backoff;
use crate::base::process;
use crate::types::{Condition, Priority, Result};

/// Runs streams and events.
pub(crate) trait StreamDriver {
    fn create_stream(&self, priority: Priority) -> Result<RawStream>;
    fn destroy_stream(&self, stream: RawStream) -> Result<()>;
    fn synchronize_stream(&self, stream: &RawStream) -> Result<()>;

    fn create_event(&self, kind: EventKind) -> Result<RawEvent>;
    /// Leaves waits that were already queued intact, as recording again does.
    fn destroy_event(&self, event: RawEvent) -> Result<()>;
    /// How many others must go out of use after an event before it is recorded again or destroyed.
    fn resting_events(&self) -> usize {
        0
    }
    fn record_event(&self, event: &RawEvent, stream: &RawStream) -> Result<()>;
    /// Makes later work on `stream` wait for the event's latest recording.
    fn wait_event(&self, stream: &RawStream, event: &RawEvent) -> Result<()>;
    /// Never blocks. A device fault is an error, so that no waiter hangs.
    fn query_event(&self, event: &RawEvent) -> Result<bool>;
    /// The time between two finished [`EventKind::Timed`] events; zero if `end` came first.
    fn elapsed(&self, start: &RawEvent, end: &RawEvent) -> Result<Duration>;

    /// Blocks until the event's latest recording has finished.
    ///
    /// The default polls, because `hipEventSynchronize` holds the event's lock and so stalls
    /// every other thread that queries the event or makes a stream wait for it.
    fn synchronize_event(&self, event: &RawEvent) -> Result<()> {
        let mut backoff = Backoff::new();
        while !self.query_event(event)? {
            process::check()?;
            backoff.pause();
        }
        Ok(())
    }

    /// Queues a host function, which holds back later work. It does not unwind.
    fn add_callback(&self, stream: &RawStream, callback: Callback) -> Result<()>;

    /// Like [`StreamDriver::add_callback`], for a function that uses pinned or managed memory: it
    /// sees what earlier work wrote there, and later work sees what it writes.
    fn add_callback_on_memory(&self, stream: &RawStream, callback: Callback) -> Result<()> {
        self.add_callback(stream, callback)
    }
}

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EventKind {
    /// Cheaper to record, and all that ordering needs.
    Untimed,
    Timed,
}

/// Confines streams to some compute units.
///
/// A mask has a bit for each compute unit of the device, lowest first.
pub(crate) trait MaskDriver {
    /// At least one bit is set.
    fn create_masked_stream(&self, mask: &[u32]) -> Result<RawStream>;
    fn read_mask(&self, stream: &RawStream, mask: &mut [u32]) -> Result<()>;
}

/// An aligned integer in coherent pinned memory, which is only ever accessed atomically.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub place: Place,
    /// 64 bits, and not 32.
    pub is_wide: bool,
}

/// Makes streams write a word of memory, and wait for one.
///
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
