//! Which submissions last read and wrote each byte of one allocation.

use std::ops::Range;
use std::sync::Arc;

use super::{Access, Point, Timeline};
use crate::types::Mode;

/// Past this many entries of one mode, neighbours are merged, which only adds waiting.
const MAX_ENTRIES: usize = 64;

/// An access that has passed over this many finished entries of other streams clears them away.
const MAX_STALE: usize = 8;

/// An entry leaves when it has finished, or when a newer one is ordered after it and conflicts
/// with everything that it would.
#[derive(Debug, Default)]
pub(super) struct History {
    /// By mode. A read never looks at other streams' reads, however many there are.
    entries: [Entries; 2],
    /// By mode, the latest access, for as long as its stream can repeat it without waiting.
    latest: [Latest; 2],
}

/// Sorted by stream.
#[derive(Debug, Default)]
struct Entries {
    list: Vec<Entry>,
    /// How many the last compaction left: more than the limit, given enough streams.
    irreducible: usize,
}

#[derive(Debug)]
struct Entry {
    /// The id of the point's timeline.
    stream: u64,
    point: Point,
    range: Range<usize>,
}

/// Stands in for an entry, whose own number is stale until [`History::settle`].
#[derive(Debug, Default)]
struct Latest {
    stream: u64,
    /// Empty if there is no such access.
    range: Range<usize>,
    number: u64,
    index: usize,
}

impl History {
    /// The points that an access to the whole allocation must follow.
    pub(super) fn conflicts(&mut self, mode: Mode) -> impl Iterator<Item = &Point> {
        self.settle();
        let modes = [Mode::Read, Mode::Write].into_iter();
        let earlier = modes.filter(move |&earlier| mode.must_follow(earlier));
        earlier
            .flat_map(|earlier| &self.entries[earlier as usize].list)
            .map(|entry| &entry.point)
    }

    /// Makes every access to `range` follow `point`, besides whatever else it follows.
    pub(super) fn inherit(&mut self, point: Point, range: Range<usize>) {
        self.forget_latest();
        self.entries[Mode::Write as usize].insert(point, range);
    }

    pub(super) fn clear(&mut self) {
        self.latest = Default::default();
        self.entries
            .iter_mut()
            .for_each(|entries| entries.list.clear());
    }

    /// Whether `access` is what a loop usually makes: the latest of its mode over again, with no
    /// other stream's since.
    #[inline(always)]
    pub(super) fn is_repeat(&self, stream: u64, access: &Access<'_>) -> bool {
        let latest = &self.latest[access.mode as usize];
        latest.stream == stream && latest.range == access.range
    }

    /// Enters an access that [`is_repeat`](History::is_repeat).
    #[inline(always)]
    pub(super) fn repeat(&mut self, number: u64, mode: Mode) {
        self.latest[mode as usize].number = number;
    }

    #[inline]
    pub(super) fn forget_latest(&mut self) {
        self.settle();
        self.latest = Default::default();
    }

    #[inline]
    fn settle(&mut self) {
        for (latest, entries) in self.latest.iter().zip(&mut self.entries) {
            if !latest.range.is_empty() {
                entries.list[latest.index].point.number = latest.number;
            }
        }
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
        let (stream, Access { range, mode, .. }) = (timeline.id(), access.clone());
        self.settle();
        let (mut depends, mut was_here, mut stale) = (false, false, 0);
        let mut repeated = None;
        for (earlier, entries) in [Mode::Read, Mode::Write].into_iter().zip(&self.entries) {
            let seen = match mode.must_follow(earlier) {
                true => 0..entries.list.len(),
                false => entries.of(stream),
            };
            for (index, entry) in seen.clone().zip(&entries.list[seen]) {
                let overlaps = entry.overlaps(&range);
                if entry.stream == stream {
                    was_here |= overlaps;
                    if earlier == mode && entry.range == range {
                        repeated = Some(index);
                    }
                    continue;
                }
                depends |= overlaps;
                if entry.point.is_known_finished() {
                    stale += 1;
                } else if overlaps {
                    follow(&entry.point);
                }
            }
        }
        // A write leaves nothing to depend on twice, while a read leaves the write that it follows.
        let handover = depends && (mode == Mode::Write || !was_here);
        let [reads, writes] = &mut self.entries;
        let index = match repeated {
            Some(index) if !handover && stale < MAX_STALE => {
                self.latest
                    .iter_mut()
                    .filter(|latest| latest.stream != stream)
                    .for_each(|latest| *latest = Latest::default());
                index
            }
            // A producer that writes again has only its readers to replace.
            Some(0) if mode == Mode::Write && writes.list.len() == 1 && stale < MAX_STALE => {
                self.latest = Default::default();
                reads.subtract(0..reads.list.len(), &range);
                0
            }
            _ => self.push(
                Point {
                    timeline: Arc::clone(timeline),
                    number,
                },
                access,
                stale >= MAX_STALE,
            ),
        };
        self.latest[mode as usize] = Latest {
            stream,
            range,
            number,
            index,
        };
        handover
    }

    /// Adds an entry in place of those that it stands for, and gives its index.
    fn push(
        &mut self,
        point: Point,
        Access { range, mode, .. }: &Access<'_>,
        has_stale: bool,
    ) -> usize {
        self.latest = Default::default();
        let [reads, writes] = &mut self.entries;
        if *mode == Mode::Write {
            reads.subtract(0..reads.list.len(), range);
            writes.subtract(0..writes.list.len(), range);
        } else {
            reads.subtract(reads.of(point.timeline.id()), range);
        }
        for entries in &mut self.entries {
            if has_stale || entries.list.len() >= MAX_ENTRIES.max(2 * entries.irreducible) {
                entries.compact();
            }
        }
        self.entries[*mode as usize].insert(point, range.clone())
    }
}

impl Entry {
    fn overlaps(&self, range: &Range<usize>) -> bool {
        self.range.start < range.end && range.start < self.range.end
    }
}

impl Entries {
    /// Where those of one stream are.
    fn of(&self, stream: u64) -> Range<usize> {
        let start = self.list.partition_point(|entry| entry.stream < stream);
        let own = self.list[start..].iter();
        start..start + own.take_while(|entry| entry.stream == stream).count()
    }

    fn insert(&mut self, point: Point, range: Range<usize>) -> usize {
        let stream = point.timeline.id();
        let index = self.list.partition_point(|entry| entry.stream <= stream);
        self.list.insert(
            index,
            Entry {
                stream,
                point,
                range,
            },
        );
        index
    }

    /// Takes `range` out of the entries at `indices`.
    #[inline(always)]
    fn subtract(&mut self, indices: Range<usize>, range: &Range<usize>) {
        for index in indices.rev() {
            let entry = &mut self.list[index];
            if !entry.overlaps(range) {
                continue;
            }
            let (below, above) = (entry.range.start..range.start, range.end..entry.range.end);
            match (below.is_empty(), above.is_empty()) {
                (true, true) => drop(self.list.remove(index)),
                (false, true) => entry.range = below,
                (true, false) => entry.range = above,
                (false, false) => {
                    entry.range = below;
                    let point = entry.point.clone();
                    let rest = Entry {
                        point,
                        range: above,
                        ..*entry
                    };
                    self.list.insert(index + 1, rest);
                }
            }
        }
    }

    /// Forgets what has finished, then merges neighbours of each stream until there is room.
    #[cold]
    fn compact(&mut self) {
        self.list.retain(|entry| !entry.point.is_known_finished());
        self.list
            .sort_unstable_by_key(|entry| (entry.stream, entry.range.start));
        while self.list.len() > MAX_ENTRIES / 2 && self.merge_pairs() {}
        self.irreducible = self.list.len();
    }

    fn merge_pairs(&mut self) -> bool {
        let before = self.list.len();
        let mut just_merged = false;
        self.list.dedup_by(|next, kept| {
            just_merged = !just_merged && next.stream == kept.stream;
            if just_merged {
                kept.range.end = kept.range.end.max(next.range.end);
                kept.point.number = kept.point.number.max(next.point.number);
            }
            just_merged
        });
        self.list.len() < before
    }
}
