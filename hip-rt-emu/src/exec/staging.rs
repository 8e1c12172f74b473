//! Converts between registers, which hold a word of every lane, and memory's order of bytes.

use super::vector::write_part;
use crate::instruction::{Field, Format};
use crate::simd::{LANES, Row, each_lane};

/// The most words that one lane moves.
const MAX_WORDS: usize = 4;
const CAPACITY: usize = LANES * MAX_WORDS;

/// The data of one instruction, lane after lane.
pub(super) struct Staging([u32; CAPACITY]);

impl Default for Staging {
    fn default() -> Self {
        Self([0; CAPACITY])
    }
}

impl Staging {
    #[inline(always)]
    pub fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    #[inline(always)]
    pub fn fill(&mut self, registers: &[Row], format: Format, lanes: u64) {
        let (first, shift) = (&registers[0], u32::from(format.field.offset));
        match format.bytes {
            1 => {
                let bytes: &mut [u8; CAPACITY * 4] = bytemuck::cast_mut(&mut self.0);
                each_lane(lanes, |lane| {
                    bytes[lane] = first[lane].wrapping_shr(shift) as u8
                });
            }
            2 => {
                let halves: &mut [u16; CAPACITY * 2] = bytemuck::cast_mut(&mut self.0);
                each_lane(lanes, |lane| {
                    halves[lane] = first[lane].wrapping_shr(shift) as u16
                });
            }
            4 => self.interleave::<1>(registers, lanes),
            8 => self.interleave::<2>(registers, lanes),
            12 => self.interleave::<3>(registers, lanes),
            _ => self.interleave::<4>(registers, lanes),
        }
    }

    #[inline(always)]
    fn interleave<const WORDS: usize>(&mut self, registers: &[Row], lanes: u64) {
        let (registers, staged) = (&registers[..WORDS], self.0.as_chunks_mut::<WORDS>().0);
        each_lane(lanes, |lane| {
            staged[lane] = std::array::from_fn(|word| registers[word][lane])
        });
    }

    #[inline(always)]
    fn column<const WORDS: usize>(&self, word: usize, row: &mut Row, lanes: u64) {
        let staged = self.0.as_chunks::<WORDS>().0;
        each_lane(lanes, |lane| row[lane] = staged[lane][word % WORDS]);
    }

    #[inline(always)]
    pub fn drain(&self, registers: &mut [Row], format: Format, lanes: u64) {
        let bytes: &[u8; CAPACITY * 4] = bytemuck::cast_ref(&self.0);
        let halves: &[u16; CAPACITY * 2] = bytemuck::cast_ref(&self.0);
        let mut row = Row::ZERO;
        for (word, register) in registers.iter_mut().enumerate() {
            match format.bytes {
                1 => each_lane(lanes, |lane| row[lane] = extend(bytes[lane].into(), format)),
                2 => each_lane(lanes, |lane| {
                    row[lane] = extend(halves[lane].into(), format)
                }),
                4 => self.column::<1>(word, &mut row, lanes),
                8 => self.column::<2>(word, &mut row, lanes),
                12 => self.column::<3>(word, &mut row, lanes),
                _ => self.column::<4>(word, &mut row, lanes),
            }
            if format.field == Field::WORD {
                register.blend(lanes, &row);
            } else {
                write_part(register, format.field, format.rest, lanes, &mut row);
            }
        }
    }
}

/// Extends a loaded byte or half to a word.
#[inline(always)]
pub(super) fn extend(value: u32, format: Format) -> u32 {
    let unused = if format.bytes == 1 { 24 } else { 16 };
    let top = value << unused;
    if format.signed {
        (top as i32 >> unused) as u32
    } else {
        top >> unused
    }
}
