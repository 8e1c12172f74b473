//! Vector loads, stores and atomic operations, in any kind of memory.

use super::address::{self, Group, Space};
use super::staging::Staging;
use super::{Executor, Step, Wave, lds, trouble};
use crate::check::Checker;
use crate::gpu::Family;
use crate::instruction::{Action, Address, Atomic, Format, Transfer, Vgpr};
use crate::ops::Float;
use crate::simd::{LANES, Row, Run, lanes_in, runs, select_lanes, steps_by, widest};
use crate::{FaultKind, Gpu};

#[derive(Default)]
pub(super) struct Workspace {
    /// A copy, since a load may overwrite its own address.
    pub indices: Row,
    pub staging: Staging,
}

/// A load or a store.
#[derive(Clone, Copy)]
struct Move {
    register: Vgpr,
    format: Format,
    write: bool,
}

impl Executor<'_> {
    /// Moves a word for each lane if they all lie in line, as most do, and says whether it did.
    #[inline(always)]
    pub(super) fn move_run(
        &mut self,
        transfer: &Transfer,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> bool {
        let (register, write) = match transfer.action {
            Action::Load {
                destination,
                format,
            } if format.bytes == 4 => (destination, false),
            Action::Store { source, format } if format.bytes == 4 => (source, true),
            _ => return false,
        };
        let lanes = wave.exec();
        if lanes == 0 || transfer.second.is_some() || self.watch.is_some() {
            return false;
        }
        let indices = address::indices(transfer.address, wave);
        let first = lanes.trailing_zeros() as usize % LANES;
        let count = (lanes >> first).trailing_ones() as usize;
        let run = Run { first, count };
        let start = u64::from(indices[run.first]).wrapping_add_signed(transfer.offset);
        let base = match transfer.address {
            _ if run.lanes() != lanes || !steps_by(lanes, indices, 4) => return false,
            Address::Lds(_) => None,
            Address::Based { base, .. } => Some(wave.uniform(base)),
            Address::Wide { address, .. } => {
                let high = wave.row(address + 1);
                let base = u64::from(high[run.first]) << 32;
                if !steps_by(lanes, high, 0)
                    || [Gpu::LDS_APERTURE, Gpu::SCRATCH_APERTURE].contains(&base)
                {
                    return false;
                }
                Some(base)
            }
            Address::Scratch { .. } | Address::Buffer(_) => return false,
        };
        let own = &mut bytemuck::cast_slice_mut(&mut wave.row_mut(register).0)[run.bytes(4)];
        if let Some(base) = base {
            return (self.checker.access(base.wrapping_add(start), own, write)).is_ok();
        }
        let start = start as u32 as usize;
        match lds.get_mut(start..start + own.len()) {
            Some(shared) if write => shared.copy_from_slice(own),
            Some(shared) => own.copy_from_slice(shared),
            None => return false,
        }
        true
    }

    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        transfer: &Transfer,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        #[inline(never)]
        fn vectorised(
            executor: &mut Executor<'_>,
            transfer: &Transfer,
            wave: &mut Wave,
            lds: &mut [u8],
        ) -> Step {
            executor.move_groups(transfer, wave, lds)
        }
        widest!(vectorised(self, transfer, wave, lds), else self.move_groups(transfer, wave, lds))
    }

    #[inline(always)]
    fn move_groups(&mut self, transfer: &Transfer, wave: &mut Wave, lds: &mut [u8]) -> Step {
        let mut lanes = wave.exec();
        if let (Address::Buffer(buffer), 1..) = (transfer.address, lanes) {
            return self.buffer(buffer, transfer, wave, lds);
        }
        self.transfer
            .indices
            .copy_from(lanes, address::indices(transfer.address, wave));
        while lanes != 0 {
            let group = address::first_group(transfer.address, lanes, wave);
            lanes &= !group.lanes;
            let (mut offset, mut action, mut second) =
                (transfer.offset, &transfer.action, transfer.second.as_ref());
            loop {
                let group = Group {
                    base: group.base.wrapping_add_signed(offset),
                    ..group
                };
                if group.space == Space::Lds && !self.launch.dispatch.check_lds {
                    self.act_within_lds(action, group, wave, lds)?;
                } else {
                    self.act(action, group, wave, lds)?;
                }
                let Some(next) = second.take() else { break };
                (offset, action) = (next.0, &next.1);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn act(
        &mut self,
        action: &Action,
        group: Group,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        #[inline(never)]
        fn vectorised(
            executor: &mut Executor<'_>,
            action: &Action,
            group: &Group,
            wave: &mut Wave,
            lds: &mut [u8],
        ) -> Step {
            executor.act_directly(action, *group, wave, lds)
        }
        if self.watch.is_some() {
            return self.act_watched(action, group, wave, lds);
        }
        widest!(vectorised(self, action, &group, wave, lds), else self.act_directly(action, group, wave, lds))
    }

    /// Takes the quick ways, which need no staging, where it can.
    #[inline(always)]
    fn act_directly(
        &mut self,
        action: &Action,
        group: Group,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let (register, format, write) = match *action {
            Action::Load {
                destination,
                format,
            } => (destination, format, false),
            Action::Store { source, format } => (source, format, true),
            Action::Atomic(ref atomic) => return self.atomic_in(atomic, group, wave, lds),
        };
        let (indices, size) = (&self.transfer.indices, usize::from(format.bytes));
        let registers = &mut wave.vgprs[register.into()..][..format.words().into()];
        match group.space {
            Space::Global if size == 4 => {
                let bytes = bytemuck::cast_slice_mut(&mut registers[0].0);
                return move_global(&mut self.checker, group, indices, size, bytes, write);
            }
            Space::Lds if size >= 4 => {
                return lds::move_words(lds, group, indices, registers, write);
            }
            Space::Scratch if size >= 4 => {
                let first = group.lanes.trailing_zeros() as usize % LANES;
                let offset = group.address(indices, first) & 0xffff_ffff;
                // With one aligned offset for every lane, as in a spill, whole rows move.
                if offset.is_multiple_of(4)
                    && select_lanes(group.lanes, |lane| indices[lane] != indices[first]) == 0
                {
                    let rows = wave
                        .scratch
                        .rows(offset, size, write)
                        .map_err(|kind| trouble(*kind, Some(first)))?;
                    for (row, register) in rows.iter_mut().zip(registers) {
                        let (to, from) = if write {
                            (row, register)
                        } else {
                            (register, row)
                        };
                        to.blend(group.lanes, from);
                    }
                    return Ok(());
                }
            }
            _ => {}
        }
        self.staged(
            Move {
                register,
                format,
                write,
            },
            group,
            wave,
            lds,
        )
    }

    #[inline(always)]
    fn staged(
        &mut self,
        Move {
            register,
            format,
            write,
        }: Move,
        group: Group,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let Workspace { indices, staging } = &mut *self.transfer;
        let registers = &mut wave.vgprs[register.into()..][..format.words().into()];
        if write {
            staging.fill(registers, format, group.lanes);
        }
        let (staged, size) = (staging.bytes(), usize::from(format.bytes));
        match group.space {
            Space::Global => move_global(&mut self.checker, group, indices, size, staged, write)?,
            Space::Nowhere => staged.fill(0),
            Space::Lds if size == 1 => lds::move_bytes::<1>(lds, group, indices, staged, write)?,
            // Whole words need no staging.
            Space::Lds => lds::move_bytes::<2>(lds, group, indices, staged, write)?,
            Space::Scratch => {
                for lane in lanes_in(group.lanes) {
                    let offset = group.address(indices, lane) & 0xffff_ffff;
                    let bytes = &mut staged[lane * size..][..size];
                    let moved = if write {
                        wave.scratch.write(lane, offset, bytes)
                    } else {
                        wave.scratch.read(lane, offset, bytes)
                    };
                    moved.map_err(|kind| trouble(*kind, Some(lane)))?;
                }
            }
        }
        if !write {
            staging.drain(registers, format, group.lanes);
        }
        Ok(())
    }

    #[inline(never)]
    fn atomic_in(
        &mut self,
        atomic: &Atomic,
        group: Group,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let size = atomic.size();
        self.atomic(atomic, group, wave, |checker, lane, address, change| {
            let old = match group.space {
                Space::Global => checker.update(address, size, atomic.reads, change),
                Space::Lds => lds::bytes(lds, address, size, true).map(|bytes| {
                    let old = bytes
                        .iter()
                        .rfold(0, |value, &byte| value << 8 | u64::from(byte));
                    bytes.copy_from_slice(&change(old).to_le_bytes()[..size]);
                    old
                }),
                Space::Scratch => Err(Box::new(FaultKind::Unsupported {
                    what: "atomic operations on private memory".to_owned(),
                })),
                Space::Nowhere => Ok(0),
            };
            old.map_err(|kind| trouble(*kind, Some(lane)))
        })
    }

    /// `update` takes a lane, its address and what is to be done there, and returns the old value.
    pub(super) fn atomic(
        &mut self,
        atomic: &Atomic,
        group: Group,
        wave: &mut Wave,
        mut update: impl FnMut(&mut Checker<'_>, usize, u64, &dyn Fn(u64) -> u64) -> Step<u64>,
    ) -> Step {
        let size = atomic.size();
        let words = size as Vgpr / 4;
        // LDS follows the wave's denormal mode; gfx90a's global memory has no denormals.
        let flushes = atomic.adds_f32
            && if group.space == Space::Lds {
                wave.denormal_mode(32) == 0
            } else {
                self.launch.family() == Family::Cdna2
            };
        let flush = |bits: u64| {
            if flushes {
                f32::from_bits(bits as u32).flushed().to_bits().into()
            } else {
                bits
            }
        };
        for lane in lanes_in(group.lanes) {
            let address = group.address(&self.transfer.indices, lane);
            let [first, second] = atomic.data.map(|register| {
                (0..words)
                    .map(|word| u64::from(wave.row(register + word)[lane]) << (word * 32))
                    .sum()
            });
            let change = |old| flush((atomic.op.run)(flush(old), flush(first), second).0);
            let old = update(&mut self.checker, lane, address, &change)?;
            if let Some(destination) = atomic.destination {
                (0..words).for_each(|word| {
                    wave.row_mut(destination + word)[lane] = (old >> (word * 32)) as u32
                });
            }
        }
        Ok(())
    }
}

/// Moves `size` bytes for each lane, which `data` holds lane after lane. A run of lanes with
/// consecutive addresses, the usual case, is one access and one check.
#[inline(always)]
fn move_global(
    checker: &mut Checker<'_>,
    group: Group,
    indices: &Row,
    size: usize,
    data: &mut [u8],
    write: bool,
) -> Step {
    if !write && checker.gather(group.base, group.lanes, indices, size, data, false) {
        return Ok(());
    }
    for run in runs(group.lanes, indices, size) {
        let (address, bytes) = (
            group.address(indices, run.first),
            &mut data[run.bytes(size)],
        );
        if checker.access(address, bytes, write).is_err() {
            singly(checker, address, bytes, size, run.first, write)?;
        }
    }
    Ok(())
}

/// A run may fail only because it spans two slices. If not, this finds the lane at fault.
#[cold]
fn singly(
    checker: &mut Checker<'_>,
    address: u64,
    bytes: &mut [u8],
    size: usize,
    first: usize,
    write: bool,
) -> Step {
    for (index, bytes) in bytes.chunks_mut(size).enumerate() {
        let address = address.wrapping_add((index * size) as u64);
        checker
            .access(address, bytes, write)
            .map_err(|kind| trouble(*kind, Some(first + index)))?;
    }
    Ok(())
}
