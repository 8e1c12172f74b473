//! Finds races inside a kernel, by happens-before.
//!
//! Each part of memory remembers a few accesses ([`cells`]), and each new one is [judged](judge)
//! against them. Two are ordered if one wave made both, if a barrier lies between them ([`clock`]),
//! or if the later wave has seen an atomic write that followed the earlier access ([`history`]).
//! None of that depends on which happened to run first.

mod backlog;
mod cells;
mod clock;
mod event;
mod history;
mod inspection;
mod intent;
mod judge;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use cells::{PageCache, Pages};
pub(crate) use clock::{Attempt, BlockOrder};
pub(crate) use event::Kind;
use event::{Event, Id, SharedEvents};
use history::History;
pub(crate) use inspection::{Inspection, Refused};
use intent::Intent;

use crate::instruction::usage::Usage;
use crate::launch::Launch;

/// What all the threads of a dispatch know of its accesses to global memory.
#[derive(Default)]
pub(crate) struct Races {
    events: SharedEvents,
    pages: Pages,
    /// Locked after a page, if both are.
    history: Mutex<History>,
    fenced: AtomicBool,
}

impl Races {
    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A wait alone may be there for any reason, so blocks count as ordered only after a fence.
    fn has_seen_fence(&self) -> bool {
        self.fenced.load(Acquire)
    }
}

/// One thread's share of the search for races.
pub(crate) struct Watcher<'r> {
    detector: Detector<'r>,
    pages: PageCache,
}

struct Detector<'r> {
    launch: &'r Launch<'r>,
    shared: &'r Races,
    unused_ids: Range<Id>,
    /// Events with lower numbers came before a barrier of the whole grid.
    floor: Id,
    /// By code address, so that a loop which only reads adds no events.
    recent: [Id; 16],
    intents: FxHashMap<u32, Intent>,
}

impl Detector<'_> {
    #[inline]
    fn recall(&self, id: Id) -> Option<&Event> {
        self.shared.events.get(id).filter(|_| id >= self.floor)
    }
}

impl<'r> Watcher<'r> {
    pub fn new(launch: &'r Launch<'r>, shared: &'r Races) -> Self {
        Self {
            detector: Detector {
                launch,
                shared,
                unused_ids: 0..0,
                floor: 0,
                recent: [0; 16],
                intents: FxHashMap::default(),
            },
            pages: PageCache::default(),
        }
    }

    /// Takes note of the current wave's waits and fences.
    #[inline(always)]
    pub fn issue(&self, block: &mut BlockOrder, usage: &Usage) {
        block.issue(usage);
        let shared = self.detector.shared;
        if usage.fence && !shared.has_seen_fence() {
            shared.fenced.store(true, Release);
        }
    }

    pub fn pass_barrier(&self, block: &mut BlockOrder) {
        let clock = &mut block.clock;
        clock.time = clock.time.saturating_add(1);
        clock.barrier = clock.time;
        let shared = self.detector.shared;
        let pooled = (clock.has_acquired()).then(|| clock.pooled(&mut shared.history()));
        for wave in &mut clock.waves {
            wave.inherited = clock.barrier;
            wave.global.all = pooled.unwrap_or_default();
        }
        block.forget_lds();
    }

    /// Only for the one thread that runs all of the grid.
    pub fn pass_grid_barrier(&mut self) {
        self.detector.floor = self.detector.unused_ids.start;
    }
}
