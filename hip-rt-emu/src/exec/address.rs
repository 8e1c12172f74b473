//! Works out where the lanes of a memory instruction point.

use super::scratch::ADD_LANE_ID;
use super::{Step, Wave, unsupported};
use crate::Gpu;
use crate::instruction::{Address, Vgpr};
use crate::simd::{LANES, Row, select_lanes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Lds,
    Scratch,
    /// Past the end of a buffer, where loads give zeros and stores do nothing.
    Nowhere,
}

/// Lanes that point into the same memory, each at one base plus a 32-bit index of its own.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub space: Space,
    pub lanes: u64,
    pub base: u64,
}

impl Group {
    /// For LDS and scratch, only the low 32 bits of this count.
    #[inline(always)]
    pub fn address(&self, indices: &Row, lane: usize) -> u64 {
        self.base.wrapping_add(indices[lane % LANES].into())
    }
}

/// The register that holds each lane's index.
#[inline(always)]
pub(super) fn indices(address: Address, wave: &Wave) -> &Row {
    let register: Option<Vgpr> = match address {
        Address::Wide { address: index, .. }
        | Address::Based { index, .. }
        | Address::Lds(index) => Some(index),
        Address::Scratch { index, .. } | Address::Buffer { index, .. } => index,
    };
    register.map_or(&Row::ZERO, |register| wave.row(register))
}

/// The first group among `lanes`, which is nearly always all of them. Its base leaves out the
/// instruction's offset, but a buffer's range check needs that and the access's `size`.
#[inline(always)]
pub(super) fn first_group(
    address: Address,
    lanes: u64,
    offset: i64,
    size: usize,
    wave: &Wave,
) -> Step<Group> {
    let (space, base) = match address {
        Address::Wide { address, flat } => {
            let high = wave.row(address + 1);
            let first = high[lanes.trailing_zeros() as usize % LANES];
            let base = u64::from(first) << 32;
            let space = match base {
                Gpu::LDS_APERTURE if flat => Space::Lds,
                Gpu::SCRATCH_APERTURE if flat => Space::Scratch,
                _ => Space::Global,
            };
            return Ok(Group {
                space,
                lanes: select_lanes(lanes, |lane| high[lane] == first),
                base,
            });
        }
        Address::Based { base, .. } => (Space::Global, wave.uniform(base)),
        Address::Scratch { base, .. } => (Space::Scratch, wave.uniform(base)),
        Address::Lds(_) => (Space::Lds, 0),
        Address::Buffer {
            descriptor, base, ..
        } => {
            let (start, limits) = (wave.pair(descriptor), wave.pair(descriptor + 2));
            let stride_and_swizzle = start >> 48;
            // Of the 48 bits of an address, the top one extends.
            let start = (((start << 16) as i64 >> 16) as u64).wrapping_add(wave.uniform(base));
            if (limits >> 32) as u32 & ADD_LANE_ID != 0 {
                // The base counts the bytes of all lanes together.
                (
                    Space::Scratch,
                    (start as u32 >> wave.lanes.trailing_ones().ilog2()).into(),
                )
            } else if stride_and_swizzle == 0 {
                let room = i64::from(limits as u32) - offset;
                return raw_buffer(start, room, size, indices(address, wave), lanes);
            } else {
                return Err(unsupported("buffers with a stride or a swizzle"));
            }
        }
    };
    Ok(Group { space, lanes, base })
}

/// `room` is the least index that is out of range.
fn raw_buffer(base: u64, room: i64, size: usize, indices: &Row, lanes: u64) -> Step<Group> {
    let inside = select_lanes(lanes, |lane| i64::from(indices[lane]) + size as i64 <= room);
    if inside != 0 {
        Ok(Group {
            space: Space::Global,
            lanes: inside,
            base,
        })
    } else if select_lanes(lanes, |lane| i64::from(indices[lane]) < room) == 0 {
        Ok(Group {
            space: Space::Nowhere,
            lanes,
            base,
        })
    } else {
        Err(unsupported(
            "an access that is partly past the end of a buffer descriptor",
        ))
    }
}
