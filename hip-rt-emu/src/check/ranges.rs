//! A set of addresses, built from many small ranges.

use std::ops::Range;

/// How many of the latest ranges a new one is tried against: one for each array of most kernels.
const RECENT: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct RangeSet {
    ranges: Vec<Range<u64>>,
    /// How many there were after the last merge. Merging when that doubles bounds the memory.
    merged: usize,
}

impl RangeSet {
    pub fn insert(&mut self, new: Range<u64>) {
        let mut recent = self.ranges.iter_mut().rev().take(RECENT);
        if let Some(range) = recent.find(|range| new.start <= range.end && range.start <= new.end) {
            *range = range.start.min(new.start)..range.end.max(new.end);
            return;
        }
        self.ranges.push(new);
        if self.ranges.len() > (2 * self.merged).max(1024) {
            self.merge();
        }
    }

    pub fn append(&mut self, other: &mut Self) {
        self.ranges.append(&mut other.ranges);
    }

    /// The ranges in order, neither overlapping nor touching.
    pub fn into_sorted(mut self) -> Vec<Range<u64>> {
        self.merge();
        self.ranges
    }

    fn merge(&mut self) {
        self.ranges.sort_unstable_by_key(|range| range.start);
        self.ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        self.merged = self.ranges.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_exactly_what_was_inserted() {
        let mut rng = fastrand::Rng::with_seed(5);
        let (mut set, mut model) = (RangeSet::default(), vec![false; 30_000]);
        for _ in 0..5000 {
            let start = rng.usize(..model.len() - 8);
            let end = start + rng.usize(1..8);
            set.insert(start as u64..end as u64);
            model[start..end].fill(true);
        }
        let ranges = set.into_sorted();
        assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
        let expected = (0..)
            .zip(model)
            .filter_map(|(address, present)| present.then_some(address));
        assert!(ranges.into_iter().flatten().eq(expected));
    }
}
