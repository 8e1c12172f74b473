//! Device memory: blocks are cut from the driver's segments by best fit, and merge when dropped.
//!
//! Nothing here calls a driver. The heap says which segment it lacks, and which it can spare.

use std::collections::VecDeque;
use std::sync::Arc;

use super::runs::{Run, Runs, Segment, Start, User};
use super::{CROWD_BYTES, CacheStats, Evicted, Found, Request, is_crowd};
use crate::driver::{MemoryKind, RawMemory};
use crate::order::{Block, Ledger, Origin};
use crate::types::Mode;

/// This many dropped blocks stay whole, for a loop that asks for the same sizes again.
const RECENT_BLOCKS: usize = 4;

/// How many runs a request looks at.
const SEARCH_DEPTH: usize = 128;

/// The heap grows past the most that was in use by a fifth, or by this if it is more.
const LEAST_SLACK: usize = 8 << 20;

pub(super) struct Heap {
    /// Oldest first. They have not merged yet, and their ledgers are still their own.
    recent: VecDeque<Arc<Block>>,
    runs: Runs,
    /// The bytes that stay unused after each block.
    gap: usize,
    total_memory: usize,
    stats: CacheStats,
    drops: u64,
    /// Since the heap was last emptied.
    most_in_use: usize,
    most_reserved: usize,
}

impl Heap {
    pub(super) fn new(total_memory: usize, gap: usize) -> Self {
        Self {
            recent: VecDeque::new(),
            runs: Runs::default(),
            gap,
            total_memory,
            stats: CacheStats {
                limit_bytes: total_memory,
                ..CacheStats::default()
            },
            drops: 0,
            most_in_use: 0,
            most_reserved: 0,
        }
    }

    pub(super) fn stats(&self) -> CacheStats {
        self.stats
    }

    pub(super) fn set_limit(&mut self, bytes: usize) {
        self.stats.limit_bytes = bytes;
    }

    #[inline]
    pub(super) fn take(&mut self, request: &Request<'_>) -> Found {
        let suits = |block: &Arc<Block>| {
            block.size == request.size
                && (!request.starts_segment || block.starts_segment())
                && block.ledger.reset_unless_busy(request.stream)
        };
        let index = self.recent.iter().rposition(suits);
        match index.and_then(|index| self.recent.remove(index)) {
            Some(block) => {
                self.stats.hits += 1;
                self.count_in_use(block.size);
                Found::Usable(block)
            }
            None => self.search(request),
        }
    }

    fn search(&mut self, request: &Request<'_>) -> Found {
        self.merge_recent();
        let len = request.size + self.gap;
        let mut fitting = (self.runs.at_least(len).take(SEARCH_DEPTH))
            .filter(|run| request.accepts(run) && self.may_split(run, len));
        let mut busy = Vec::new();
        let usable = fitting.find(|&run| {
            let is_busy = run.obstacles(len, request.stream).next().is_some();
            busy.extend(is_busy.then_some(run));
            !is_busy
        });
        drop(fitting);
        if let Some(start) = usable.map(Run::start) {
            return Found::Usable(self.reuse(start, request.size));
        }
        let alike = busy.iter().filter(|run| run.bytes.len() <= len + len / 8);
        if is_crowd(alike.clone().count(), request.size)
            && let Some(start) = alike
                .min_by_key(|run| run.dropped_at)
                .map(|run| run.start())
        {
            return Found::Busy(self.reuse(start, request.size));
        }
        match busy.iter().min_by_key(|run| run.dropped_at) {
            Some(run) => Found::Obstacles(run.obstacles(len, request.stream).cloned().collect()),
            None => Found::Nothing,
        }
    }

    /// A block keeps its whole segment from being freed, so a small one stays out of a vast one.
    fn may_split(&self, run: &Run, len: usize) -> bool {
        let (least, most) = (self.total_memory / 64, self.total_memory / 4);
        let pinnable = len.saturating_mul(16).clamp(least, most);
        !run.is_whole() || run.bytes.len() - len <= pinnable.min(self.stats.limit_bytes)
    }

    /// For when the device is full: any run that is long enough, even if it is busy.
    pub(super) fn take_any(&mut self, request: &Request<'_>) -> Option<Arc<Block>> {
        self.merge_recent();
        let fitting =
            (self.runs.at_least(request.size + self.gap)).find(|run| request.accepts(run));
        let start = fitting?.start();
        Some(self.reuse(start, request.size))
    }

    fn reuse(&mut self, start: Start, size: usize) -> Arc<Block> {
        self.stats.hits += 1;
        let run = self.runs.remove(start).expect("it was just found");
        self.cut(run, size)
    }

    /// Takes over the `bytes` at `address`, and gives a block of their first `size`.
    pub(super) fn add_segment(&mut self, address: u64, bytes: usize, size: usize) -> Arc<Block> {
        self.stats.misses += 1;
        self.stats.cached_bytes += bytes;
        self.most_reserved = self.most_reserved.max(self.reserved());
        let span = bytes + self.gap;
        let run = Run {
            segment: Segment { address, span },
            bytes: 0..span,
            users: Vec::new(),
            dropped_at: self.drops,
        };
        self.cut(run, size)
    }

    /// The block's ledger starts with the work that still uses those bytes.
    fn cut(&mut self, mut run: Run, size: usize) -> Arc<Block> {
        if let Some(rest) = run.split_off(size + self.gap) {
            self.runs.insert_apart(rest);
        }
        self.count_in_use(size);
        let offset = run.bytes.start;
        let memory = RawMemory {
            address: run.segment.address + offset as u64,
            host: None,
        };
        let in_block = |User { point, bytes }| (point, bytes.start - offset..bytes.end - offset);
        let ledger = Ledger::after(run.users.into_iter().map(in_block));
        let origin = Origin::Segment(run.segment);
        Block::with_ledger(memory, MemoryKind::Device, size, origin, ledger)
    }

    #[inline]
    fn count_in_use(&mut self, size: usize) {
        self.stats.cached_bytes -= size;
        self.stats.in_use_bytes += size;
        self.most_in_use = self.most_in_use.max(self.stats.in_use_bytes);
    }

    /// `block` has no lease.
    #[inline]
    pub(super) fn give_back(&mut self, block: Arc<Block>) {
        self.stats.in_use_bytes -= block.size;
        self.stats.cached_bytes += block.size;
        if self.recent.len() == RECENT_BLOCKS
            && let Some(oldest) = self.recent.pop_front()
        {
            self.merge(&oldest);
        }
        self.recent.push_back(block);
    }

    fn merge_recent(&mut self) {
        while let Some(block) = self.recent.pop_front() {
            self.merge(&block);
        }
    }

    fn merge(&mut self, block: &Block) {
        let Origin::Segment(segment) = block.origin else {
            return;
        };
        let offset = (block.memory.address - segment.address) as usize;
        self.drops += 1;
        let mut run = Run {
            segment,
            bytes: offset..offset + block.size + self.gap,
            users: Vec::new(),
            dropped_at: self.drops,
        };
        for point in block.ledger.pending(Mode::Write) {
            let bytes = offset..offset + block.size;
            run.add_user(User { point, bytes });
        }
        self.runs.insert(run);
    }

    fn reserved(&self) -> usize {
        self.stats.in_use_bytes + self.stats.cached_bytes
    }

    /// How many bytes should go before a segment of `bytes` comes, if any can.
    ///
    /// A heap that has been larger may be so again: what does not fit by then is fragmentation,
    /// and freeing more would only bring more calls. Memory that `is_contended` by other streams
    /// is in use too, and gets as much again.
    pub(super) fn surplus(&self, bytes: usize, is_contended: bool) -> Option<usize> {
        self.runs.stalest_segment()?;
        let peak = self.most_in_use.max(self.stats.in_use_bytes + bytes);
        let slack = match is_contended {
            true => peak + CROWD_BYTES,
            false => LEAST_SLACK.max(peak / 5),
        };
        let budget = self.most_reserved.max(peak + slack);
        (self.reserved() + bytes)
            .checked_sub(budget + 1)
            .map(|over| over + 1)
    }

    /// Takes out free segments, the stalest first, until they come to `bytes` or none is left.
    pub(super) fn evict(&mut self, bytes: usize) -> Vec<Evicted> {
        let (goal, mut evicted) = (self.stats.cached_bytes.saturating_sub(bytes), Vec::new());
        if bytes != 0 {
            self.merge_recent();
        }
        while self.stats.cached_bytes > goal
            && let Some(start) = self.runs.stalest_segment()
            && let Some(Run { segment, users, .. }) = self.runs.remove(start)
        {
            self.stats.cached_bytes -= segment.span - self.gap;
            evicted.push(Evicted {
                kind: MemoryKind::Device,
                memory: RawMemory {
                    address: segment.address,
                    host: None,
                },
                users: users.into_iter().map(|user| user.point).collect(),
            });
        }
        evicted
    }

    /// Takes out every free segment, and forgets how much was ever needed.
    pub(super) fn empty(&mut self) -> Vec<Evicted> {
        let evicted = self.evict(usize::MAX);
        (self.most_in_use, self.most_reserved) = (self.stats.in_use_bytes, self.reserved());
        evicted
    }
}

impl Request<'_> {
    fn accepts(&self, run: &Run) -> bool {
        !self.starts_segment || run.bytes.start == 0
    }
}
