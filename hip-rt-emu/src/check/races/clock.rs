//! Where each wave of a block stands in the order of accesses.

use super::backlog::Backlog;
use super::cells::Cells;
use super::event::{Event, Hints, Kind, LocalEvents, Time};
use super::history::{History, Knowledge, Node};
use crate::instruction::usage::{Counter, Marking, Usage};

/// What the detector keeps for one running block.
#[derive(Default)]
pub(crate) struct BlockOrder {
    pub(super) clock: Clock,
    pub(super) lds: Cells,
    pub(super) backlog: Backlog,
}

#[derive(Default)]
pub(super) struct Clock {
    pub block: u32,
    pub time: Time,
    /// Accesses before this time are before the last barrier.
    pub barrier: Time,
    /// The wave that is running.
    pub current: u8,
    pub waves: Vec<WaveClock>,
    /// Of LDS since the last barrier, like the events.
    pub history: History,
    pub events: LocalEvents,
}

#[derive(Default)]
pub(super) struct WaveClock {
    /// When it made the oldest write to global memory that it has not waited for.
    unsettled: Option<Time>,
    pub inherited: Time,
    hints: Hints,
    pub global: Knowledge,
    pub local: Knowledge,
}

impl BlockOrder {
    /// Becomes that of the block at `position`, about to start.
    pub fn start(&mut self, position: u64, waves: usize) {
        let clock = &mut self.clock;
        (clock.block, clock.time, clock.barrier) = (position as u32, 0, 0);
        clock.waves.clear();
        clock.waves.resize_with(waves, WaveClock::default);
        self.forget_lds();
    }

    pub fn switch_to(&mut self, wave: usize) {
        self.clock.current = wave as u8;
    }

    /// Takes note of the current wave's waits and fences.
    #[inline(always)]
    pub fn issue(&mut self, usage: &Usage) {
        let drains = usage.waits[Counter::Store as usize] == Some(0);
        if drains || usage.fence {
            let wave = self.clock.wave();
            if usage.fence || wave.unsettled.take().is_some() {
                wave.hints.0 |= Hints::FENCED;
            }
        }
    }

    pub(super) fn forget_lds(&mut self) {
        let clock = &mut self.clock;
        if clock.events.forget() {
            self.lds = Cells::default();
        }
        self.backlog.clear();
        if clock.history.clear() {
            (clock.waves.iter_mut()).for_each(|wave| wave.local = Knowledge::default());
        }
    }
}

impl Clock {
    #[inline(always)]
    pub fn wave(&mut self) -> &mut WaveClock {
        &mut self.waves[usize::from(self.current)]
    }

    /// Describes an access that the current wave is about to make.
    #[inline]
    pub fn event(&mut self, attempt: &Attempt, in_lds: bool) -> Event {
        let (block, current, time) = (self.block, self.current, self.time);
        let wave = self.wave();
        let volatile = u8::from(attempt.marking == Marking::Volatile) * Hints::VOLATILE;
        Event {
            block,
            wave: current,
            kind: match (attempt.kind, attempt.marking) {
                (Kind::Load, Marking::Coherent) if !in_lds => Kind::AtomicLoad,
                (Kind::Store, Marking::Coherent) if !in_lds => Kind::AtomicStore,
                (kind, _) => kind,
            },
            size: attempt.size as u8,
            hints: Hints(wave.hints.0 | volatile),
            code_address: attempt.code_address as u32,
            time,
            settled: wave.unsettled.unwrap_or(time + 1),
            inherited: wave.inherited,
            known: if in_lds {
                wave.local.all
            } else {
                wave.global.all
            },
        }
    }

    /// The wave has made that access, and `changed` says whether others could tell.
    #[inline]
    pub fn pass(&mut self, event: &Event, in_lds: bool, changed: bool) {
        self.time += Time::from(changed);
        let wave = self.wave();
        wave.hints.0 &= !Hints::FENCED;
        if event.kind == Kind::Exchange {
            wave.hints.0 |= Hints::LOCKED;
        }
        if !in_lds && !event.kind.observes() {
            wave.unsettled.get_or_insert(event.time);
        }
    }

    /// Whether any wave is ordered after another block.
    pub fn has_acquired(&self) -> bool {
        self.waves.iter().any(|wave| wave.global.all != Node::NONE)
    }

    /// What any of the waves is ordered after through global memory.
    pub fn pooled(&self, global: &mut History) -> Node {
        let each = self.waves.iter().map(|wave| wave.global.all);
        each.fold(Node::NONE, |all, node| global.union(node, all))
    }
}

/// An instruction that is about to access memory.
pub(crate) struct Attempt {
    pub code_address: u64,
    /// Never [`Kind::AtomicLoad`] or [`Kind::AtomicStore`], which the marking decides.
    pub kind: Kind,
    pub marking: Marking,
    /// Bytes for each lane.
    pub size: usize,
}
