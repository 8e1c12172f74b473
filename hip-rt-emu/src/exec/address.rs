//! Works out where each lane of a memory instruction points.

use super::scratch::ADD_LANE_ID;
use super::{Step, Wave, unsupported};
use crate::Gpu;
use crate::instruction::{Address, Vgpr};
use crate::simd::{LANES, Row, each_lane, lanes_in};

/// An address for each lane. For LDS and scratch it is an offset, of which 32 bits count.
pub(super) type Addresses = [u64; LANES];

/// The active lanes, by the memory that they point into. A lane in none is past the end of its
/// buffer, so it reads zeros and writes nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Spaces {
    pub global: u64,
    pub lds: u64,
    pub scratch: u64,
}

#[inline(always)]
pub(super) fn resolve(
    address: Address,
    offset: i64,
    size: usize,
    wave: &Wave,
    addresses: &mut Addresses,
) -> Step<Spaces> {
    let active = wave.exec();
    let row = |index: Option<Vgpr>| index.map_or(&Row::ZERO, |register| wave.row(register));
    let none = Spaces::default();
    let (base, index, spaces) = match address {
        Address::Wide { address, flat } => {
            let (low, high) = (wave.row(address), wave.row(address + 1));
            each_lane(active, |lane| {
                addresses[lane] = (u64::from(high[lane]) << 32 | u64::from(low[lane]))
                    .wrapping_add_signed(offset);
            });
            if !flat {
                return Ok(Spaces {
                    global: active,
                    ..none
                });
            }
            let within = |aperture: u64| {
                let mut flags = Row::ZERO;
                flags.set(active, |lane| {
                    u32::from(high[lane] == (aperture >> 32) as u32).wrapping_neg()
                });
                flags.to_mask(active)
            };
            let (lds, scratch) = (within(Gpu::LDS_APERTURE), within(Gpu::SCRATCH_APERTURE));
            return Ok(Spaces {
                global: active & !lds & !scratch,
                lds,
                scratch,
            });
        }
        Address::Based { base, index } => (
            wave.uniform(base),
            wave.row(index),
            Spaces {
                global: active,
                ..none
            },
        ),
        Address::Scratch { base, index } => (
            wave.uniform(base),
            row(index),
            Spaces {
                scratch: active,
                ..none
            },
        ),
        Address::Lds(index) => (
            0,
            wave.row(index),
            Spaces {
                lds: active,
                ..none
            },
        ),
        Address::Buffer {
            descriptor,
            base,
            index,
        } => {
            let (start, limits) = (wave.pair(descriptor), wave.pair(descriptor + 2));
            let stride_and_swizzle = start >> 48;
            // Of the 48 bits of an address, the top one extends.
            let start = ((start << 16) as i64 >> 16) as u64;
            let start = start.wrapping_add(wave.uniform(base));
            if (limits >> 32) as u32 & ADD_LANE_ID != 0 {
                // The base counts the bytes of all lanes together.
                let base = u64::from(start as u32 / wave.lanes.count_ones());
                (
                    base,
                    row(index),
                    Spaces {
                        scratch: active,
                        ..none
                    },
                )
            } else if stride_and_swizzle == 0 {
                return raw_buffer(
                    start,
                    limits as u32,
                    row(index),
                    offset as u32,
                    size,
                    active,
                    addresses,
                );
            } else {
                return Err(unsupported("buffers with a stride or a swizzle"));
            }
        }
    };
    let base = base.wrapping_add_signed(offset);
    each_lane(active, |lane| {
        addresses[lane] = base.wrapping_add(index[lane].into())
    });
    Ok(spaces)
}

fn raw_buffer(
    start: u64,
    length: u32,
    index: &Row,
    offset: u32,
    size: usize,
    active: u64,
    addresses: &mut Addresses,
) -> Step<Spaces> {
    let mut spaces = Spaces::default();
    for lane in lanes_in(active) {
        let offset = u64::from(index[lane]) + u64::from(offset);
        addresses[lane] = start.wrapping_add(offset);
        if offset + size as u64 <= length.into() {
            spaces.global |= 1 << lane;
        } else if offset < length.into() {
            return Err(unsupported(
                "an access that is partly past the end of a buffer descriptor",
            ));
        }
    }
    Ok(spaces)
}
