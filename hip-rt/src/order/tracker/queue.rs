//! Submitting work to one stream.

use std::sync::Arc;

use super::gate::{Gate, Window};
use super::ledger::{self, Entrant, Findings};
use super::waits::Waits;
use super::{Access, Borrows, Point, Timeline, Wait};
use crate::driver::{EventKind, RawStream};
use crate::order::context::{Context, PooledEvent};
use crate::types::Result;

/// How often a stream's events are polled, whatever else happens. This keeps ledgers and caches
/// from growing.
const POLL_INTERVAL: u64 = 256;

/// How often a stream gets an event to poll, without which HIP 5.2 leaks with every launch. One
/// can cost HIP as much as twenty launches.
const MARK_INTERVAL: u64 = 4 * POLL_INTERVAL;

/// Whether a submission is followed by an event.
///
/// An event that is recorded only when another stream needs it also covers whatever was queued
/// since, which stalls a pipeline; one after every launch would double the cost of launching.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// Only if its memory has lately crossed streams.
    IfShared,
    /// Always: the host or another stream nearly always takes over after a copy.
    Always,
}

#[derive(Debug)]
pub(crate) struct Submission<'a, A> {
    pub accesses: A,
    pub borrows: Borrows,
    /// A point to follow besides those that the accesses conflict with.
    pub after: Option<&'a Point>,
    pub mark: Mark,
}

/// How far a submission got in its window.
#[derive(Clone, Copy)]
enum Entered {
    /// It repeats earlier accesses of its stream, and so waits for nothing.
    Again,
    Anew(Findings),
    /// Some ledger has to be locked.
    NotYet,
}

/// The submitting side of a stream.
#[derive(Debug)]
pub(crate) struct Queue {
    timeline: Arc<Timeline>,
    stream: Arc<RawStream>,
    pub(super) submit_lock: Gate<Waits>,
}

impl Queue {
    pub(crate) fn new(context: Arc<Context>, stream: RawStream) -> Self {
        let stream = Arc::new(stream);
        let timeline = Timeline::new(context, &stream);
        Self {
            timeline,
            stream,
            submit_lock: Gate::new(Waits::default()),
        }
    }

    #[inline]
    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.timeline
    }

    /// Work that is queued on it directly is unknown to the timeline and the ledgers.
    pub(crate) fn stream(&self) -> &RawStream {
        &self.stream
    }

    /// Gives up the stream, which must be idle, unless another thread is still looking at it.
    pub(crate) fn into_stream(self) -> Result<RawStream, Self> {
        self.timeline.give_up_stream();
        Arc::try_unwrap(self.stream).map_err(|stream| Self { stream, ..self })
    }

    /// Calls `enqueue` once the stream waits for everything that conflicts with the submission,
    /// and tells it the waits which that took.
    ///
    /// If `enqueue` fails, the submission is an empty one whose waits were still made: the
    /// ledgers name it in place of what it follows.
    #[inline]
    pub(crate) fn submit<'a>(
        &self,
        submission: Submission<'_, impl Iterator<Item = Access<'a>> + Clone>,
        enqueue: impl FnOnce(&RawStream, &[Wait]) -> Result<()>,
    ) -> Result<()> {
        self.timeline.context().check()?;
        let (mut turn, (number, entered)) = self.submit_lock.lock_with(
            #[inline(always)]
            |window, waits| {
                let number = self.timeline.submitted() + 1;
                let accesses = submission.accesses.clone();
                if submission.after.is_none()
                    && ledger::repeat(window, self.timeline.id(), number, accesses)
                {
                    return (number, Entered::Again);
                }
                (number, self.enter_unlocked(window, waits, &submission))
            },
        );
        if let Entered::Again = entered {
            let _publish = Publish(&self.timeline, number);
            enqueue(&self.stream, &[])?;
            return self.follow_up(number, submission.mark == Mark::Always);
        }
        self.finish(&mut turn, entered, submission, enqueue)
    }

    /// `waits` is the content of this queue's submit lock.
    pub(super) fn submit_locked<'a>(
        &self,
        waits: &mut Waits,
        submission: Submission<'_, impl Iterator<Item = Access<'a>> + Clone>,
        enqueue: impl FnOnce(&RawStream, &[Wait]) -> Result<()>,
    ) -> Result<()> {
        self.finish(waits, Entered::NotYet, submission, enqueue)
    }

    #[inline(never)]
    fn enter_unlocked<'a>(
        &self,
        window: &mut Window,
        waits: &mut Waits,
        submission: &Submission<'_, impl Iterator<Item = Access<'a>> + Clone>,
    ) -> Entered {
        let mut entrant = self.entrant(waits, submission.borrows);
        match entrant.enter_unlocked(window, submission.accesses.clone()) {
            true => Entered::Anew(entrant.findings),
            false => Entered::NotYet,
        }
    }

    #[inline(always)]
    fn entrant<'a>(&'a self, waits: &'a mut Waits, borrows: Borrows) -> Entrant<'a> {
        waits.needed.clear();
        Entrant {
            timeline: &self.timeline,
            gate: self.submit_lock.id(),
            number: self.timeline.submitted() + 1,
            borrows,
            waits,
            findings: Findings::default(),
        }
    }

    /// The rest of a submission that may have something to wait for.
    #[inline(never)]
    fn finish<'a>(
        &self,
        waits: &mut Waits,
        entered: Entered,
        submission: Submission<'_, impl Iterator<Item = Access<'a>> + Clone>,
        enqueue: impl FnOnce(&RawStream, &[Wait]) -> Result<()>,
    ) -> Result<()> {
        let Findings { handover, eager } = match entered {
            Entered::Anew(findings) => findings,
            _ => {
                let mut entrant = self.entrant(waits, submission.borrows);
                entrant.enter(submission.accesses)?;
                entrant.findings
            }
        };
        let number = self.timeline.submitted() + 1;
        let _publish = Publish(&self.timeline, number);
        if let Some(point) = submission.after {
            waits.add(point, None);
        }
        if handover || !waits.needed.is_empty() {
            self.make_waits(waits, number, handover)?;
        }
        enqueue(&self.stream, &waits.needed)?;
        let is_shared = handover || eager || submission.mark == Mark::Always;
        self.follow_up(number, is_shared)
    }

    #[inline(never)]
    fn make_waits(&self, waits: &mut Waits, number: u64, handover: bool) -> Result<()> {
        // Earlier work is the previous stage of a pipeline. Its event must come before our waits.
        if handover && !self.timeline.is_marked(number - 1) {
            self.timeline.mark(&self.stream, number - 1)?;
        }
        waits.make(&self.timeline, &self.stream)
    }

    #[inline(always)]
    fn follow_up(&self, number: u64, is_shared: bool) -> Result<()> {
        if is_shared || number.is_multiple_of(POLL_INTERVAL) {
            return self.poll_and_mark(number, is_shared);
        }
        Ok(())
    }

    #[inline(never)]
    fn poll_and_mark(&self, number: u64, is_shared: bool) -> Result<()> {
        if number.is_multiple_of(POLL_INTERVAL) {
            self.timeline.advance()?;
        }
        if is_shared || number.is_multiple_of(MARK_INTERVAL) {
            self.timeline.mark(&self.stream, number)?;
        }
        Ok(())
    }

    /// Submits a timed event.
    pub(crate) fn record(&self) -> Result<(Point, Arc<PooledEvent>)> {
        self.timeline.context().check()?;
        let _waits = self.submit_lock.lock();
        let number = self.timeline.submitted() + 1;
        let _publish = Publish(&self.timeline, number);
        if number.is_multiple_of(POLL_INTERVAL) {
            self.timeline.advance()?;
        }
        let marker = self
            .timeline
            .marker(&self.stream, number, EventKind::Timed)?;
        Ok((
            Point {
                timeline: Arc::clone(&self.timeline),
                number,
            },
            marker.event,
        ))
    }
}

/// Publishes a submission on every way out, since other threads may be waiting for it.
struct Publish<'a>(&'a Timeline, u64);

impl Drop for Publish<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.publish(self.1);
    }
}
