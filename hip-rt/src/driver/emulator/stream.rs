//! Streams, events and host callbacks in the emulator.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::queues::Step;
use super::scheduler::Milestone;
use super::{Emulated, Job, JobKind, fault};
use crate::driver::{Callback, EventKind, RawEvent, RawStream, StreamDriver};
use crate::types::{Priority, Result};

/// The events of all the devices, since a stream may wait for another device's.
#[derive(Default)]
pub(super) struct Events {
    /// `None` until it is recorded.
    by_handle: HashMap<usize, Option<Recording>>,
    created: usize,
}

#[derive(Clone)]
struct Recording {
    milestone: Milestone,
    time: Arc<OnceLock<Instant>>,
}

impl Emulated {
    /// The whole of a driver call that queues a job, which an interceptor knows as `call`.
    pub(super) fn enqueue(&self, call: &'static str, stream: &RawStream, job: Job) -> Result<()> {
        self.admit_with(call, Some(stream), None)?;
        self.submit(stream.0, job).map(drop)
    }

    /// Returns the milestone after the job.
    pub(super) fn submit(&self, stream: usize, mut job: Job) -> Result<Milestone> {
        job.claim(&self.machine);
        self.scheduler.submit(stream, Step::Run(Box::new(job)))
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
        self.admit("create_stream")?;
        Ok(RawStream(self.scheduler.create_stream(self.ordinal)))
    }

    fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        self.admit_with("destroy_stream", Some(&stream), None)?;
        self.scheduler.destroy_stream(stream.0)
    }

    fn synchronize_stream(&self, stream: &RawStream) -> Result<()> {
        self.admit_with("synchronize_stream", Some(stream), None)?;
        self.scheduler.wait(&self.scheduler.end_of(stream.0))
    }

    fn create_event(&self, _: EventKind) -> Result<RawEvent> {
        self.admit("create_event")?;
        let events = &mut *self.machine.events.lock();
        events.created += 1;
        events.by_handle.insert(events.created, None);
        Ok(RawEvent(events.created))
    }

    fn destroy_event(&self, event: RawEvent) -> Result<()> {
        self.admit_with("destroy_event", None, Some(&event))?;
        self.machine.events.lock().by_handle.remove(&event.0);
        Ok(())
    }

    fn record_event(&self, event: &RawEvent, stream: &RawStream) -> Result<()> {
        self.admit_with("record_event", Some(stream), Some(event))?;
        let time = Arc::default();
        let step = Step::Timestamp(Arc::clone(&time));
        let milestone = self.scheduler.submit(stream.0, step)?;
        let mut events = self.machine.events.lock();
        events
            .by_handle
            .insert(event.0, Some(Recording { milestone, time }));
        Ok(())
    }

    fn wait_event(&self, stream: &RawStream, event: &RawEvent) -> Result<()> {
        self.admit_with("wait_event", Some(stream), Some(event))?;
        self.scheduler
            .follow(stream.0, &self.recording(event)?.milestone)
    }

    fn query_event(&self, event: &RawEvent) -> Result<bool> {
        self.admit_with("query_event", None, Some(event))?;
        self.scheduler.poll(&self.recording(event)?.milestone)
    }

    fn synchronize_event(&self, event: &RawEvent) -> Result<()> {
        self.admit_with("synchronize_event", None, Some(event))?;
        self.scheduler.wait(&self.recording(event)?.milestone)
    }

    fn elapsed(&self, start: &RawEvent, end: &RawEvent) -> Result<Duration> {
        self.admit_with("elapsed", None, Some(end))?;
        let time = |event| {
            let time = self.recording(event)?.time.get().copied();
            time.ok_or_else(|| fault("an event was timed before it had finished"))
        };
        Ok(time(end)?.saturating_duration_since(time(start)?))
    }

    fn add_callback(&self, stream: &RawStream, callback: Callback) -> Result<()> {
        let job = Job::new(JobKind::Host, "a callback", move |_| {
            callback();
            Ok(())
        });
        self.enqueue("add_callback", stream, job)
    }
}
