//! Works out where the lanes of a memory instruction point.

use super::Wave;
use crate::Gpu;
use crate::instruction::{Address, Vgpr};
use crate::simd::{LANES, Row, select_lanes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Lds,
    Scratch,
    /// Past the end of a buffer or of LDS, where loads give zeros and stores do nothing.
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
        Address::Scratch { index, .. } => index,
        Address::Buffer(buffer) => buffer.index,
    };
    register.map_or(&Row::ZERO, |register| wave.row(register))
}

/// The first group among `lanes`, which is nearly always all of them. Its base leaves out the
/// instruction's offset.
#[inline(always)]
pub(super) fn first_group(address: Address, lanes: u64, wave: &Wave) -> Group {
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
            return Group {
                space,
                lanes: select_lanes(lanes, |lane| high[lane] == first),
                base,
            };
        }
        Address::Based { base, .. } => (Space::Global, wave.uniform(base)),
        Address::Scratch { base, .. } => (Space::Scratch, wave.uniform(base)),
        Address::Lds(_) => (Space::Lds, 0),
        Address::Buffer(_) => unreachable!("buffers check their own range"),
    };
    Group { space, lanes, base }
}
