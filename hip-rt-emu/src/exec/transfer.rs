//! Vector loads, stores and atomic operations, in any kind of memory.
//!
//! Data passes through a staging buffer that holds it lane after lane, as memory does. So lanes
//! with consecutive addresses, the usual case, become one access and one check.

use super::address::{self, Addresses, Spaces};
use super::vector::write_part;
use super::{Executor, Step, Wave, lds, trouble};
use crate::FaultKind;
use crate::gpu::Family;
use crate::instruction::{Action, Atomic, Field, Format, Rest, Transfer, Vgpr};
use crate::ops::Float;
use crate::simd::{LANES, Row, each_lane, lanes_in, low_bits, widest};

/// The most words that one lane moves.
const MAX_WORDS: usize = 4;

pub(super) struct Workspace {
    addresses: Addresses,
    staging: [u32; LANES * MAX_WORDS],
    row: Row,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            addresses: [0; LANES],
            staging: [0; LANES * MAX_WORDS],
            row: Row::ZERO,
        }
    }
}

impl Executor<'_> {
    #[inline(never)]
    pub(super) fn transfer(
        &mut self,
        transfer: &Transfer,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        if wave.exec() == 0 {
            return Ok(());
        }
        widest(
            #[inline(always)]
            || {
                let addresses = &mut self.transfer.addresses;
                let spaces = address::resolve(
                    transfer.address,
                    transfer.offset,
                    transfer.action.size(),
                    wave,
                    addresses,
                )?;
                let (mut action, mut second) = (&transfer.action, transfer.second.as_ref());
                loop {
                    self.act(action, spaces, wave, lds)?;
                    let Some((offset, next)) = second.take() else {
                        return Ok(());
                    };
                    for address in &mut self.transfer.addresses {
                        *address = address.wrapping_add_signed(offset - transfer.offset);
                    }
                    action = next;
                }
            },
        )
    }

    #[inline(always)]
    fn act(&mut self, action: &Action, spaces: Spaces, wave: &mut Wave, lds: &mut [u8]) -> Step {
        let (register, format, write) = match *action {
            Action::Load {
                destination,
                format,
            } => (destination, format, false),
            Action::Store { source, format } => (source, format, true),
            Action::Atomic(ref atomic) => return self.atomic(atomic, spaces, wave, lds),
        };
        let (active, size) = (wave.exec(), usize::from(format.bytes));
        let work = &mut *self.transfer;
        if spaces.scratch == active
            && size >= 4
            && spill(&work.addresses, register, size, write, wave)?
        {
            return Ok(());
        }
        if write {
            work.stage(register, format, wave);
        } else if spaces.global | spaces.lds | spaces.scratch != active {
            work.staging.fill(0);
        }

        let (addresses, staged) = (&work.addresses, bytemuck::cast_slice_mut(&mut work.staging));
        let checker = &mut self.checker;
        by_runs(
            spaces.global,
            addresses,
            size,
            staged,
            &mut |address, bytes| {
                if write {
                    checker.write(address, bytes)
                } else {
                    checker.read(address, bytes)
                }
            },
        )?;
        by_runs(spaces.lds, addresses, size, staged, &mut |offset, bytes| {
            let shared = lds::bytes(lds, offset, bytes.len(), write)?;
            if write {
                shared.copy_from_slice(bytes)
            } else {
                bytes.copy_from_slice(shared)
            };
            Ok(())
        })?;
        for lane in lanes_in(spaces.scratch) {
            let (offset, bytes) = (
                addresses[lane] & 0xffff_ffff,
                &mut staged[lane * size..][..size],
            );
            let result = if write {
                wave.scratch.write(lane, offset, bytes)
            } else {
                wave.scratch.read(lane, offset, bytes)
            };
            result.map_err(|kind| trouble(*kind, Some(lane)))?;
        }

        if !write {
            work.unstage(register, format, wave);
        }
        Ok(())
    }

    #[inline(never)]
    fn atomic(&mut self, atomic: &Atomic, spaces: Spaces, wave: &mut Wave, lds: &mut [u8]) -> Step {
        let size = atomic.size();
        let words = size as Vgpr / 4;
        for lane in lanes_in(wave.exec()) {
            let in_space = |mask: u64| mask >> lane & 1 != 0;
            let address = self.transfer.addresses[lane];
            let [first, second] = atomic.data.map(|register| {
                (0..words)
                    .map(|word| u64::from(wave.row(register + word)[lane]) << (word * 32))
                    .sum()
            });
            // LDS follows the wave's denormal mode; gfx90a's global memory has no denormals.
            let flushes = if in_space(spaces.lds) {
                wave.denormal_mode(32) == 0
            } else {
                self.launch.family() == Family::Cdna2
            };
            let flush = |bits: u64| {
                if atomic.adds_f32 && flushes {
                    f32::from_bits(bits as u32).flushed().to_bits().into()
                } else {
                    bits
                }
            };
            let change = |old| flush((atomic.op.run)(flush(old), flush(first), second).0);

            let old = if in_space(spaces.global) {
                self.checker.update(address, size, atomic.reads, &change)
            } else if in_space(spaces.lds) {
                lds::bytes(lds, address, size, true).map(|bytes| {
                    let old = bytes
                        .iter()
                        .rfold(0, |value, &byte| value << 8 | u64::from(byte));
                    bytes.copy_from_slice(&change(old).to_le_bytes()[..size]);
                    old
                })
            } else if in_space(spaces.scratch) {
                Err(Box::new(FaultKind::Unsupported {
                    what: "atomic operations on private memory".to_owned(),
                }))
            } else {
                Ok(0)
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

impl Workspace {
    #[inline(always)]
    fn stage(&mut self, source: Vgpr, format: Format, wave: &Wave) {
        let (active, row) = (wave.exec(), wave.row(source));
        match format.bytes {
            1 => {
                let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.staging);
                each_lane(active, |lane| {
                    bytes[lane] = (row[lane] >> format.field.offset) as u8
                });
            }
            2 => {
                let halves: &mut [u16] = bytemuck::cast_slice_mut(&mut self.staging);
                each_lane(active, |lane| {
                    halves[lane] = (row[lane] >> format.field.offset) as u16
                });
            }
            4 => self.staging[..LANES].copy_from_slice(&row.0),
            _ => {
                let words = usize::from(format.words());
                for (word, row) in wave.vgprs[source.into()..][..words].iter().enumerate() {
                    each_lane(active, |lane| {
                        self.staging[(lane * words + word) % (LANES * MAX_WORDS)] = row[lane]
                    });
                }
            }
        }
    }

    #[inline(always)]
    fn unstage(&mut self, destination: Vgpr, format: Format, wave: &mut Wave) {
        let (active, words) = (wave.exec(), usize::from(format.words()));
        for (word, register) in wave.vgprs[destination.into()..][..words]
            .iter_mut()
            .enumerate()
        {
            let staging = &self.staging;
            match format.bytes {
                1 => self.row.set(active, |lane| {
                    extend(bytemuck::cast_slice::<_, u8>(staging)[lane].into(), format)
                }),
                2 => self.row.set(active, |lane| {
                    extend(bytemuck::cast_slice::<_, u16>(staging)[lane].into(), format)
                }),
                4 => self.row.copy_from_slice(&staging[..LANES]),
                _ => self.row.set(active, |lane| {
                    staging[(lane * words + word) % (LANES * MAX_WORDS)]
                }),
            }
            if format.field == Field::WORD {
                register.blend(active, &self.row);
            } else {
                write_part(register, format.field, Rest::Keep, active, &mut self.row);
            }
        }
    }
}

/// Extends a loaded byte or half to a word.
#[inline(always)]
pub(super) fn extend(value: u32, format: Format) -> u32 {
    let unused = 32 - u32::from(format.bytes) * 8;
    let top = value.wrapping_shl(unused);
    if format.signed {
        (top as i32).wrapping_shr(unused) as u32
    } else {
        top.wrapping_shr(unused)
    }
}

/// Moves whole rows if every lane has the same aligned scratch offset, and says whether it did.
#[inline(always)]
fn spill(
    addresses: &Addresses,
    register: Vgpr,
    size: usize,
    write: bool,
    wave: &mut Wave,
) -> Step<bool> {
    let active = wave.exec();
    let offset = addresses[active.trailing_zeros() as usize % LANES] as u32;
    let mut differs = Row::ZERO;
    differs.set(active, |lane| {
        u32::from(addresses[lane] as u32 != offset).wrapping_neg()
    });
    if !offset.is_multiple_of(4) || differs.to_mask(active) != 0 {
        return Ok(false);
    }
    let rows = wave
        .scratch
        .rows(offset.into(), size, write)
        .map_err(|kind| trouble(*kind, None))?;
    for (row, register) in rows.iter_mut().zip(&mut wave.vgprs[register.into()..]) {
        if write {
            row.blend(active, register)
        } else {
            register.blend(active, row)
        }
    }
    Ok(true)
}

type AccessFn<'a> = dyn FnMut(u64, &mut [u8]) -> Result<(), Box<FaultKind>> + 'a;

/// Calls `access` once for each run of `lanes` with consecutive addresses.
#[inline(always)]
fn by_runs(
    mut lanes: u64,
    addresses: &Addresses,
    size: usize,
    staged: &mut [u8],
    access: &mut AccessFn<'_>,
) -> Step {
    if lanes == 0 {
        return Ok(());
    }
    let mut follows = Row::ZERO;
    for ((flag, next), address) in follows.iter_mut().zip(&addresses[1..]).zip(addresses) {
        *flag = u32::from(address.wrapping_add(size as u64) == *next).wrapping_neg();
    }
    // The lanes whose successor continues their run.
    let continued = follows.to_mask(lanes) & lanes >> 1;
    while lanes != 0 {
        let first = lanes.trailing_zeros() as usize;
        let end = first + (continued >> first).trailing_ones() as usize + 1;
        lanes &= !low_bits(end as u32);
        // A run may fail only because it spans two slices; if not, this finds the lane at fault.
        if access(addresses[first], &mut staged[first * size..end * size]).is_err() {
            for lane in first..end {
                access(addresses[lane], &mut staged[lane * size..][..size])
                    .map_err(|kind| trouble(*kind, Some(lane)))?;
            }
        }
    }
    Ok(())
}
