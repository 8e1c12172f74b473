//! Accesses to memory under the race detector.

use std::ops::Range;
use std::sync::Arc;

use super::Watch;
use super::arrivals::Touched;
use super::taint::{Cause, TWIN_GARBAGE};
use crate::check::{Attempt, Inspection, Kind, Refused};
use crate::exec::address::{Group, Space};
use crate::exec::transfer::Workspace;
use crate::exec::{Executor, GARBAGE, Step, Trouble, Wave, trouble};
use crate::instruction::usage::{Register, vectors};
use crate::instruction::{Action, Format, Vgpr};
use crate::simd::{Row, Run, each_lane, lanes_in, runs, widest};

pub(super) fn refused((kind, lane): Refused) -> Box<Trouble> {
    trouble(*kind, Some(lane))
}

impl<'a> Watch<'a> {
    #[inline(always)]
    fn attempt(&self, kind: Kind, size: usize) -> Attempt {
        Attempt {
            code_address: self.code_address,
            kind,
            marking: self.marking,
            size,
        }
    }

    #[inline(always)]
    fn inspect(&mut self, kind: Kind, size: usize) -> Inspection<'_, 'a> {
        let attempt = self.attempt(kind, size);
        self.watcher.inspect_global(&mut self.block.order, &attempt)
    }
}

#[inline(always)]
fn kind(action: &Action) -> Kind {
    match action {
        Action::Load { .. } => Kind::Load,
        Action::Store { .. } => Kind::Store,
        Action::Atomic(atomic) if atomic.destination.is_none() => Kind::Update,
        Action::Atomic(atomic) if atomic.compares() || !atomic.reads => Kind::Exchange,
        Action::Atomic(_) => Kind::Fetch,
    }
}

#[inline(always)]
fn registers(ranges: impl IntoIterator<Item = Range<Vgpr>>) -> impl Iterator<Item = Register> {
    (ranges.into_iter()).flat_map(|range| vectors(range.start, range.len() as u16))
}

/// Each run of `group`, with its bytes in LDS.
#[inline(always)]
fn lds_runs(group: Group, indices: &Row, size: usize) -> impl Iterator<Item = (Run, Range<usize>)> {
    runs(group.lanes, indices, size).map(move |run| {
        let start = group.address(indices, run.first) as u32 as usize;
        (run, start..start + run.count * size)
    })
}

impl<'a> Executor<'a> {
    /// Reads into `bytes` for a scalar load.
    #[inline(never)]
    pub(in crate::exec) fn read_watched(
        &mut self,
        address: u64,
        bytes: &mut [u8],
        lanes: u64,
    ) -> Step {
        let Some(watch) = &mut self.watch else {
            return Ok(());
        };
        let run = Run {
            first: lanes_in(lanes).next().unwrap_or(0),
            count: 1,
        };
        let mut inspection = watch.inspect(Kind::Load, bytes.len());
        (self.checker)
            .access_watched(&mut inspection, run, address, bytes, false)
            .map_err(refused)
    }

    #[inline(never)]
    pub(in crate::exec) fn act_watched(
        &mut self,
        action: &Action,
        group: Group,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        fn vectorised<'a>(
            executor: &mut Executor<'a>,
            watch: &mut Watch<'a>,
            action: &Action,
            group: Group,
            wave: &mut Wave,
            lds: &mut [u8],
        ) -> Step {
            executor.act_under(watch, action, group, wave, lds)
        }
        let Some(mut watch) = self.watch.take() else {
            return Ok(());
        };
        let outcome = widest!(
            vectorised(self, &mut watch, action, group, wave, lds),
            else self.act_under(&mut watch, action, group, wave, lds)
        );
        self.watch = Some(watch);
        outcome
    }

    /// With `watch` taken from the executor, [`act`](Self::act) is the ordinary access.
    #[inline(always)]
    fn act_under(
        &mut self,
        watch: &mut Watch<'a>,
        action: &Action,
        group: Group,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let (kind, size) = (kind(action), action.size());
        if let Action::Store { source, format } = *action {
            let registers = &wave.vgprs[source.into()..][..format.words().into()];
            self.transfer.staging.fill(registers, format, group.lanes);
        }
        let garbage =
            group.space == Space::Lds && self.inspect_lds(watch, kind, size, group, lds)?;
        let taint = watch.taint();
        let twinned = garbage
            || taint.has_any(registers(action.data()).chain(registers([action.results()])))
            || taint.scratch && group.space == Space::Scratch;
        if twinned {
            self.prepare_twins(watch, action, group, garbage, wave, lds)?;
        }
        if group.space == Space::Global {
            self.act_globally(watch, action, group, wave)?;
        } else {
            self.act(action, group, wave, lds)?;
        }
        let unwritten = &mut watch.block.unwritten;
        if twinned {
            self.act_on_twins(watch, action, group, wave, lds)?;
        } else if group.space == Space::Lds && kind.writes() && !unwritten.is_all_sound() {
            lds_runs(group, &self.transfer.indices, size)
                .for_each(|(_, bytes)| unwritten.overwrite(bytes));
        }
        Ok(())
    }

    /// Says whether the access reads garbage.
    #[inline(always)]
    fn inspect_lds(
        &mut self,
        watch: &mut Watch<'a>,
        kind: Kind,
        size: usize,
        group: Group,
        lds: &mut [u8],
    ) -> Step<bool> {
        let Workspace { indices, staging } = &mut *self.transfer;
        let unwritten = &watch.block.unwritten;
        let garbage = kind != Kind::Store
            && !unwritten.is_all_sound()
            && lds_runs(group, indices, size).any(|(_, bytes)| !unwritten.is_sound(bytes));
        let mut offsets = *indices;
        each_lane(group.lanes, |lane| {
            offsets[lane] = offsets[lane].wrapping_add(group.base as u32)
        });
        let lanes = group.lanes;
        let touched = || Touched {
            lanes,
            offsets,
            size,
        };
        if watch.direct {
            watch.expect(touched());
        } else if watch.block.arriving != 0 {
            watch.check_arrived(self.launch, &touched(), kind.writes())?;
        }
        let (attempt, block) = (watch.attempt(kind, size), &mut watch.block.order);
        (watch.watcher)
            .inspect_lds(block, &attempt, (lanes, &offsets), lds, staging.bytes())
            .map_err(refused)?;
        Ok(garbage)
    }

    #[inline(always)]
    fn act_globally(
        &mut self,
        watch: &mut Watch<'a>,
        action: &Action,
        group: Group,
        wave: &mut Wave,
    ) -> Step {
        let size = action.size();
        let mut inspection = watch.inspect(kind(action), size);
        if let Action::Atomic(atomic) = action {
            self.atomic(atomic, group, wave, |checker, lane, address, change| {
                let reads = atomic.reads;
                (checker.update_watched(&mut inspection, lane, (address, size), reads, change))
                    .map_err(refused)
            })?;
        } else {
            let Workspace { indices, staging } = &mut *self.transfer;
            let write = matches!(action, Action::Store { .. });
            let (staged, mut last) = (staging.bytes(), None::<Run>);
            let gathered = !write
                && (self.checker).gather(group.base, group.lanes, indices, size, staged, true);
            for run in runs(if gathered { 0 } else { group.lanes }, indices, size) {
                let place = |run: Run| (indices[run.first], run.count);
                if let Some(last) = last.filter(|&last| !write && place(last) == place(run)) {
                    staged.copy_within(last.bytes(size), run.first * size);
                    continue;
                }
                last = Some(run);
                let address = group.address(indices, run.first);
                let bytes = &mut staged[run.bytes(size)];
                (self.checker)
                    .access_watched(&mut inspection, run, address, bytes, write)
                    .map_err(refused)?;
            }
            if let Action::Load {
                destination,
                format,
            } = *action
            {
                let registers = &mut wave.vgprs[destination.into()..][..format.words().into()];
                staging.drain(registers, format, group.lanes);
            }
        }
        inspection.finish().map_err(refused)
    }

    #[inline(never)]
    fn prepare_twins(
        &mut self,
        watch: &mut Watch<'a>,
        action: &Action,
        group: Group,
        garbage: bool,
        wave: &Wave,
        lds: &[u8],
    ) -> Step {
        let (indices, size) = (&self.transfer.indices, action.size());
        let own = &mut watch.block.waves[watch.wave].taint;
        own.adopt(
            wave,
            registers(action.data()).chain(registers([action.results()])),
        );
        match group.space {
            Space::Lds => {
                let unwritten = &mut watch.block.unwritten;
                lds_runs(group, indices, size).for_each(|(_, bytes)| unwritten.prepare(bytes, lds));
                if garbage {
                    let offsets = Row(indices.map(|index| index.wrapping_add(group.base as u32)));
                    let lanes = lanes_in(group.lanes).filter(|&lane| {
                        let start = offsets[lane] as usize;
                        !unwritten.is_sound(start..start + size)
                    });
                    own.cause = Some(Arc::new(Cause {
                        code_address: watch.code_address,
                        lanes: lanes.fold(0, |all, lane| all | 1 << lane),
                        offsets,
                        size,
                    }));
                    own.forget(registers([action.results()]));
                }
            }
            Space::Scratch if !own.scratch => {
                own.scratch = true;
                (own.twins.iter_mut()).for_each(|twin| twin.scratch.clone_from(&wave.scratch));
            }
            Space::Global => {
                let mut wrong = 0;
                for register in registers(action.data()) {
                    wrong |= own.difference(wave, register) & group.lanes;
                }
                if let Action::Store { source, format } = *action {
                    let leaks = lanes_in(wrong).filter(|&lane| {
                        let element = self.checker.element_size(group.address(indices, lane));
                        let each = [wave, &own.twins[0], &own.twins[1]];
                        let stored = each.map(|wave| stored(wave, source, format, lane));
                        !is_padding(stored, size, element.unwrap_or(size as u64))
                    });
                    wrong = leaks.fold(0, |all, lane| all | 1 << lane);
                }
                if wrong != 0 {
                    return Err(watch.depends(self.launch, wrong));
                }
            }
            Space::Scratch | Space::Nowhere => {}
        }
        Ok(())
    }

    #[inline(never)]
    fn act_on_twins(
        &mut self,
        watch: &mut Watch<'a>,
        action: &Action,
        group: Group,
        wave: &Wave,
        lds: &[u8],
    ) -> Step {
        let (own, unwritten) = (
            &mut watch.block.waves[watch.wave].taint,
            &mut watch.block.unwritten,
        );
        for (twin, lds) in own.twins.iter_mut().zip(&mut unwritten.twins) {
            if group.space == Space::Global {
                for register in action.results() {
                    twin.row_mut(register)
                        .blend(group.lanes, wave.row(register));
                }
            } else {
                self.act(action, group, twin, lds)?;
            }
        }
        own.compare(wave, registers([action.results()]));
        if group.space == Space::Lds && kind(action).writes() {
            lds_runs(group, &self.transfer.indices, action.size())
                .for_each(|(_, bytes)| unwritten.compare(bytes, lds));
        }
        Ok(())
    }
}

/// The bytes that one lane of a store writes, and then some.
fn stored(wave: &Wave, source: Vgpr, format: Format, lane: usize) -> [u8; 16] {
    let words = (source..source + format.words()).rev();
    let all = words.fold(0, |all, word| all << 32 | u128::from(wave.row(word)[lane]));
    (all >> format.field.offset).to_le_bytes()
}

/// Whether the only bytes that differ between a wave and its twins are an unchanged copy of
/// garbage, and fewer than an `element` has: the padding of a struct.
fn is_padding(stored: [[u8; 16]; 3], size: usize, element: u64) -> bool {
    let bytes = (0..size).map(|at| stored.map(|bytes| bytes[at]));
    let differing = bytes.filter(|&[own, a, b]| own != a || own != b);
    let garbage = [GARBAGE, TWIN_GARBAGE[0], TWIN_GARBAGE[1]];
    differing.clone().all(|bytes| bytes == garbage) && (differing.count() as u64) < element
}
