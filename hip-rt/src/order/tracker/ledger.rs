//! Who is using one allocation: streams, through its history, and the host, through guards.

#![allow(unsafe_code)]

use std::array;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::gate::{Biased, BiasedGuard, GateId, Window};
use super::history::History;
use super::waits::Waits;
use super::{Point, Timeline};
use crate::types::{Error, Mode, Result};

/// How many uses after a handover get an event of their own, in case the memory moves on again.
const EAGER_USES: u8 = 8;

/// Up to this many accesses are entered without allocating.
const FEW_ACCESSES: usize = 16;

/// A non-empty byte range that a submission touches.
#[derive(Clone, Debug)]
pub(crate) struct Access<'a> {
    pub ledger: &'a Ledger,
    pub range: Range<usize>,
    pub mode: Mode,
}

impl Access<'_> {
    /// Fails if a host guard conflicts with it just now.
    pub(crate) fn check_host(&self) -> Result<()> {
        self.ledger.0.lock().check_host(self)
    }
}

/// Whether Rust's borrows stand behind a submission's accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Borrows {
    /// They do, so a host guard that seems to conflict was forgotten rather than dropped.
    Held,
    /// They do not, as with raw pointers, so a conflicting host guard is an error.
    Absent,
}

/// It is biased to a stream only while the host has no guard.
#[derive(Debug)]
pub(crate) struct Ledger(Biased<State>);

#[derive(Debug, Default)]
struct State {
    history: History,
    host: HostGuards,
    eager_uses: u8,
}

#[derive(Debug, Default)]
struct HostGuards {
    readers: usize,
    writer: bool,
}

impl HostGuards {
    fn conflict_with(&self, mode: Mode) -> bool {
        self.writer || (mode == Mode::Write && self.readers > 0)
    }

    fn forget_conflicts_with(&mut self, mode: Mode) {
        self.writer = false;
        if mode == Mode::Write {
            self.readers = 0;
        }
    }
}

impl Ledger {
    pub(crate) fn new() -> Self {
        Self(Biased::new(State::default()))
    }

    /// A ledger for memory whose earlier owners' work may still use these ranges.
    pub(crate) fn after(users: impl Iterator<Item = (Point, Range<usize>)>) -> Self {
        let mut state = State::default();
        users.for_each(|(point, range)| state.history.inherit(point, range));
        Self(Biased::new(state))
    }

    /// The unfinished points that an access to the whole allocation must follow.
    pub(crate) fn pending(&self, mode: Mode) -> Vec<Point> {
        self.0.lock().pending(mode)
    }

    /// Readies the allocation for a new owner, unless a stream other than `own` may be using it.
    pub(crate) fn reset_unless_busy(&self, own: Option<&Arc<Timeline>>) -> bool {
        let mut state = self.0.lock();
        state.host = HostGuards::default();
        let mut in_flight = false;
        for point in state.history.conflicts(Mode::Write) {
            if !point.is_known_finished() {
                if !own.is_some_and(|own| Arc::ptr_eq(own, point.timeline())) {
                    return false;
                }
                in_flight = true;
            }
        }
        if !in_flight {
            state.history.clear();
            state.eager_uses = 0;
        }
        true
    }

    /// Lends the whole allocation to the host, once the work that conflicts has finished.
    ///
    /// The caller holds the matching Rust borrow, and calls [`Ledger::end_host_access`] after
    /// success.
    pub(crate) fn begin_host_access(&self, mode: Mode) -> Result<()> {
        let pending = {
            let mut state = self.0.lock();
            state.bias = None;
            state.host.forget_conflicts_with(mode);
            match mode {
                Mode::Read => state.host.readers += 1,
                Mode::Write => state.host.writer = true,
            }
            state.pending(mode)
        };
        pending
            .iter()
            .try_for_each(Point::wait)
            .inspect_err(|_| self.end_host_access(mode))
    }

    pub(crate) fn end_host_access(&self, mode: Mode) {
        let host = &mut self.0.lock().host;
        match mode {
            Mode::Read => host.readers = host.readers.saturating_sub(1),
            Mode::Write => host.writer = false,
        }
    }

    #[inline]
    pub(super) fn lock_order(&self) -> usize {
        ptr::from_ref(self).addr()
    }
}

impl State {
    #[inline]
    fn check_host(&self, access: &Access<'_>) -> Result<()> {
        if self.host.conflict_with(access.mode) {
            return Err(Error::HostAccess {});
        }
        Ok(())
    }

    fn pending(&mut self, mode: Mode) -> Vec<Point> {
        self.history
            .conflicts(mode)
            .filter(|point| !point.is_known_finished())
            .cloned()
            .collect()
    }
}

/// Enters a submission that only repeats its stream's latest accesses, and so follows nothing new.
/// For any other, it changes nothing and returns `false`.
#[inline(always)]
pub(super) fn repeat<'a>(
    window: &mut Window,
    stream: u64,
    number: u64,
    accesses: impl Iterator<Item = Access<'a>> + Clone,
) -> bool {
    let is_repeat = |state: &State, access: &Access<'_>| state.history.is_repeat(stream, access);
    let repeat = |state: &mut State, access: &Access<'_>| state.history.repeat(number, access.mode);
    // SAFETY: a submission's accesses come from slices, which are the same for every clone.
    unsafe { window.change_all(accesses.map(with_lock), is_repeat, repeat) }
}

#[inline(always)]
fn with_lock(access: Access<'_>) -> (&Biased<State>, Access<'_>) {
    (&access.ledger.0, access)
}

/// Enters one submission in the ledgers of all its accesses, as a single step.
pub(super) struct Entrant<'a> {
    pub timeline: &'a Arc<Timeline>,
    pub gate: GateId,
    pub number: u64,
    pub borrows: Borrows,
    /// Gains the points of other streams that the submission must follow.
    pub waits: &'a mut Waits,
    pub findings: Findings,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Findings {
    /// Set if memory comes from another stream with this submission.
    pub handover: bool,
    /// Set if its memory has lately crossed streams.
    pub eager: bool,
}

impl Entrant<'_> {
    /// Takes no lock. Unless this stream entered each ledger last, it changes nothing and returns
    /// `false`.
    #[inline]
    pub(super) fn enter_unlocked<'a>(
        &mut self,
        window: &mut Window,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
    ) -> bool {
        let write = |state: &mut State, access: &Access<'_>| self.write(state, access);
        // SAFETY: a submission's accesses come from slices, which are the same for every clone.
        unsafe { window.change_all(accesses.map(with_lock), |_, _| true, write) }
    }

    /// Takes every lock before changing any ledger, and changes nothing if it fails.
    #[inline]
    pub(super) fn enter<'a>(
        &mut self,
        mut accesses: impl Iterator<Item = Access<'a>> + Clone,
    ) -> Result<()> {
        let are_few = matches!(accesses.size_hint(), (_, Some(..=FEW_ACCESSES)));
        if are_few && self.try_enter(accesses.clone(), &|_| false).is_some() {
            return Ok(());
        }
        self.sort_and_enter(&mut accesses)
    }

    /// Locks on the way down and writes on the way back. It waits for no lock, so any order will do.
    ///
    /// Gives up at a ledger that another thread has locked or the host has borrowed. Otherwise it
    /// returns whether it left any access to a caller, whose ledger `is_held`.
    fn try_enter<'a>(
        &mut self,
        mut rest: impl Iterator<Item = Access<'a>> + Clone,
        is_held: &dyn Fn(&Ledger) -> bool,
    ) -> Option<bool> {
        let Some(access) = rest.next() else {
            return Some(false);
        };
        let Some(mut state) = access.ledger.0.try_lock() else {
            is_held(access.ledger).then(|| self.try_enter(rest, is_held))??;
            return Some(true);
        };
        if state.host.conflict_with(Mode::Write) {
            return None;
        }
        let is_own = |ledger: &Ledger| ptr::eq(ledger, access.ledger);
        let any_left = self.try_enter(rest.clone(), &|other| is_own(other) || is_held(other))?;
        state.bias = Some(self.gate);
        self.write(&mut state, &access);
        if any_left {
            rest.filter(|other| is_own(other.ledger))
                .for_each(|other| self.write(&mut state, &other));
        }
        Some(any_left)
    }

    #[cold]
    fn sort_and_enter(&mut self, accesses: &mut dyn Iterator<Item = Access<'_>>) -> Result<()> {
        if !matches!(accesses.size_hint(), (_, Some(..=FEW_ACCESSES))) {
            let mut list: Vec<_> = accesses.collect();
            let mut guards: Vec<_> = list.iter().map(|_| None).collect();
            return self.enter_all(&mut list, &mut guards);
        }
        let Some(first) = accesses.next() else {
            return Ok(());
        };
        let (mut list, mut len): ([_; FEW_ACCESSES], _) = (array::from_fn(|_| first.clone()), 1);
        for access in accesses {
            list[len] = access;
            len += 1;
        }
        self.enter_all(&mut list[..len], &mut [const { None }; FEW_ACCESSES])
    }

    /// `guards` has room for one for each access.
    fn enter_all<'a>(
        &mut self,
        accesses: &mut [Access<'a>],
        guards: &mut [Option<BiasedGuard<'a, State>>],
    ) -> Result<()> {
        accesses.sort_unstable_by_key(|access| access.ledger.lock_order());
        let by_ledger = || accesses.chunk_by(|a, b| ptr::eq(a.ledger, b.ledger));
        for (own, guard) in by_ledger().zip(&mut *guards) {
            self.check(guard.insert(own[0].ledger.0.lock()), own)?;
        }
        for (own, mut state) in by_ledger().zip(guards.iter_mut().map_while(Option::take)) {
            state.bias = (!state.host.conflict_with(Mode::Write)).then_some(self.gate);
            for access in own {
                state.host.forget_conflicts_with(access.mode);
                self.write(&mut state, access);
            }
        }
        Ok(())
    }

    fn check(&self, state: &State, own: &[Access<'_>]) -> Result<()> {
        match self.borrows {
            Borrows::Held => Ok(()),
            Borrows::Absent => own.iter().try_for_each(|access| state.check_host(access)),
        }
    }

    #[inline(always)]
    fn write(&mut self, state: &mut State, access: &Access<'_>) {
        if state.history.is_repeat(self.timeline.id(), access) {
            state.history.repeat(self.number, access.mode);
        } else {
            self.write_change(state, access);
        }
    }

    #[inline(never)]
    fn write_change(&mut self, state: &mut State, access: &Access<'_>) {
        let follow = |point: &Point| self.waits.add(point, Some(access));
        if (state.history).enter(self.timeline, self.number, access, follow) {
            self.findings.handover = true;
            state.eager_uses = EAGER_USES;
        } else if state.eager_uses > 0 {
            state.eager_uses -= 1;
            self.findings.eager = true;
        }
        if state.eager_uses > 0 {
            // A repeat would not be counted.
            state.history.forget_latest();
        }
    }
}
