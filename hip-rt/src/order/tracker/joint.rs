//! Submitting to several streams with nothing in between.

use std::iter;
use std::sync::Arc;

use super::gate::Turn;
use super::waits::Waits;
use super::{Access, Borrows, Mark, Queue, Submission, Wait};
use crate::driver::{EventKind, RawStream};
use crate::types::Result;

/// Holds the submit locks of several queues, so that all streams see its submissions in one order.
///
/// The locks are taken by ascending id and before any ledger is entered. So whoever has entered
/// one needs no further submit lock, and waiting for its submission cannot deadlock.
pub(crate) struct Joint<'a>(Vec<(&'a Queue, Turn<'a, Waits>)>);

impl<'a> Joint<'a> {
    pub(crate) fn lock(mut queues: Vec<&'a Queue>) -> Result<Self> {
        queues.sort_unstable_by_key(|queue| queue.timeline().id());
        queues.dedup_by_key(|queue| queue.timeline().id());
        for queue in &queues {
            queue.timeline().context().check()?;
        }
        let lock = |queue: &'a Queue| (queue, queue.submit_lock.lock());
        Ok(Self(queues.into_iter().map(lock).collect()))
    }

    /// As [`Queue::submit`], for one of the locked queues.
    pub(crate) fn submit<'b>(
        &mut self,
        queue: &Queue,
        submission: Submission<'_, impl Iterator<Item = Access<'b>> + Clone>,
        enqueue: impl FnOnce(&RawStream, &[Wait]) -> Result<()>,
    ) -> Result<()> {
        let mut members = self.0.iter_mut();
        let member = members.find(|(member, _)| Arc::ptr_eq(member.timeline(), queue.timeline()));
        let (queue, waits) = member.expect("the queue was locked");
        queue.submit_locked(waits, submission, enqueue)
    }

    /// Submits work that runs on all the streams at once, which must be of related devices.
    ///
    /// The ledgers name one submission of the first stream, which every part starts after and
    /// which finishes last. So the parts may share memory without waiting for each other.
    pub(crate) fn submit_together<'b>(
        &mut self,
        submission: Submission<'_, impl Iterator<Item = Access<'b>> + Clone>,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(((first, waits), others)) = self.0.split_first_mut() else {
            return Ok(());
        };
        let gather = || others.iter().try_for_each(|other| follow(first, other.0));
        let submitted = first.submit_locked(waits, submission, |_, _| {
            gather()?;
            others.iter().try_for_each(|other| follow(other.0, first))?;
            let enqueued = enqueue();
            // Without this, the ledgers would free memory that the other parts still use.
            gather().map_err(|error| first.timeline().context().poison(error))?;
            enqueued
        });
        // The other streams count their parts too, so that a wait for one of them includes it.
        let count = |(queue, waits): &mut (&Queue, Turn<'_, Waits>)| {
            let nothing = Submission {
                accesses: iter::empty(),
                borrows: Borrows::Held,
                after: None,
                mark: Mark::IfShared,
            };
            queue.submit_locked(waits, nothing, |_, _| Ok(()))
        };
        others.iter_mut().map(count).fold(submitted, Result::and)
    }
}

/// Makes `later` wait for all that the driver has seen on `earlier`.
fn follow(later: &Queue, earlier: &Queue) -> Result<()> {
    let event = earlier.timeline().context().event(EventKind::Untimed)?;
    event.record(earlier.stream())?;
    let context = later.timeline().context();
    context.wait_event(later.stream(), &event)
}
