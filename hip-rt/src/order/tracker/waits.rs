//! What one stream has to wait for, and what it waits for already.

use std::sync::Arc;

use super::{Access, Point, Timeline};
use crate::driver::RawStream;
use crate::types::Result;

/// How many other streams a queue remembers having waited for.
const REMEMBERED_STREAMS: usize = 64;

/// A point that a submission must follow.
#[derive(Debug)]
pub(crate) struct Wait {
    point: Point,
    /// The access that conflicts with it, unless the user asked for it.
    cause: Option<Cause>,
}

/// The ledger and the start of an access.
type Cause = (usize, usize);

fn cause(access: &Access<'_>) -> Cause {
    (access.ledger.lock_order(), access.range.start)
}

impl Wait {
    /// The id of the stream that is waited for.
    pub(crate) fn stream(&self) -> u64 {
        self.point.timeline.id()
    }

    pub(crate) fn is_for(&self, access: &Access<'_>) -> bool {
        self.cause == Some(cause(access))
    }
}

#[derive(Debug, Default)]
pub(super) struct Waits {
    /// Those of the latest submission, about one for each stream. Kept here for the capacity.
    pub needed: Vec<Wait>,
    /// By timeline, the newest submission that this stream already waits for.
    made: Vec<(u64, u64)>,
}

impl Waits {
    /// Keeps the newest point of each stream, which serves for all the others.
    #[inline]
    pub(super) fn add(&mut self, point: &Point, access: Option<&Access<'_>>) {
        let cause = access.map(cause);
        let is_same_stream = |wait: &&mut Wait| Arc::ptr_eq(&wait.point.timeline, &point.timeline);
        let mut newest = self.needed.iter_mut().rev().take(REMEMBERED_STREAMS);
        match newest.find(is_same_stream) {
            Some(wait) if wait.point.number > point.number => {}
            Some(wait) => (wait.point.number, wait.cause) = (point.number, cause),
            None => self.needed.push(Wait {
                point: point.clone(),
                cause,
            }),
        }
    }

    /// Makes `stream`, which is that of `own`, wait. Leaves in `needed` those that reached the driver.
    pub(super) fn make(&mut self, own: &Timeline, stream: &RawStream) -> Result<()> {
        for index in (0..self.needed.len()).rev() {
            // The ledgers say that this submission follows the point, so it cannot go on without.
            let waited = self.make_one(index, own, stream);
            if !waited.map_err(|error| own.context().poison(error))? {
                self.needed.swap_remove(index);
            }
        }
        Ok(())
    }

    /// Returns whether the driver had to be asked.
    fn make_one(&mut self, index: usize, own: &Timeline, stream: &RawStream) -> Result<bool> {
        let (point, made) = (&self.needed[index].point, &mut self.made);
        let other = point.timeline.id();
        let known = made.iter().position(|&(id, _)| id == other);
        if other == own.id() || known.is_some_and(|at| made[at].1 >= point.number) {
            return Ok(false);
        }
        let Some(cover) = point.timeline.cover(point.number)? else {
            return Ok(false);
        };
        let marker = &cover.marker;
        own.context().wait_event(stream, &marker.event)?;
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
