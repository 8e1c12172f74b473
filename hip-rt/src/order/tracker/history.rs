//! Which submissions last read and wrote each byte of one allocation.

use std::ops::Range;
use std::sync::Arc;

use super::{Access, Point, Timeline};
use crate::types::Mode;

/// Past this many entries, neighbours are merged, which only adds waiting.
const MAX_ENTRIES: usize = 64;

#[derive(Debug)]
struct Entry {
    point: Point,
    range: Range<usize>,
    mode: Mode,
}

impl Entry {
    fn overlaps(&self, range: &Range<usize>) -> bool {
        self.range.start < range.end && range.start < self.range.end
    }

    #[inline]
    fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.point.timeline, timeline)
    }

    #[inline]
    fn is_for(&self, access: &Access<'_>) -> bool {
        self.mode == access.mode && self.range == access.range
    }

    /// Entries of one group can stand in for each other, given the later point.
    fn group(&self) -> (u64, Mode) {
        (self.point.timeline.id(), self.mode)
    }
}

/// An entry leaves when it has finished, or when a newer one is ordered after it and conflicts
/// with everything that it would.
#[derive(Debug, Default)]
pub(super) struct History {
    entries: Vec<Entry>,
    /// How many entries the last compaction left: more than the limit, given enough streams.
    irreducible: usize,
}

impl History {
    /// The points that an access to the whole allocation must follow.
    pub(super) fn conflicts(&self, mode: Mode) -> impl Iterator<Item = &Point> {
        let entries = self.entries.iter();
        entries
            .filter(move |entry| mode.must_follow(entry.mode))
            .map(|entry| &entry.point)
    }

    /// Makes every access to `range` follow `point`, besides whatever else it follows.
    pub(super) fn inherit(&mut self, point: Point, range: Range<usize>) {
        let mode = Mode::Write;
        self.entries.push(Entry { point, range, mode });
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }

    /// Moves on the entry of this very access, if it has one and no other stream has any: what a
    /// loop usually finds. Otherwise the access has to [enter](History::enter).
    #[inline(always)]
    pub(super) fn renew(
        &mut self,
        timeline: &Arc<Timeline>,
        number: u64,
        access: &Access<'_>,
    ) -> bool {
        let mut repeated = None;
        for entry in &mut self.entries {
            if !entry.is_on(timeline) {
                return false;
            }
            if entry.is_for(access) {
                repeated = Some(entry);
            }
        }
        repeated.map(|entry| entry.point.number = number).is_some()
    }

    /// Enters an access, and tells `follow` the points of other streams that it must follow.
    ///
    /// Returns whether this is a *handover*: the first access of its stream to depend on another
    /// stream's access to these bytes, whether or not that has finished.
    pub(super) fn enter(
        &mut self,
        timeline: &Arc<Timeline>,
        number: u64,
        access: &Access<'_>,
        mut follow: impl FnMut(&Point),
    ) -> bool {
        let Access { range, mode, .. } = access.clone();
        let (mut depends, mut was_here) = (false, false);
        let mut repeated = None;
        for (index, entry) in self.entries.iter().enumerate() {
            if !entry.overlaps(&range) {
                continue;
            }
            if entry.is_on(timeline) {
                was_here = true;
                if entry.is_for(access) {
                    repeated = Some(index);
                }
            } else if mode.must_follow(entry.mode) {
                depends = true;
                if !entry.point.is_known_finished() {
                    follow(&entry.point);
                }
            }
        }
        // A write leaves nothing to depend on twice, while a read leaves the write that it follows.
        let handover = depends && (mode == Mode::Write || !was_here);
        let timeline = match repeated {
            Some(index) if !handover => {
                self.entries[index].point.number = number;
                return false;
            }
            Some(index) => self.entries.swap_remove(index).point.timeline,
            None => Arc::clone(timeline),
        };
        let point = Point { timeline, number };
        self.push(Entry { point, range, mode });
        handover
    }

    #[inline]
    fn push(&mut self, new: Entry) {
        for index in (0..self.entries.len()).rev() {
            let old = &self.entries[index];
            if old.overlaps(&new.range) && (new.mode == Mode::Write || old.group() == new.group()) {
                self.subtract(index, &new.range);
            }
        }
        self.entries.push(new);
        if self.entries.len() > MAX_ENTRIES.max(2 * self.irreducible) {
            self.compact();
        }
    }

    /// Takes `range` out of an entry. Entries before `index` stay where they are.
    fn subtract(&mut self, index: usize, range: &Range<usize>) {
        let entry = &mut self.entries[index];
        let (below, above) = (entry.range.start..range.start, range.end..entry.range.end);
        match (below.is_empty(), above.is_empty()) {
            (true, true) => drop(self.entries.swap_remove(index)),
            (false, true) => entry.range = below,
            (true, false) => entry.range = above,
            (false, false) => {
                entry.range = below;
                let rest = Entry {
                    point: entry.point.clone(),
                    range: above,
                    mode: entry.mode,
                };
                self.entries.push(rest);
            }
        }
    }

    /// Forgets what has finished, then merges neighbours within each group until there is room.
    #[cold]
    fn compact(&mut self) {
        self.entries
            .retain(|entry| !entry.point.is_known_finished());
        self.entries
            .sort_unstable_by_key(|entry| (entry.group(), entry.range.start));
        while self.entries.len() > MAX_ENTRIES / 2 && self.merge_pairs() {}
        self.irreducible = self.entries.len();
    }

    fn merge_pairs(&mut self) -> bool {
        let before = self.entries.len();
        let mut just_merged = false;
        self.entries.dedup_by(|next, kept| {
            just_merged = !just_merged && next.group() == kept.group();
            if just_merged {
                kept.range.end = kept.range.end.max(next.range.end);
                kept.point.number = kept.point.number.max(next.point.number);
            }
            just_merged
        });
        self.entries.len() < before
    }
}
