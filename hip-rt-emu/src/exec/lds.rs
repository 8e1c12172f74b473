//! A workgroup's local data share.

use super::address::Group;
use super::{Step, trouble};
use crate::simd::{Row, lanes_in};
use crate::{Access, FaultKind};

/// The `size` bytes at `offset`.
#[inline(always)]
pub(super) fn bytes(
    lds: &mut [u8],
    offset: u64,
    size: usize,
    write: bool,
) -> Result<&mut [u8], Box<FaultKind>> {
    let total = lds.len();
    let found = lds
        .get_mut(offset as u32 as usize..)
        .and_then(|rest| rest.get_mut(..size));
    found.ok_or_else(|| out_of_range(total, offset, size, write))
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
    // Knowing the count lets the compiler drop the inner loop.
    match (registers, write) {
        (registers @ [_], true) => move_each(lds, group, indices, registers, true),
        (registers @ [_], false) => move_each(lds, group, indices, registers, false),
        (registers @ [_, _, _, _], false) => move_each(lds, group, indices, registers, false),
        (registers, _) => move_each(lds, group, indices, registers, write),
    }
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
