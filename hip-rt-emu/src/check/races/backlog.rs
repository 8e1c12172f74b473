//! Accesses to LDS that cannot race with each other, and so need not be entered in any cell yet.
//!
//! Between two barriers a block mostly only reads, or only one of its waves is at work. Then the
//! next barrier comes before anything has to be compared with them.

use super::event::{Event, Kind};
use crate::simd::Row;

#[derive(Default)]
pub(super) struct Backlog {
    pub accesses: Vec<Deferred>,
    writes: bool,
    several_waves: bool,
    /// Whether cells have been used since the last barrier.
    closed: bool,
}

pub(super) struct Deferred {
    pub event: Event,
    pub lanes: u64,
    pub offsets: Row,
}

impl Backlog {
    const MOST: usize = 1024;

    pub fn clear(&mut self) {
        self.accesses.clear();
        (self.writes, self.several_waves, self.closed) = Default::default();
    }

    /// Says whether `event` can join, and closes the backlog if not. `distinct` says that no two
    /// of its lanes write the same bytes.
    #[inline(always)]
    pub fn admits(&mut self, event: &Event, distinct: impl FnOnce() -> bool) -> bool {
        let first = self.accesses.first();
        self.several_waves |= first.is_some_and(|first| first.event.wave != event.wave);
        self.writes |= event.kind.writes();
        self.closed = self.closed
            || self.writes && self.several_waves
            || self.accesses.len() == Self::MOST
            || event.kind.is_atomic()
            || event.kind == Kind::Store && !distinct();
        !self.closed
    }
}
