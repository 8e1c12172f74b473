//! Takes one instruction's lanes through the cells that they touch.

use std::ops::Range;
use std::sync::PoisonError;

use super::Watcher;
use super::backlog::Deferred;
use super::cells::{Cell, Cells, PAGE, PageCache};
use super::clock::{Attempt, BlockOrder, Clock};
use super::event::{Event, Id, Kind, Tag, Time};
use super::judge::{Judge, Verdict};
use crate::check::report;
use crate::decode::SliceSet;
use crate::memory::Region;
use crate::simd::{Row, Run, first_run, runs};
use crate::{Access, FaultKind, Rival};

/// A fault, and its lane.
pub(crate) type Refused = (Box<FaultKind>, usize);

pub(crate) struct Inspection<'a, 'r> {
    visitor: Visitor<'a, 'r>,
    pages: &'a mut PageCache,
    lds: &'a mut Cells,
    changed: bool,
}

struct Visitor<'a, 'r> {
    judge: Judge<'a, 'r>,
    /// Events with lower numbers are forgotten.
    floor: Id,
    /// The latest verdicts, by a cell's events. Neighbouring cells mostly have the same.
    verdicts: [(u128, Verdict); 2],
}

const NO_VERDICT: (u128, Verdict) = (
    u128::MAX,
    Verdict {
        place: None,
        if_same: false,
        acquires: false,
    },
);

/// Bytes whose lanes one tag can name.
#[derive(Clone, Copy)]
struct Piece {
    address: u64,
    len: usize,
    /// The lane of the first byte, and where that lane's access starts.
    lane: usize,
    lane_address: u64,
}

impl<'r> Watcher<'r> {
    /// Starts on an access to global memory by the current wave of `block`.
    #[inline(always)]
    pub fn inspect_global<'a>(
        &'a mut self,
        block: &'a mut BlockOrder,
        attempt: &Attempt,
    ) -> Inspection<'a, 'r> {
        let event = block.clock.event(attempt, false);
        self.inspect(block, event, false)
    }

    /// Judges an access that the current wave of `block` is about to make to `lds`. A store brings
    /// its `data`, lane after lane, and may be made here already.
    #[inline(always)]
    pub fn inspect_lds(
        &mut self,
        block: &mut BlockOrder,
        attempt: &Attempt,
        (lanes, offsets): (u64, &Row),
        lds: &mut [u8],
        data: &[u8],
    ) -> Result<(), Refused> {
        if block.clock.events.is_full() {
            block.forget_lds();
        }
        let event = block.clock.event(attempt, true);
        let distinct = || first_run(lanes, offsets, attempt.size).lanes() == lanes;
        if block.backlog.admits(&event, distinct) {
            block.backlog.accesses.push(Deferred {
                event,
                lanes,
                offsets: *offsets,
            });
        } else {
            let mut accesses = std::mem::take(&mut block.backlog.accesses);
            for it in &accesses {
                (self.inspect(block, it.event, true)).lds(it.lanes, &it.offsets, lds, &[])?;
            }
            accesses.clear();
            block.backlog.accesses = accesses;
            (self.inspect(block, event, true)).lds(lanes, offsets, lds, data)?;
        }
        pass(&mut block.clock, &event, true, event.kind.writes())
    }

    #[inline(always)]
    fn inspect<'a>(
        &'a mut self,
        block: &'a mut BlockOrder,
        event: Event,
        in_lds: bool,
    ) -> Inspection<'a, 'r> {
        let floor = if in_lds {
            block.clock.events.floor()
        } else {
            self.detector.floor
        };
        Inspection {
            visitor: Visitor {
                floor,
                verdicts: [NO_VERDICT; 2],
                judge: Judge {
                    event,
                    detector: &mut self.detector,
                    clock: &mut block.clock,
                    id: None,
                    in_lds,
                    exempt: false,
                },
            },
            pages: &mut self.pages,
            lds: &mut block.lds,
            changed: event.kind == Kind::Store || event.kind == Kind::AtomicStore,
        }
    }
}

impl Inspection<'_, '_> {
    #[inline(never)]
    fn lds(
        &mut self,
        lanes: u64,
        offsets: &Row,
        lds: &mut [u8],
        data: &[u8],
    ) -> Result<(), Refused> {
        let (event, mut last) = (self.visitor.judge.event, (0, 0));
        let size = usize::from(event.size);
        for run in runs(lanes, offsets, size) {
            let offset = u64::from(offsets[run.first]);
            let repeated = std::mem::replace(&mut last, (offset, run.count)) == (offset, run.count);
            // What is out of range is reported as that.
            if offset as usize + run.count * size > lds.len()
                || repeated && event.kind != Kind::Store
            {
                continue;
            }
            each_piece(run, offset, size, |piece| {
                let start = piece.address as usize;
                let (cells, width) = self.lds.covering(start..start + piece.len, lds.len());
                let new = &data[(run.first * size + start - offset as usize).min(data.len())..];
                self.visitor.visit(cells, width, piece, |at, len| {
                    first_difference(&lds[at as usize..][..len], new.get(at as usize - start..)?)
                })?;
                // Later lanes are compared with what this one leaves.
                if let (Kind::Store, Some(new)) = (event.kind, new.get(..piece.len)) {
                    lds[start..][..piece.len].copy_from_slice(new);
                }
                Ok(())
            })?;
            if event.kind.is_atomic() {
                for address in run.addresses(offset, size) {
                    self.visitor.judge.clock.history.publish(address, &event);
                }
            }
        }
        Ok(())
    }

    /// Says whether the following accesses are to the device library's own memory.
    #[inline]
    pub fn set_exempt(&mut self, exempt: bool) {
        if std::mem::replace(&mut self.visitor.judge.exempt, exempt) != exempt {
            self.visitor.verdicts = [NO_VERDICT; 2];
        }
    }

    /// Judges a load or a store of lanes from `address`, and makes it. Both happen under one lock,
    /// so that cells and bytes agree.
    #[inline(always)]
    pub fn global(
        &mut self,
        region: &Region,
        run: Run,
        address: u64,
        data: &mut [u8],
    ) -> Result<(), Refused> {
        let event = self.visitor.judge.event;
        let shared = self.visitor.judge.detector.shared;
        if event.kind == Kind::AtomicStore {
            let mut history = shared.history();
            (run.addresses(address, event.size.into())).for_each(|at| history.publish(at, &event));
        }
        each_piece(run, address, event.size.into(), |piece| {
            let page = self.pages.page(&shared.pages, piece.address);
            let mut page = page.lock().unwrap_or_else(PoisonError::into_inner);
            let (cells, width) = covering(&mut page, piece);
            let data = &mut data[(piece.address - address) as usize..][..piece.len];
            self.visitor.visit(cells, width, piece, |at, len| {
                let old = &mut [0; 256][..len];
                region.read(at, old);
                first_difference(old, &data[(at - piece.address) as usize..])
            })?;
            if event.kind.writes() {
                region.write(piece.address, data);
            } else {
                region.read(piece.address, data);
            }
            Ok(())
        })
    }

    /// Judges one lane's atomic operation on an aligned `address`, and makes it.
    pub fn update(
        &mut self,
        region: &Region,
        lane: usize,
        address: u64,
        change: &dyn Fn(u64) -> u64,
    ) -> Result<u64, Refused> {
        let event = self.visitor.judge.event;
        let shared = self.visitor.judge.detector.shared;
        let piece = Piece {
            address,
            len: event.size.into(),
            lane,
            lane_address: address,
        };
        let page = self.pages.page(&shared.pages, address);
        let mut page = page.lock().unwrap_or_else(PoisonError::into_inner);
        let (cells, width) = covering(&mut page, piece);
        self.visitor.visit(cells, width, piece, |_, _| None)?;
        let old = region.update(address, piece.len, change);
        // A failed try at a lock tells nobody anything.
        if change(old) != old {
            self.changed = true;
            let mut history = shared.history();
            history.publish(address, &event);
            if history.is_full() {
                return Err(too_many(lane));
            }
        }
        Ok(old)
    }

    #[inline]
    pub fn finish(self) -> Result<(), Refused> {
        let judge = self.visitor.judge;
        pass(judge.clock, &judge.event, false, self.changed)
    }
}

#[inline(always)]
fn pass(clock: &mut Clock, event: &Event, in_lds: bool, changed: bool) -> Result<(), Refused> {
    if clock.time >= Time::MAX - 1 {
        return Err(too_many(0));
    }
    clock.pass(event, in_lds, changed);
    Ok(())
}

impl Visitor<'_, '_> {
    /// `difference` finds the first of so many bytes at an address that a store would change.
    #[inline(always)]
    fn visit(
        &mut self,
        cells: &mut [Cell],
        width: usize,
        piece: Piece,
        mut difference: impl FnMut(u64, usize) -> Option<usize>,
    ) -> Result<(), Refused> {
        let (floor, unit) = (self.floor, unit_of(self.judge.event.size));
        // The last cell as it was and as it became, if that will do for any other like it.
        let mut last = None;
        for (index, cell) in cells.iter_mut().enumerate() {
            let before = bytemuck::cast::<Cell, u128>(*cell);
            if let Some((_, after)) = last.filter(|&(like, _)| like == before) {
                *cell = after;
                continue;
            }
            let address = piece.address + (index * width) as u64;
            let ids = cell.map(|tag| Some(Tag(tag).id()).filter(|&id| id >= floor).unwrap_or(0));
            let ids = bytemuck::cast(ids);
            if ids != self.verdicts[0].0 {
                self.verdicts.swap(0, 1);
                if ids != self.verdicts[0].0 {
                    self.verdicts[0] = (ids, self.decide(cell, false, piece, address)?);
                }
            }
            let mut verdict = self.verdicts[0].1;
            if verdict.if_same
                && let Some(byte) = difference(address, width)
            {
                verdict = self.decide(cell, true, piece, address + byte as u64)?;
            }
            if verdict.acquires {
                self.acquire(address..address + width as u64);
            }
            if let Some(place) = verdict.place {
                let id = self.judge.id.unwrap_or(0);
                let tag = Tag::new(id, piece.lane, piece.address >> unit);
                if place == 0 {
                    *cell = Cell::default();
                }
                cell[usize::from(place) % 4] = tag.0;
            }
            let Verdict {
                if_same, acquires, ..
            } = self.verdicts[0].1;
            last = (!if_same && !acquires).then_some((before, *cell));
        }
        Ok(())
    }

    #[inline(never)]
    fn decide(
        &mut self,
        cell: &Cell,
        differs: bool,
        piece: Piece,
        address: u64,
    ) -> Result<Verdict, Refused> {
        let judged = self.judge.judge(cell, differs);
        let verdict = judged.map_err(|place| self.race(Tag(cell[place]), piece, address))?;
        if verdict.place.is_some() && self.judge.id.is_none() {
            self.judge.id = Some(self.number().ok_or_else(|| too_many(piece.lane))?);
        }
        Ok(verdict)
    }

    fn number(&mut self) -> Option<Id> {
        let judge = &mut self.judge;
        let slot = judge.event.code_address as usize / 4 % judge.detector.recent.len();
        let recent = judge.detector.recent[slot];
        if judge.recall(recent) == Some(&judge.event) {
            return Some(recent);
        }
        let detector = &mut *judge.detector;
        detector.recent[slot] = if judge.in_lds {
            judge.clock.events.add(judge.event)
        } else {
            if detector.unused_ids.is_empty() {
                detector.unused_ids = detector.shared.events.claim()?;
            }
            let id = detector.unused_ids.next()?;
            detector.shared.events.set(id, judge.event);
            id
        };
        Some(detector.recent[slot])
    }

    #[inline(never)]
    fn acquire(&mut self, bytes: Range<u64>) {
        for address in bytes.step_by(self.judge.event.size.into()) {
            self.judge.acquire(|history| history.published(address));
        }
    }

    /// The report for the byte at `address`, which the access of `tag` has touched too.
    #[cold]
    fn race(&self, tag: Tag, piece: Piece, address: u64) -> Refused {
        let (event, launch) = (self.judge.event, self.judge.detector.launch);
        let other = *self.judge.recall(tag.id()).unwrap_or(&event);
        let size = usize::from(event.size);
        let further = (address - piece.lane_address) as usize / size;
        let (start, write) = (
            piece.lane_address + (further * size) as u64,
            event.kind.writes(),
        );
        let access = if self.judge.in_lds {
            Access::within("LDS", launch.geometry.lds_size as u64, start, size, write)
        } else {
            report::describe(launch, SliceSet::ANY, start, size, write)
        };
        let lane = tag.lane(address >> unit_of(other.size));
        let rival = Box::new(Rival {
            site: launch.site(
                other.block.into(),
                other.wave.into(),
                lane,
                other.code_address.into(),
            ),
            write: other.kind.writes(),
            atomic: other.kind.is_atomic(),
            same_block: other.block == event.block,
        });
        let kind = if other == event {
            FaultKind::LanesDisagree { access, rival }
        } else {
            FaultKind::Race { access, rival }
        };
        (Box::new(kind), piece.lane + further)
    }
}

/// The logarithm of the bytes in which a tag counts addresses, for accesses of `size`.
#[inline(always)]
fn unit_of(size: u8) -> u32 {
    u8::BITS - (size - 1).leading_zeros()
}

/// Cuts a run at pages, and unless each lane fills one unit, at lanes and units too.
#[inline(always)]
fn each_piece(
    run: Run,
    start: u64,
    size: usize,
    mut visit: impl FnMut(Piece) -> Result<(), Refused>,
) -> Result<(), Refused> {
    let unit = unit_of(size as u8);
    let aligned = size == 1 << unit && start.trailing_zeros() >= unit;
    let (mut address, end) = (start, start + (run.count * size) as u64);
    let (mut lane, mut lane_address) = (run.first, start);
    while address < end {
        let lane_end = lane_address + size as u64;
        let limit = if aligned {
            end.min((address | (PAGE - 1)) + 1)
        } else {
            lane_end.min((address >> unit << unit) + (1 << unit))
        };
        let len = (limit - address) as usize;
        visit(Piece {
            address,
            len,
            lane,
            lane_address,
        })?;
        address = limit;
        if limit >= lane_end {
            lane += if aligned { len >> unit } else { 1 };
            lane_address = limit;
        }
    }
    Ok(())
}

#[inline(always)]
fn covering(page: &mut Cells, piece: Piece) -> (&mut [Cell], usize) {
    let start = (piece.address % PAGE) as usize;
    page.covering(start..start + piece.len, PAGE as usize)
}

fn first_difference(old: &[u8], new: &[u8]) -> Option<usize> {
    old.iter().zip(new).position(|(old, new)| old != new)
}

#[cold]
fn too_many(lane: usize) -> Refused {
    let what = "looking for races among this many accesses; launch a smaller job".to_owned();
    (Box::new(FaultKind::Unsupported { what }), lane)
}
