//! A workgroup's local data share.

use super::address::Group;
use super::{Step, trouble};
use crate::simd::{LANES, Row, lanes_in};
use crate::{Access, FaultKind};

/// The lanes whose addresses are compared at once: as many as the host's vectors hold.
const CHUNK: usize = 8;

/// The `size` bytes at `offset`.
#[inline(always)]
pub(super) fn bytes(
    lds: &mut [u8],
    offset: u64,
    size: usize,
    write: bool,
) -> Result<&mut [u8], Box<FaultKind>> {
    let (total, start) = (lds.len(), offset as u32 as usize);
    (lds.get_mut(start..start.wrapping_add(size)))
        .ok_or_else(|| out_of_range(total, offset, size, write))
}

#[cold]
fn out_of_range(total: usize, offset: u64, size: usize, write: bool) -> Box<FaultKind> {
    Box::new(FaultKind::LdsOutOfRange(Access::within(
        "LDS",
        total as u64,
        offset & 0xffff_ffff,
        size,
        write,
    )))
}

/// Moves one word for each of `registers` in each lane of `group`.
#[inline(always)]
pub(super) fn move_words(
    lds: &mut [u8],
    group: Group,
    indices: &Row,
    registers: &mut [Row],
    write: bool,
) -> Step {
    // Knowing the count and the direction lets the compiler drop the inner loops.
    match (registers, write) {
        (registers @ [_], true) => move_chunks(lds, group, indices, registers, true),
        (registers @ [_], false) => move_chunks(lds, group, indices, registers, false),
        (registers @ [_, _], false) => move_chunks(lds, group, indices, registers, false),
        (registers @ [_, _, _, _], false) => move_chunks(lds, group, indices, registers, false),
        (registers, _) => move_each(lds, group, indices, registers, write),
    }
}

/// Neighbouring lanes mostly move neighbouring words, or all read the same.
#[inline(always)]
fn move_chunks(
    lds: &mut [u8],
    mut group: Group,
    indices: &Row,
    registers: &mut [Row],
    write: bool,
) -> Step {
    const ALL: u64 = (1 << CHUNK) - 1;
    while group.lanes != 0 {
        let first = group.lanes.trailing_zeros() as usize % LANES / CHUNK * CHUNK;
        let (lanes, chunk) = (first..first + CHUNK, &indices[first..first + CHUNK]);
        let start = group.address(indices, first) as u32 as usize;
        let steps_by = |step: u32| {
            let expected = (0..CHUNK as u32).map(|lane| chunk[0].wrapping_add(lane * step));
            let pairs = chunk.iter().zip(expected);
            pairs.fold(0, |any, (index, expected)| any | index ^ expected) == 0
        };
        if group.lanes >> first & ALL != ALL {
            break;
        } else if let [register] = registers
            && steps_by(4)
            && let Some(shared) = lds.get_mut(start..start + CHUNK * 4)
        {
            let own = bytemuck::cast_slice_mut(&mut register[lanes]);
            if write {
                shared.copy_from_slice(own);
            } else {
                own.copy_from_slice(shared);
            }
        } else if !write
            && steps_by(0)
            && let Some(shared) = lds.get(start..start + registers.len() * 4)
        {
            for (register, word) in registers.iter_mut().zip(shared.as_chunks().0) {
                register[lanes.clone()].fill(u32::from_le_bytes(*word));
            }
        } else {
            break;
        }
        group.lanes &= !(ALL << first);
    }
    move_each(lds, group, indices, registers, write)
}

#[inline(always)]
fn move_each(
    lds: &mut [u8],
    group: Group,
    indices: &Row,
    registers: &mut [Row],
    write: bool,
) -> Step {
    for lane in lanes_in(group.lanes) {
        let shared = bytes(
            lds,
            group.address(indices, lane),
            registers.len() * 4,
            write,
        );
        let (words, _) = shared
            .map_err(|kind| trouble(*kind, Some(lane)))?
            .as_chunks_mut();
        for (word, register) in words.iter_mut().zip(&mut *registers) {
            if write {
                *word = register[lane].to_le_bytes();
            } else {
                register[lane] = u32::from_le_bytes(*word);
            }
        }
    }
    Ok(())
}

/// Moves `SIZE` bytes for each lane of `group`, which `data` holds lane after lane.
#[inline(always)]
pub(super) fn move_bytes<const SIZE: usize>(
    lds: &mut [u8],
    group: Group,
    indices: &Row,
    data: &mut [u8],
    write: bool,
) -> Step {
    for lane in lanes_in(group.lanes) {
        let shared = bytes(lds, group.address(indices, lane), SIZE, write)
            .map_err(|kind| trouble(*kind, Some(lane)))?;
        let own = &mut data[lane * SIZE..][..SIZE];
        if write {
            shared.copy_from_slice(own);
        } else {
            own.copy_from_slice(shared);
        }
    }
    Ok(())
}
