//! The rules: whether an access races with those that a cell remembers.

use super::Detector;
use super::cells::Cell;
use super::clock::Clock;
use super::event::{Event, Hints, Id, Kind, Tag};
use super::history::{History, Node};
use super::intent::Intent;
use crate::gpu::Family;

/// What an access that is no race does to a cell.
#[derive(Clone, Copy, Default)]
pub(super) struct Verdict {
    /// Where its tag goes. The first place empties the others.
    pub place: Option<u8>,
    /// Whether it is no race only if it stores what the bytes already hold.
    pub if_same: bool,
    /// Whether it sees atomic writes, and so is ordered after what they released.
    pub acquires: bool,
}

/// One instruction's access, with all that is needed to judge it.
pub(super) struct Judge<'a, 'r> {
    pub detector: &'a mut Detector<'r>,
    pub clock: &'a mut Clock,
    pub event: Event,
    /// Its number, once a cell has needed one.
    pub id: Option<Id>,
    pub in_lds: bool,
    /// Whether the memory is the device library's, which shares it in ways of its own.
    pub exempt: bool,
}

/// The place in a cell of the access that is raced with.
type Judged = Result<Verdict, usize>;

impl Judge<'_, '_> {
    #[inline(always)]
    pub fn recall(&self, id: Id) -> Option<&Event> {
        if self.in_lds {
            self.clock.events.get(id)
        } else {
            self.detector.recall(id)
        }
    }

    /// `differs` says that a store is known to change the bytes.
    #[inline(always)]
    pub fn judge(&mut self, cell: &Cell, differs: bool) -> Judged {
        match self.place_if_private(cell) {
            Some(place) => Ok(Verdict {
                place: Some(place),
                ..Verdict::default()
            }),
            None => self.judge_shared(cell, differs),
        }
    }

    /// The common case: plain accesses only, each plainly before this one.
    #[inline(always)]
    fn place_if_private(&self, cell: &Cell) -> Option<u8> {
        let event = &self.event;
        let private = |other: &Event| {
            self.plainly_follows(other)
                && !other.kind.is_atomic()
                && (other.kind == Kind::Load || other.time != event.time)
        };
        let mut others = cell.iter().filter_map(|&tag| self.recall(Tag(tag).id()));
        let place = match event.kind {
            Kind::Store => 0,
            Kind::Load => 1,
            _ => return None,
        };
        others.all(private).then_some(place)
    }

    #[inline(never)]
    fn judge_shared(&mut self, cell: &Cell, differs: bool) -> Judged {
        let earlier = cell.map(|tag| self.recall(Tag(tag).id()).copied());
        if self.event.kind == Kind::Store {
            self.store(&earlier, differs)
        } else {
            self.shared(&earlier)
        }
    }

    fn store(&mut self, earlier: &[Option<Event>; 4], differs: bool) -> Judged {
        for (place, other) in present(earlier) {
            // Time moves on after each store, so an equal event is another lane of this one.
            let sibling = *other == self.event;
            if other.kind == Kind::Store && (sibling || !self.plainly_follows(other)) {
                if !differs {
                    // Whatever was checked against that store sees the same value either way.
                    return Ok(Verdict {
                        place: self.place(earlier).filter(|_| !sibling),
                        if_same: true,
                        acquires: false,
                    });
                } else if sibling && !self.exempt {
                    return Err(place);
                }
            }
        }
        for (place, other) in present(earlier) {
            if !self.plainly_follows(other) && !self.may_overlap(other) && !self.follows(other) {
                return Err(place);
            }
        }
        Ok(Verdict {
            place: Some(0),
            ..Verdict::default()
        })
    }

    /// Loads and atomic operations, of which many may touch the same bytes.
    fn shared(&mut self, earlier: &[Option<Event>; 4]) -> Judged {
        let (event, mut acquires) = (self.event, false);
        for (place, other) in present(earlier) {
            if !(event.kind.writes() || other.kind.writes()) {
                continue;
            } else if self.plainly_follows(other) {
                acquires |= other.kind.is_atomic() && self.is_atomic(&event);
            } else if self.may_overlap(other) {
                let synchronises = event.kind.observes() && self.is_atomic(&event);
                acquires |= synchronises;
                if synchronises && other.kind == Kind::Store {
                    self.acquire(|history| history.release(other));
                }
            } else if !self.follows(other) && !self.sees_equal_store(earlier, other) {
                return Err(place);
            }
        }
        Ok(Verdict {
            place: self.place(earlier),
            if_same: false,
            acquires: acquires && event.kind.observes(),
        })
    }

    /// Several stores in one cell all wrote the same, so a load need follow only one of them.
    fn sees_equal_store(&mut self, earlier: &[Option<Event>; 4], other: &Event) -> bool {
        let stores = || present(earlier).filter(|(_, event)| event.kind == Kind::Store);
        // With this many, its own may have been pushed out.
        let crowded = stores().count() > 2;
        other.kind == Kind::Store
            && !self.event.kind.writes()
            && (crowded
                || stores().any(|(_, store)| self.plainly_follows(store) || self.follows(store)))
    }

    /// Where to remember the access, so that the cell keeps the most varied company.
    fn place(&self, earlier: &[Option<Event>; 4]) -> Option<u8> {
        let event = &self.event;
        let class = |event: &Event| (event.kind.is_atomic(), event.kind.writes());
        let mut empty = None;
        for place in (1..4).rev() {
            match &earlier[usize::from(place)] {
                Some(other) if class(other) == class(event) && self.plainly_follows(other) => {
                    return Some(place);
                }
                Some(_) => {}
                None => empty = Some(place),
            }
        }
        let [_, Some(a), Some(b), Some(c)] = earlier else {
            return empty;
        };
        // Stores of the same value are never given up, since a load may follow any of them.
        if event.kind == Kind::Store {
            let mut places = (1..).zip([a, b, c]);
            return places.find(|(_, it)| it.kind != Kind::Store).map(|it| it.0);
        }
        let likeness = |a: &Event, b: &Event| {
            let alike = class(a) == class(b) && a.kind != Kind::Store;
            u8::from(alike) * (1 + u8::from(a.block == b.block))
        };
        let own = [a, b, c].map(|other| likeness(event, other)).into_iter();
        let pairs = [(a, b, 2), (a, c, 3), (b, c, 3)].map(|(a, b, place)| (likeness(a, b), place));
        let (most, place) = pairs.into_iter().max()?;
        (Some(most) > own.max()).then_some(place)
    }

    /// Whether the wave itself, or a barrier, orders the access after `other`.
    #[inline]
    fn plainly_follows(&self, other: &Event) -> bool {
        other.block == self.event.block
            && (other.wave == self.event.wave || other.time < self.clock.barrier)
    }

    /// Whether atomic operations order it after `other`.
    fn follows(&mut self, other: &Event) -> bool {
        let (block, shared) = (self.event.block, self.detector.shared);
        let Clock {
            waves,
            current,
            history,
            ..
        } = &mut *self.clock;
        let wave = &mut waves[usize::from(*current)];
        let nearby = other.block == block;
        nearby && wave.local.all != Node::NONE && wave.local.covers(history, block, other)
            || wave.global.all != Node::NONE
                && (nearby || other.kind.is_atomic() || shared.has_seen_fence())
                && wave.global.covers(&shared.history(), block, other)
    }

    /// Whether the access and `other` are allowed in either order.
    fn may_overlap(&mut self, other: &Event) -> bool {
        let event = self.event;
        self.exempt
            || self.is_atomic(&event) && self.is_atomic(other)
            || self.may_be_atomic(&event, other)
            || self.may_be_atomic(other, &event)
    }

    fn is_atomic(&mut self, event: &Event) -> bool {
        event.kind.is_atomic() || event.kind == Kind::Load && self.intent(event).polls
    }

    /// Whether `plain` looks like one half of a way to synchronise, of which `partner` is the other.
    fn may_be_atomic(&mut self, plain: &Event, partner: &Event) -> bool {
        let [volatile, fenced, locked] =
            [Hints::VOLATILE, Hints::FENCED, Hints::LOCKED].map(|hint| plain.hints.have(hint));
        let marks_stores = matches!(
            self.detector.launch.family(),
            Family::Cdna3 | Family::Cdna4 | Family::Rdna4
        );
        let unmarked = self.in_lds || volatile || !marks_stores;
        match (plain.kind, partner.kind) {
            (Kind::Load, Kind::Exchange) if self.intent(plain).calls => true,
            (Kind::Load, _) => self.is_atomic(partner) && self.intent(plain).guesses,
            (Kind::Store, Kind::Load) => self.is_atomic(partner),
            (Kind::Store, Kind::AtomicLoad) => {
                unmarked && (fenced || !volatile) || self.intent(partner).polls
            }
            (Kind::Store, Kind::Fetch) => unmarked && fenced,
            (Kind::Store, Kind::Exchange) => unmarked && fenced || locked,
            _ => false,
        }
    }

    fn intent(&mut self, event: &Event) -> Intent {
        let Detector {
            launch, intents, ..
        } = &mut *self.detector;
        *(intents.entry(event.code_address))
            .or_insert_with(|| Intent::of(launch.blocks, event.code_address.into()))
    }

    /// Orders the wave after the releases that `find` gives.
    pub fn acquire(&mut self, find: impl FnOnce(&mut History) -> Node) {
        let (clock, shared) = (&mut *self.clock, self.detector.shared);
        let current = usize::from(clock.current);
        if !self.in_lds {
            let history = &mut *shared.history();
            let node = find(history);
            return clock.waves[current].global.acquire(history, node);
        }
        let node = find(&mut clock.history);
        clock.waves[current].local.acquire(&mut clock.history, node);
        // Towards other blocks, the wave now stands for all of its own.
        clock.waves[current].inherited = clock.time;
        if clock.has_acquired() {
            clock.waves[current].global.all = clock.pooled(&mut shared.history());
        }
    }
}

fn present(events: &[Option<Event>; 4]) -> impl Iterator<Item = (usize, &Event)> {
    let places = events.iter().enumerate();
    places.filter_map(|(place, event)| Some((place, event.as_ref()?)))
}
