//! The buffers that the allocator has made of one allocation, now and at earlier moments.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

/// The unused bytes between two buffers: as many as lie between two allocations at the least.
pub(super) const GAP: u64 = 64 << 10;

#[derive(Clone)]
struct Buffer {
    bytes: Range<u64>,
    /// The moments that see it.
    life: Range<u64>,
    generation: u64,
}

pub(super) struct Buffers {
    live: BTreeMap<u64, Buffer>,
    /// Those that an unfinished launch saw alive, in the order of their drops.
    dropped: VecDeque<Buffer>,
    /// Counts the buffers that there have been.
    generation: u64,
    /// No buffer has reached beyond this.
    frontier: u64,
}

impl Buffers {
    /// All of `allocation` is one buffer, until another is added at its start.
    pub(super) fn new(allocation: Range<u64>) -> Self {
        let (start, life) = (allocation.start, 0..u64::MAX);
        let whole = Buffer {
            bytes: allocation,
            life,
            generation: 0,
        };
        Self {
            live: BTreeMap::from([(start, whole)]),
            dropped: VecDeque::new(),
            generation: 0,
            frontier: start,
        }
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    pub(super) fn frontier(&self) -> u64 {
        self.frontier
    }

    /// That of the live buffer at `address`.
    pub(super) fn generation_at(&self, address: u64) -> Option<u64> {
        let (_, buffer) = self.live.range(..=address).next_back()?;
        (address < buffer.bytes.end).then_some(buffer.generation)
    }

    pub(super) fn add(&mut self, bytes: Range<u64>, now: u64) {
        self.generation += 1;
        self.frontier = self.frontier.max(bytes.end);
        let buffer = Buffer {
            bytes,
            life: now..u64::MAX,
            generation: self.generation,
        };
        self.live.insert(buffer.bytes.start, buffer);
    }

    /// `moments` are those that may still ask.
    pub(super) fn remove(&mut self, address: u64, now: u64, moments: &BTreeSet<u64>) {
        let is_unseen = |buffer: &Buffer| moments.range(buffer.life.clone()).next().is_none();
        while self.dropped.front().is_some_and(is_unseen) {
            self.dropped.pop_front();
        }
        if let Some(mut buffer) = self.live.remove(&address) {
            buffer.life.end = now;
            self.frontier = self.frontier.max(buffer.bytes.end);
            self.dropped
                .extend(Some(buffer).filter(|it| !is_unseen(it)));
        }
    }

    /// The buffer that an access at `address` meant at `moment`, unless it meant a dropped one.
    pub(super) fn meant_by(&self, address: u64, moment: u64) -> Option<Range<u64>> {
        let is_seen = |buffer: &&Buffer| buffer.life.contains(&moment);
        let mut below = self.live.range(..=address).rev().map(|(_, it)| it);
        let mut above = self.live.range(address..).map(|(_, it)| it);
        let neighbours = [below.find(is_seen), above.find(is_seen)];
        let distance = |bytes: &Range<u64>| {
            let past = address.saturating_add(1).saturating_sub(bytes.end);
            past.max(bytes.start.saturating_sub(address))
        };
        (neighbours.into_iter().flatten())
            .chain(self.dropped.iter().filter(is_seen))
            .map(|buffer| buffer.bytes.clone())
            .min_by_key(distance)
            .filter(|bytes| distance(bytes) <= GAP || address >= self.frontier)
    }
}
