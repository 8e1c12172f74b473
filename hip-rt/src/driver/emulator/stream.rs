//! Streams, events and host callbacks in the emulator.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::queues::{Position, Step};
use super::{Emulated, Job, fault};
use crate::driver::{Callback, EventKind, RawEvent, RawStream, StreamDriver};
use crate::{Priority, Result};

/// The events of all the devices, since a stream may wait for another device's.
#[derive(Default)]
pub(super) struct Events {
    /// `None` until it is recorded.
    by_handle: HashMap<usize, Option<Recording>>,
    created: usize,
}

#[derive(Clone)]
struct Recording {
    position: Position,
    time: Arc<OnceLock<Instant>>,
}

impl Emulated {
    pub(super) fn enqueue(&self, stream: &RawStream, job: Job) -> Result<()> {
        self.scheduler.submit(stream.0, Step::Run(job)).map(drop)
    }

    fn recording(&self, event: &RawEvent) -> Result<Recording> {
        let events = self.machine.events.lock();
        let recording = events.by_handle.get(&event.0).cloned().flatten();
        recording.ok_or_else(|| fault("an event was used without being recorded"))
    }
}

impl StreamDriver for Emulated {
    /// Every stream runs as soon as it can, which leaves nothing for priorities to decide.
    fn create_stream(&self, _: Priority) -> Result<RawStream> {
        Ok(RawStream(self.scheduler.create_stream(self.ordinal)))
    }

    fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        self.scheduler.destroy_stream(stream.0)
    }

    fn synchronize_stream(&self, stream: &RawStream) -> Result<()> {
        self.scheduler.wait(self.scheduler.end_of(stream.0))
    }

    fn create_event(&self, _: EventKind) -> Result<RawEvent> {
        let events = &mut *self.machine.events.lock();
        events.created += 1;
        events.by_handle.insert(events.created, None);
        Ok(RawEvent(events.created))
    }

    fn destroy_event(&self, event: RawEvent) -> Result<()> {
        self.machine.events.lock().by_handle.remove(&event.0);
        Ok(())
    }

    fn record_event(&self, event: &RawEvent, stream: &RawStream) -> Result<()> {
        let time = Arc::default();
        let step = Step::Timestamp(Arc::clone(&time));
        let position = self.scheduler.submit(stream.0, step)?;
        let mut events = self.machine.events.lock();
        events
            .by_handle
            .insert(event.0, Some(Recording { position, time }));
        Ok(())
    }

    fn wait_event(&self, stream: &RawStream, event: &RawEvent) -> Result<()> {
        let step = Step::Wait(self.recording(event)?.position);
        self.scheduler.submit(stream.0, step).map(drop)
    }

    fn query_event(&self, event: &RawEvent) -> Result<bool> {
        self.scheduler.poll(self.recording(event)?.position)
    }

    fn synchronize_event(&self, event: &RawEvent) -> Result<()> {
        self.scheduler.wait(self.recording(event)?.position)
    }

    fn elapsed(&self, start: &RawEvent, end: &RawEvent) -> Result<Duration> {
        let time = |event| {
            let time = self.recording(event)?.time.get().copied();
            time.ok_or_else(|| fault("an event was timed before it had finished"))
        };
        Ok(time(end)?.saturating_duration_since(time(start)?))
    }

    fn add_callback(&self, stream: &RawStream, callback: Callback) -> Result<()> {
        let call = move |_: &_| {
            callback();
            Ok(())
        };
        self.enqueue(stream, Job::new(call))
    }
}
