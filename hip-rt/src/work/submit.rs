//! Ordering an operation, handing it to the driver, and tracing it.

#![allow(unsafe_code)]

use super::Op;
use super::trace::{self, Origin, What, traced};
use crate::driver::RawStream;
use crate::order::{Access, Borrows, DeviceCore, Joint, Mark, Queue, Submission, Use, Wait};
use crate::types::Result;

/// Queues `op`, once the stream waits for all the work that conflicts with it. `queue` is one of
/// `device`'s.
pub(crate) fn submit(device: &DeviceCore, queue: &Queue, op: &Op<'_>) -> Result<()> {
    if trace::is_on() || op.has_implied_uses() {
        return submit_within(None, device, queue, op);
    }
    let context = &device.context;
    queue.submit(
        submission(op.uses.iter(), op.borrows, op.mark()),
        |stream, _| {
            // SAFETY: it has no other uses than those that were entered.
            context.call_in_submission(|driver| unsafe { op.queue(context, driver, stream) })
        },
    )
}

/// As [`submit`], for a queue that `joint` may have locked.
#[inline(never)]
pub(crate) fn submit_within(
    joint: Option<&mut Joint<'_>>,
    device: &DeviceCore,
    queue: &Queue,
    op: &Op<'_>,
) -> Result<()> {
    let (context, timeline) = (&device.context, queue.timeline());
    let origin = Origin::new(device, Some(timeline));
    let implied = op.implied_uses();
    let uses = op.uses.iter().chain(implied.iter().flatten());
    let enqueue = |stream: &RawStream, waits: &[Wait]| {
        // SAFETY: all its uses were entered.
        let queue =
            || context.call_in_submission(|driver| unsafe { op.queue(context, driver, stream) });
        match trace::observes(waits) {
            true => trace::observed(origin, timeline, stream, uses.clone(), waits, queue),
            false => queue(),
        }
    };
    let submission = submission(uses.clone(), op.borrows, op.mark());
    let submit = || match joint {
        Some(joint) => joint.submit(queue, submission, enqueue),
        None => queue.submit(submission, enqueue),
    };
    match op.name {
        Some(_) => traced(origin, submit, |_| What::of(op)),
        None => submit(),
    }
}

#[inline]
pub(crate) fn submission<'a>(
    uses: impl Iterator<Item = &'a Use<'a>> + Clone,
    borrows: Borrows,
    mark: Mark,
) -> Submission<'static, impl Iterator<Item = Access<'a>> + Clone> {
    Submission {
        accesses: uses.filter_map(Use::access),
        borrows,
        after: None,
        mark,
    }
}
