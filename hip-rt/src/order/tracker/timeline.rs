//! A stream's progress, as other streams and the host see it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::marks::{Marker, Marks};
use crate::base::sync::{AtomicU64, Backoff, SpinLock};
use crate::driver::{EventKind, RawStream};
use crate::order::context::{Context, PooledEvent};
use crate::types::Result;

/// Counts one stream's submissions, from 1. It outlives the stream while a ledger names it.
#[derive(Debug)]
pub(crate) struct Timeline {
    /// Never reused, unlike an address.
    id: u64,
    context: Arc<Context>,
    /// Gone only once everything has completed. It outlasts the device's handles, since another
    /// device's memory may still be in use on it.
    stream: SpinLock<Option<Arc<RawStream>>>,
    /// Every submission up to this one has reached the driver.
    submitted: AtomicU64,
    /// Every submission up to this one is known to have finished.
    completed: AtomicU64,
    /// What its queue marked last, which spares that queue a look at `marks`.
    marked: AtomicU64,
    marks: SpinLock<Marks>,
}

impl Timeline {
    pub(super) fn new(context: Arc<Context>, stream: &Arc<RawStream>) -> Arc<Self> {
        static NEXT_ID: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            context,
            stream: SpinLock::new(Some(Arc::clone(stream))),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            marked: AtomicU64::new(0),
            marks: SpinLock::new(Marks::new()),
        })
    }

    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Keeps the stream from being destroyed; `None` if it has been, and so all has finished.
    ///
    /// Whoever asks a driver about an event, or waits for one, must hold this: HIP follows the
    /// event's pointer to the stream that it was last recorded on.
    pub(crate) fn hold_stream(&self) -> Option<Arc<RawStream>> {
        self.stream.lock().clone()
    }

    /// Lets go of the stream, unless someone besides its queue is using it.
    pub(super) fn give_up_stream(&self) {
        self.stream
            .lock()
            .take_if(|stream| Arc::strong_count(stream) == 2);
    }

    /// The newest submission that has reached the driver.
    pub(crate) fn latest(self: &Arc<Self>) -> Point {
        Point {
            timeline: Arc::clone(self),
            number: self.submitted(),
        }
    }

    #[inline]
    pub(super) fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    #[inline]
    pub(super) fn publish(&self, number: u64) {
        self.submitted.store(number, Release);
    }

    #[inline]
    pub(super) fn has_completed(&self, number: u64) -> bool {
        self.completed.load(Acquire) >= number
    }

    /// `number` must have been read before the wait that proved it finished began.
    fn complete(&self, number: u64) {
        self.completed.fetch_max(number, Release);
        self.marks.lock().forget_up_to(number);
    }

    /// Records an event that covers every submission up to `number`, which the driver has seen.
    /// Only its queue calls this, with the submit lock.
    pub(super) fn mark(&self, stream: &RawStream, number: u64) -> Result<()> {
        let marker = self.unrecorded(number, EventKind::Untimed)?;
        marker.event.record_in_submission(stream)?;
        self.marks.lock().insert(marker);
        self.marked.store(number, Relaxed);
        Ok(())
    }

    /// Like [`Timeline::mark`], for any caller, who gets the event.
    pub(super) fn marker(
        &self,
        stream: &RawStream,
        number: u64,
        kind: EventKind,
    ) -> Result<Marker> {
        let marker = self.unrecorded(number, kind)?;
        marker.event.record(stream)?;
        self.marks.lock().insert(marker.clone());
        Ok(marker)
    }

    #[inline(always)]
    fn unrecorded(&self, covers: u64, kind: EventKind) -> Result<Marker> {
        let spare = self.marks.lock().take_spare(kind);
        let event = match spare {
            Some(event) => event,
            None => Arc::new(self.context.event(kind)?),
        };
        Ok(Marker { covers, event })
    }

    #[inline]
    pub(super) fn is_marked(&self, number: u64) -> bool {
        self.marked.load(Relaxed) >= number
            || self.has_completed(number)
            || self.marks.lock().oldest_covering(number).is_some()
    }

    /// The oldest event that covers `number`, recording one if need be; `None` if it has finished.
    ///
    /// This must not take the stream's submit lock, whose holder may be waiting for the caller.
    #[inline]
    pub(super) fn cover(&self, number: u64) -> Result<Option<Cover>> {
        self.await_submission(number)?;
        let existing = self.marks.lock().oldest_covering(number).cloned();
        if self.has_completed(number) {
            return Ok(None);
        }
        let Some(stream) = self.hold_stream() else {
            return Ok(None);
        };
        let marker = match existing {
            Some(marker) => marker,
            // Read before recording: the event is not known to cover what is submitted meanwhile.
            None => self.marker(&stream, self.submitted(), EventKind::Untimed)?,
        };
        Ok(Some(Cover {
            marker,
            _stream: stream,
        }))
    }

    /// A submission enters the ledgers before it reaches the driver, and others may find it there.
    fn await_submission(&self, number: u64) -> Result<()> {
        if self.submitted() < number {
            let mut backoff = Backoff::new();
            while self.submitted() < number {
                self.context.check()?;
                backoff.pause();
            }
        }
        Ok(())
    }

    /// Finds the newest finished event by bisection, since a query costs about as much as a launch.
    /// Only its queue calls this, which holds the stream.
    pub(super) fn advance(&self) -> Result<()> {
        let mut unfinished = u64::MAX;
        loop {
            let Some(marker) = self.marks.lock().middle_below(unfinished).cloned() else {
                return Ok(());
            };
            if !self.query(marker.covers, &marker.event)? {
                unfinished = marker.covers;
            }
        }
    }

    fn query(&self, covers: u64, event: &PooledEvent) -> Result<bool> {
        let finished = event.query()?;
        if finished {
            self.complete(covers);
        }
        Ok(finished)
    }
}

/// A marker that the driver may be asked about, for as long as this [holds](Timeline::hold_stream)
/// its stream.
pub(super) struct Cover {
    pub marker: Marker,
    _stream: Arc<RawStream>,
}

/// One submission to one stream, and with it everything before it there.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub(super) timeline: Arc<Timeline>,
    pub(super) number: u64,
}

impl Point {
    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.timeline
    }

    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// Whether it is known to have finished, without asking the driver.
    #[inline]
    pub(crate) fn is_known_finished(&self) -> bool {
        self.timeline.has_completed(self.number)
    }

    /// Whether the event has finished. Does not wait for it.
    pub(crate) fn poll(&self) -> Result<bool> {
        let timeline = &self.timeline;
        timeline.context.check()?;
        if timeline.submitted() < self.number {
            return Ok(false);
        }
        match timeline.cover(self.number)? {
            Some(cover) => timeline.query(cover.marker.covers, &cover.marker.event),
            None => Ok(true),
        }
    }

    /// Keeps the event that now covers it, if any, so that a wait never needs a later one.
    pub(crate) fn hold_mark(&self) -> Option<Arc<PooledEvent>> {
        let marks = self.timeline.marks.lock();
        Some(Arc::clone(&marks.oldest_covering(self.number)?.event))
    }

    /// Blocks until it has finished.
    pub(crate) fn wait(&self) -> Result<()> {
        let timeline = &self.timeline;
        timeline.context.check()?;
        if self.is_known_finished() {
            return Ok(());
        }
        if timeline.submitted() == self.number
            && let Some(stream) = timeline.hold_stream()
        {
            timeline.context.synchronize_stream(&stream)?;
            timeline.complete(self.number);
            return Ok(());
        }
        self.wait_exactly()
    }

    /// Like [`Point::wait`], but through an event even if the stream has nothing newer. Waiting
    /// for a stream may also wait for what another thread is just submitting.
    pub(crate) fn wait_exactly(&self) -> Result<()> {
        self.timeline.context.check()?;
        if let Some(cover) = self.timeline.cover(self.number)? {
            cover.marker.event.synchronize()?;
            self.timeline.complete(cover.marker.covers);
        }
        Ok(())
    }
}
