//! Pinned and managed memory: dropped blocks, sorted by size. They are never split, since the host
//! borrows a whole block and advice goes by pages. Each keeps its ledger, so it may still be in use.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{CacheStats, Evicted, Found, Request, is_crowd};
use crate::driver::{MemoryKind, RawMemory};
use crate::order::{Block, Origin};
use crate::types::Mode;

/// How many of a bin's newest blocks are looked at for one that no other stream is using.
const SEARCH_DEPTH: usize = 8;

/// Oldest first, each with the number of its drop.
type Bin = VecDeque<(u64, Arc<Block>)>;

pub(super) struct Bins {
    bins: BTreeMap<(MemoryKind, usize), Bin>,
    drops: u64,
    stats: CacheStats,
}

impl Bins {
    pub(super) fn new(limit_bytes: usize) -> Self {
        Self {
            bins: BTreeMap::new(),
            drops: 0,
            stats: CacheStats {
                limit_bytes,
                ..CacheStats::default()
            },
        }
    }

    pub(super) fn stats(&self) -> CacheStats {
        self.stats
    }

    /// Takes a block of the size, or up to an eighth more.
    #[inline]
    pub(super) fn take(&mut self, request: &Request<'_>) -> Found {
        let Request { kind, size, .. } = *request;
        let mut fitting = (self.bins.range_mut((kind, size)..))
            .map_while(|(&key, bin)| (key <= (kind, size + size / 8)).then_some(bin));
        let Some(bin) = fitting.find(|bin| !bin.is_empty()) else {
            return Found::Nothing;
        };

        let mut newest = (0..bin.len()).rev().take(SEARCH_DEPTH).chain([0]);
        let free = newest.find(|&index| bin[index].1.ledger.reset_unless_busy(request.stream));
        if free.is_none() && !is_crowd(bin.len(), size) {
            return Found::Obstacles(bin[0].1.ledger.pending(Mode::Write));
        }
        let Some((_, block)) = bin.remove(free.unwrap_or(0)) else {
            return Found::Nothing;
        };
        self.stats.cached_bytes -= block.size;
        self.stats.in_use_bytes += block.size;
        self.stats.hits += 1;
        match free {
            Some(_) => Found::Usable(block),
            None => Found::Busy(block),
        }
    }

    pub(super) fn add(&mut self, memory: RawMemory, kind: MemoryKind, size: usize) -> Arc<Block> {
        self.stats.in_use_bytes += size;
        self.stats.misses += 1;
        Block::new(memory, kind, size, Origin::Bins)
    }

    /// `block` has no lease.
    #[inline]
    pub(super) fn give_back(&mut self, block: Arc<Block>) {
        self.stats.in_use_bytes -= block.size;
        self.stats.cached_bytes += block.size;
        self.drops += 1;
        let bin = self.bins.entry((block.kind, block.size)).or_default();
        bin.push_back((self.drops, block));
    }

    /// Takes out blocks, the stalest first, until they come to `bytes` or none is left.
    pub(super) fn evict(&mut self, bytes: usize) -> Vec<Evicted> {
        let (goal, mut evicted) = (self.stats.cached_bytes.saturating_sub(bytes), Vec::new());
        while self.stats.cached_bytes > goal {
            self.bins.retain(|_, bin| !bin.is_empty());
            let stalest = self.bins.values_mut().min_by_key(|bin| bin[0].0);
            let Some((_, block)) = stalest.and_then(VecDeque::pop_front) else {
                break;
            };
            self.stats.cached_bytes -= block.size;
            evicted.push(Evicted {
                kind: block.kind,
                memory: block.memory,
                users: block.ledger.pending(Mode::Write),
            });
        }
        evicted
    }
}
