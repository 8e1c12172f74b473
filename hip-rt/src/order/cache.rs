//! Dropped blocks, sorted by size for reuse. Each keeps its ledger, so it may still be in use.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{Block, Timeline};
use crate::base::sync::SpinLock;
use crate::driver::{Checker, MemoryKind};

/// How many of a bin's newest blocks are looked at for one that no other stream is using.
const SEARCH_DEPTH: usize = 8;

/// Busy blocks of one size may pile up to either of these before one is reused regardless, which
/// makes its new owner wait for its old one. That bounds the ring of staging buffers too, at a size
/// that stays in a server's last-level cache.
const CROWD_BLOCKS: usize = 64;
const CROWD_BYTES: usize = 16 << 20;

/// What one of a device's caches holds. Sizes are those of whole blocks, which are rounded up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Bytes that buffers hold.
    pub in_use_bytes: usize,
    /// Bytes that were dropped, and are kept for reuse.
    pub cached_bytes: usize,
    /// The soft cap on `cached_bytes`.
    pub limit_bytes: usize,
    /// Allocations that reused a block.
    pub hits: u64,
    /// Allocations that called the driver.
    pub misses: u64,
}

pub(crate) struct Cache(SpinLock<State>);

struct State {
    /// Oldest first within a bin.
    bins: BTreeMap<(MemoryKind, usize), VecDeque<Arc<Block>>>,
    stats: CacheStats,
}

pub(crate) enum Found {
    /// No other stream is using it.
    Usable(Arc<Block>),
    /// There are too many like it to make yet another.
    Busy(Arc<Block>),
    /// The oldest block of its size, which was busy when last heard of.
    MaybeBusy(Arc<Block>),
    Nothing,
}

impl Cache {
    pub(crate) fn new(limit_bytes: usize) -> Self {
        let stats = CacheStats {
            limit_bytes,
            ..CacheStats::default()
        };
        Self(SpinLock::new(State {
            bins: BTreeMap::new(),
            stats,
        }))
    }

    pub(crate) fn stats(&self) -> CacheStats {
        self.0.lock().stats
    }

    pub(crate) fn set_limit(&self, bytes: usize) {
        self.0.lock().stats.limit_bytes = bytes;
    }

    /// Takes a block of `size` bytes or up to an eighth more, for use on `stream` or by the host.
    #[inline]
    pub(crate) fn take(
        &self,
        kind: MemoryKind,
        size: usize,
        stream: Option<&Arc<Timeline>>,
    ) -> Found {
        let State { bins, stats } = &mut *self.0.lock();
        let mut fitting = bins
            .range_mut((kind, size)..)
            .map_while(|(&key, bin)| (key <= (kind, size + size / 8)).then_some(bin));
        let Some(bin) = fitting.find(|bin| !bin.is_empty()) else {
            return Found::Nothing;
        };

        let mut newest = (0..bin.len()).rev().take(SEARCH_DEPTH);
        let free = newest.find(|&index| bin[index].ledger.reset_unless_busy(stream));
        let crowded = bin.len() >= CROWD_BLOCKS.min(CROWD_BYTES / size).max(2);
        let Some(block) = bin.remove(free.unwrap_or(0)) else {
            return Found::Nothing;
        };
        stats.cached_bytes -= block.size;
        stats.in_use_bytes += block.size;
        stats.hits += 1;
        match free {
            Some(_) => Found::Usable(block),
            None if crowded => Found::Busy(block),
            None => Found::MaybeBusy(block),
        }
    }

    /// Undoes a [`Found::MaybeBusy`].
    pub(crate) fn decline(&self, block: Arc<Block>) {
        let mut state = self.0.lock();
        state.stats.hits -= 1;
        state.shelve(&block).push_front(block);
    }

    pub(crate) fn count_new(&self, size: usize) {
        let stats = &mut self.0.lock().stats;
        stats.in_use_bytes += size;
        stats.misses += 1;
    }

    /// Ends a lease, and keeps the block if that was its last.
    #[inline]
    pub(crate) fn give_back(&self, block: Arc<Block>, checker: Option<&dyn Checker>) {
        let mut state = self.0.lock();
        if Arc::strong_count(&block) == 1 {
            if let Some(checker) = checker {
                checker.take_back(block.memory.address);
            }
            state.shelve(&block).push_back(block);
        } else {
            // Under the lock, so that of two leases that end together one finds itself the last.
            drop(block);
        }
    }

    /// Takes out blocks, largest first, until the rest are within `limit` or else the cache's own.
    pub(crate) fn evict(&self, limit: Option<usize>) -> Vec<Arc<Block>> {
        let State { bins, stats } = &mut *self.0.lock();
        let limit = limit.unwrap_or(stats.limit_bytes);
        let mut evicted = Vec::new();
        while stats.cached_bytes > limit
            && let Some(mut bin) = bins.last_entry()
        {
            match bin.get_mut().pop_front() {
                Some(block) => {
                    stats.cached_bytes -= block.size;
                    evicted.push(block);
                }
                None => drop(bin.remove()),
            }
        }
        evicted
    }
}

impl State {
    /// Counts a block as cached, and gives the bin to put it in.
    #[inline]
    fn shelve(&mut self, block: &Block) -> &mut VecDeque<Arc<Block>> {
        self.stats.in_use_bytes -= block.size;
        self.stats.cached_bytes += block.size;
        self.bins.entry((block.kind, block.size)).or_default()
    }
}
