//! Submitting work to one stream.

use std::cmp::Reverse;
use std::sync::Arc;

use super::ledger::Entrant;
use super::{Access, Borrows, Point, Timeline, Wait};
use crate::Result;
use crate::context::{Context, PooledEvent};
use crate::driver::{EventKind, RawStream};
use crate::sync::Mutex;

/// How often a stream gets an event and its progress is polled, whatever else happens. This keeps
/// ledgers and caches from growing, and HIP 5.2 from leaking with every launch.
const HEARTBEAT: u64 = 256;

/// How many other streams a queue remembers having waited for.
const REMEMBERED_STREAMS: usize = 64;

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

/// The submitting side of a stream.
#[derive(Debug)]
pub(crate) struct Queue {
    timeline: Arc<Timeline>,
    stream: Arc<RawStream>,
    pub(super) submit_lock: Mutex<Waits>,
}

#[derive(Debug, Default)]
pub(super) struct Waits {
    /// Those of the latest submission. Kept here for the capacity.
    needed: Vec<Wait>,
    /// By timeline, the newest submission that this stream already waits for.
    made: Vec<(u64, u64)>,
}

impl Queue {
    pub(crate) fn new(context: Arc<Context>, stream: RawStream) -> Self {
        let stream = Arc::new(stream);
        let timeline = Timeline::new(context, &stream);
        Self {
            timeline,
            stream,
            submit_lock: Mutex::new(Waits::default()),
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
        self.submit_locked(&mut self.submit_lock.lock(), submission, enqueue)
    }

    /// `waits` is the content of this queue's submit lock.
    #[inline]
    pub(super) fn submit_locked<'a>(
        &self,
        waits: &mut Waits,
        submission: Submission<'_, impl Iterator<Item = Access<'a>> + Clone>,
        enqueue: impl FnOnce(&RawStream, &[Wait]) -> Result<()>,
    ) -> Result<()> {
        let number = self.timeline.submitted() + 1;
        waits.needed.clear();

        let mut entrant = Entrant {
            timeline: &self.timeline,
            number,
            borrows: submission.borrows,
            waits: &mut waits.needed,
            handover: false,
            eager: submission.mark == Mark::Always,
        };
        entrant.enter(submission.accesses)?;
        let Entrant {
            handover, eager, ..
        } = entrant;
        let _publish = Publish(&self.timeline, number);

        waits.needed.extend(submission.after.map(|point| Wait {
            point: point.clone(),
            cause: None,
        }));
        if handover || !waits.needed.is_empty() {
            self.make_waits(waits, number, handover)?;
        }
        let enqueued = enqueue(&self.stream, &waits.needed);

        let heartbeat = number.is_multiple_of(HEARTBEAT);
        if heartbeat {
            self.timeline.advance()?;
        }
        if heartbeat || handover || eager {
            self.timeline
                .mark(&self.stream, number, EventKind::Untimed)?;
        }
        enqueued
    }

    /// Submits a timed event.
    pub(crate) fn record(&self) -> Result<(Point, Arc<PooledEvent>)> {
        self.timeline.context().check()?;
        let _waits = self.submit_lock.lock();
        let number = self.timeline.submitted() + 1;
        let _publish = Publish(&self.timeline, number);
        if number.is_multiple_of(HEARTBEAT) {
            self.timeline.advance()?;
        }
        let marker = self.timeline.mark(&self.stream, number, EventKind::Timed)?;
        Ok((
            Point {
                timeline: Arc::clone(&self.timeline),
                number,
            },
            marker.event,
        ))
    }

    /// Leaves in `waits.needed` those that reached the driver.
    fn make_waits(&self, waits: &mut Waits, number: u64, handover: bool) -> Result<()> {
        // Earlier work is the previous stage of a pipeline. Its event must come before our waits.
        if handover && !self.timeline.is_marked(number - 1) {
            self.timeline
                .mark(&self.stream, number - 1, EventKind::Untimed)?;
        }
        let Waits { needed, made } = waits;
        // Newest first, so that one wait serves for all the points of a stream.
        needed.sort_unstable_by_key(|wait| Reverse(wait.point.number));
        let mut kept = 0;
        for index in 0..needed.len() {
            // The ledgers say that this submission follows the point, so it cannot go on without.
            let waited = self.wait_for(&needed[index].point, made);
            if waited.map_err(|error| self.timeline.context().poison(error))? {
                needed.swap(kept, index);
                kept += 1;
            }
        }
        needed.truncate(kept);
        Ok(())
    }

    /// Returns whether the driver had to be asked.
    fn wait_for(&self, point: &Point, made: &mut Vec<(u64, u64)>) -> Result<bool> {
        let other = point.timeline.id();
        let known = made.iter().position(|&(id, _)| id == other);
        if other == self.timeline.id() || known.is_some_and(|at| made[at].1 >= point.number) {
            return Ok(false);
        }
        let Some(marker) = point.timeline.cover(point.number)? else {
            return Ok(false);
        };
        self.timeline
            .context()
            .wait_event(&self.stream, &marker.event)?;
        match known {
            Some(at) => made[at].1 = marker.covers,
            None => {
                if made.len() == REMEMBERED_STREAMS {
                    made.clear();
                }
                made.push((other, marker.covers));
            }
        }
        Ok(true)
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
