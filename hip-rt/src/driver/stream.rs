//! The part of a driver that runs streams and events.

use std::time::Duration;

use super::{RawEvent, RawStream};
use crate::base::backoff::Backoff;
use crate::base::process;
use crate::types::{Priority, Result};

pub(crate) trait StreamDriver {
    fn create_stream(&self, priority: Priority) -> Result<RawStream>;
    fn destroy_stream(&self, stream: RawStream) -> Result<()>;
    fn synchronize_stream(&self, stream: &RawStream) -> Result<()>;

    fn create_event(&self, kind: EventKind) -> Result<RawEvent>;
    /// Leaves waits that were already queued intact, as recording again does.
    fn destroy_event(&self, event: RawEvent) -> Result<()>;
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
