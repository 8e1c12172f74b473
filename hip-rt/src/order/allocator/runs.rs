//! The free parts of segments, which split and merge together with the work that still uses them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use crate::order::{Point, Timeline};

/// One allocation of the driver's, which any number of blocks may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Segment {
    pub address: u64,
    /// Its size, plus the gap that follows its last block.
    pub(super) span: usize,
}

/// A segment, and an offset into it.
pub(super) type Start = (Segment, usize);

/// Free bytes of one segment, with no free neighbour.
#[derive(Debug)]
pub(super) struct Run {
    pub segment: Segment,
    pub bytes: Range<usize>,
    /// At most one for each stream.
    pub users: Vec<User>,
    /// When any of it was last dropped, by the heap's count.
    pub dropped_at: u64,
}

/// One stream's work on some bytes of a segment, which may not have finished.
#[derive(Clone, Debug)]
pub(super) struct User {
    pub point: Point,
    pub bytes: Range<usize>,
}

impl User {
    fn within(&self, bytes: &Range<usize>) -> Option<Self> {
        let bytes = self.bytes.start.max(bytes.start)..self.bytes.end.min(bytes.end);
        (!bytes.is_empty() && !self.point.is_known_finished()).then(|| Self {
            point: self.point.clone(),
            bytes,
        })
    }
}

impl Run {
    pub(super) fn start(&self) -> Start {
        (self.segment, self.bytes.start)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.bytes.len() == self.segment.span
    }

    /// The unfinished work on its first `len` bytes, of streams other than `own`.
    pub(super) fn obstacles(
        &self,
        len: usize,
        own: Option<&Arc<Timeline>>,
    ) -> impl Iterator<Item = &Point> {
        let end = self.bytes.start + len;
        let users = self.users.iter().filter(move |user| user.bytes.start < end);
        users.map(|user| &user.point).filter(move |point| {
            !own.is_some_and(|own| Arc::ptr_eq(own, point.timeline())) && !point.is_known_finished()
        })
    }

    /// Cuts off all but the first `len` bytes, and returns that rest.
    pub(super) fn split_off(&mut self, len: usize) -> Option<Self> {
        let rest = self.bytes.start + len..self.bytes.end;
        if rest.is_empty() {
            return None;
        }
        self.bytes.end = rest.start;
        let users_of = |bytes| {
            let users = self.users.iter();
            users.filter_map(|user| user.within(bytes)).collect()
        };
        let (front, users) = (users_of(&self.bytes), users_of(&rest));
        self.users = front;
        Some(Self {
            bytes: rest,
            users,
            ..*self
        })
    }

    /// A stream's later point stands for its earlier one, which can only add waiting.
    pub(super) fn add_user(&mut self, new: User) {
        let is_same_stream =
            |old: &&mut User| Arc::ptr_eq(old.point.timeline(), new.point.timeline());
        match self.users.iter_mut().find(is_same_stream) {
            Some(old) => {
                old.bytes = hull(&old.bytes, &new.bytes);
                if old.point.number() < new.point.number() {
                    old.point = new.point;
                }
            }
            None => self.users.push(new),
        }
    }

    fn absorb(&mut self, neighbour: Self) {
        self.bytes = hull(&self.bytes, &neighbour.bytes);
        self.dropped_at = self.dropped_at.max(neighbour.dropped_at);
        for user in neighbour.users {
            if !user.point.is_known_finished() {
                self.add_user(user);
            }
        }
    }
}

fn hull(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.min(other.start)..one.end.max(other.end)
}

#[derive(Default)]
pub(super) struct Runs {
    by_start: BTreeMap<Start, Run>,
    by_len: BTreeSet<(usize, Start)>,
    /// Those that are whole segments, the longest unused first.
    whole: BTreeSet<(u64, Start)>,
}

impl Runs {
    /// Adds `run`, merged with its neighbours.
    pub(super) fn insert(&mut self, mut run: Run) {
        if !run.is_whole() {
            let below = self.by_start.range(..run.start()).next_back();
            let below = below.filter(|(_, below)| below.bytes.end == run.bytes.start);
            let below = below.map(|(&start, _)| start);
            for start in below.into_iter().chain([(run.segment, run.bytes.end)]) {
                if start.0 == run.segment
                    && let Some(neighbour) = self.remove(start)
                {
                    run.absorb(neighbour);
                }
            }
        }
        self.insert_apart(run);
    }

    /// Adds a run that is known to have no free neighbour.
    pub(super) fn insert_apart(&mut self, run: Run) {
        self.by_len.insert((run.bytes.len(), run.start()));
        if run.is_whole() {
            self.whole.insert((run.dropped_at, run.start()));
        }
        self.by_start.insert(run.start(), run);
    }

    pub(super) fn remove(&mut self, start: Start) -> Option<Run> {
        let run = self.by_start.remove(&start)?;
        self.by_len.remove(&(run.bytes.len(), start));
        if run.is_whole() {
            self.whole.remove(&(run.dropped_at, start));
        }
        Some(run)
    }

    /// Those of `len` bytes or more, the shortest first.
    pub(super) fn at_least(&self, len: usize) -> impl Iterator<Item = &Run> {
        let first = Segment {
            address: 0,
            span: 0,
        };
        let starts = self.by_len.range((len, (first, 0))..);
        starts.map(|(_, start)| &self.by_start[start])
    }

    /// The free segment that has been unused the longest.
    pub(super) fn stalest_segment(&self) -> Option<Start> {
        self.whole.first().map(|&(_, start)| start)
    }
}
