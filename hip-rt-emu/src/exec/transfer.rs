//! Vector loads, stores and atomic operations, in any kind of memory.

use super::address::{self, Group, Space};
use super::staging::Staging;
use super::{Executor, Step, Wave, lds, trouble};
use crate::FaultKind;
use crate::check::Checker;
use crate::gpu::Family;
use crate::instruction::{Action, Address, Atomic, Format, Transfer, Vgpr};
use crate::ops::Float;
use crate::simd::{LANES, Row, lanes_in, low_bits, select_lanes, widest};

#[derive(Default)]
pub(super) struct Workspace {
    /// A copy, since a load may overwrite its own address.
    pub indices: Row,
    staging: Staging,
}

/// A load or a store.
#[derive(Clone, Copy)]
struct Move {
    register: Vgpr,
    format: Format,
    write: bool,
}

impl Executor<'_> {
    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        transfer: &Transfer,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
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
            group: Group,
            wave: &mut Wave,
            lds: &mut [u8],
        ) -> Step {
            executor.act_directly(action, group, wave, lds)
        }
        widest!(vectorised(self, action, group, wave, lds), else self.act_directly(action, group, wave, lds))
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
            Action::Atomic(ref atomic) => return self.atomic(atomic, group, wave, lds),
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

    #[inline(never)]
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
            Space::Lds | Space::Scratch => {
                for lane in lanes_in(group.lanes) {
                    let (offset, bytes) = (
                        group.address(indices, lane) & 0xffff_ffff,
                        &mut staged[lane * size..][..size],
                    );
                    let moved = match (group.space, write) {
                        (Space::Lds, true) => lds::bytes(lds, offset, size, write)
                            .map(|shared| shared.copy_from_slice(bytes)),
                        (Space::Lds, false) => lds::bytes(lds, offset, size, write)
                            .map(|shared| bytes.copy_from_slice(shared)),
                        (_, true) => wave.scratch.write(lane, offset, bytes),
                        (_, false) => wave.scratch.read(lane, offset, bytes),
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
    fn atomic(&mut self, atomic: &Atomic, group: Group, wave: &mut Wave, lds: &mut [u8]) -> Step {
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
            let old = match group.space {
                Space::Global => self.checker.update(address, size, atomic.reads, &change),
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
            let old = old.map_err(|kind| trouble(*kind, Some(lane)))?;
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
    let mut lanes = group.lanes;
    while lanes != 0 {
        let first = lanes.trailing_zeros() as usize % LANES;
        let (start, stride) = (indices[first], size as u32);
        let mut count = 1;
        if indices[(first + 1) % LANES] == start.wrapping_add(stride) && start < u32::MAX - 1024 {
            let origin = start.wrapping_sub(first as u32 * stride);
            let in_line = select_lanes(lanes, |lane| {
                indices[lane] == origin.wrapping_add((lane as u32).wrapping_mul(stride))
            });
            count = (in_line >> first).trailing_ones() as usize;
        }
        lanes &= !low_bits((first + count) as u32);
        let (address, bytes) = (
            group.address(indices, first),
            &mut data[first * size..][..count * size],
        );
        if checker.access(address, bytes, write).is_err() {
            singly(checker, address, bytes, size, first, write)?;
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
