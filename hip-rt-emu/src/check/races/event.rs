//! One instruction's access to memory, and the tables that keep such accesses.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::history::Node;
use crate::simd::LANES;

/// A block's own count of its writes and barriers.
pub(super) type Time = u32;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Load,
    Store,
    AtomicLoad,
    AtomicStore,
    /// An atomic operation whose result is not used.
    Update,
    Fetch,
    /// A swap or a compare-and-swap whose result is used, as in taking a lock.
    Exchange,
}

impl Kind {
    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Load | Self::Store)
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::AtomicLoad)
    }

    /// Whether the wave learns what memory held.
    pub fn observes(self) -> bool {
        !matches!(self, Self::Store | Self::AtomicStore | Self::Update)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Event {
    /// The block's position in the order of execution.
    pub block: u32,
    pub wave: u8,
    pub kind: Kind,
    /// Bytes for each lane.
    pub size: u8,
    pub hints: Hints,
    pub code_address: u32,
    pub time: Time,
    /// Other blocks can see what the wave wrote before this time.
    pub settled: Time,
    /// The wave is ordered after what its whole block did before this time.
    pub inherited: Time,
    /// What it is ordered after through atomic operations in the same kind of memory.
    pub known: Node,
}

/// Signs that a plain store was an atomic or a volatile one in the source.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Hints(pub u8);

impl Hints {
    pub const VOLATILE: u8 = 1;
    /// It directly follows a fence.
    pub const FENCED: u8 = 2;
    /// Its wave may hold a lock.
    pub const LOCKED: u8 = 4;

    pub fn have(self, hint: u8) -> bool {
        self.0 & hint != 0
    }
}

/// The number of an [`Event`]. None has 0.
pub(super) type Id = u32;

/// How many events a table can number.
pub(super) const MOST_EVENTS: Id = 1 << 25;

/// An event's number, and which of its lanes touched an address.
///
/// The low bits hold the lane less the address in units of the access, so that lanes with
/// consecutive addresses have the same tag.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Tag(pub u32);

const LANE_BITS: u32 = LANES.ilog2();

impl Tag {
    #[inline(always)]
    pub fn new(id: Id, lane: usize, unit_index: u64) -> Self {
        let shift = (lane as u32).wrapping_sub(unit_index as u32) % LANES as u32;
        Self(id << LANE_BITS | shift)
    }

    #[inline(always)]
    pub fn id(self) -> Id {
        self.0 >> LANE_BITS
    }

    pub fn lane(self, unit_index: u64) -> usize {
        self.0.wrapping_add(unit_index as u32) as usize % LANES
    }
}

/// The events of global memory, which every thread adds to and reads without a lock.
#[derive(Default)]
pub(super) struct SharedEvents {
    /// Part `n` has the numbers whose highest bit is `n`.
    parts: [OnceLock<Box<[OnceLock<Event>]>>; MOST_EVENTS.ilog2() as usize],
    batches: AtomicU32,
}

impl SharedEvents {
    const BATCH: Id = 64;

    /// Numbers for one thread to use, higher than any before them.
    pub fn claim(&self) -> Option<Range<Id>> {
        let first = (self.batches.fetch_add(1, Relaxed) + 1) * Self::BATCH;
        (first < MOST_EVENTS).then_some(first..first + Self::BATCH)
    }

    pub fn set(&self, id: Id, event: Event) {
        let part = id.ilog2();
        let slots = self.parts[part as usize]
            .get_or_init(|| (0..1 << part).map(|_| OnceLock::new()).collect());
        slots[(id - (1 << part)) as usize].get_or_init(|| event);
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&Event> {
        let part = id.checked_ilog2()?;
        self.parts[part as usize].get()?[(id - (1 << part)) as usize].get()
    }
}

/// The events of a block's LDS since its last barrier.
#[derive(Default)]
pub(super) struct LocalEvents {
    /// How many came before.
    forgotten: Id,
    events: Vec<Event>,
}

impl LocalEvents {
    /// More than this many between two barriers are not compared with each other.
    const MOST: usize = 1 << 20;

    pub fn add(&mut self, event: Event) -> Id {
        self.events.push(event);
        self.forgotten + self.events.len() as Id
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&Event> {
        self.events.get(id.wrapping_sub(self.floor()) as usize)
    }

    /// The lowest number that is not forgotten.
    #[inline]
    pub fn floor(&self) -> Id {
        self.forgotten + 1
    }

    pub fn is_full(&self) -> bool {
        self.events.len() >= Self::MOST
    }

    /// Forgets every event, and says whether their numbers will be used again.
    pub fn forget(&mut self) -> bool {
        self.forgotten += self.events.len() as Id;
        self.events.clear();
        let exhausted = self.forgotten >= MOST_EVENTS;
        if exhausted {
            self.forgotten = 0;
        }
        exhausted
    }
}
