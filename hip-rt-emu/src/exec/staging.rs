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
    pub fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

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
            _ => {
                for (word, register) in registers.iter().enumerate() {
                    each_lane(lanes, |lane| {
                        self.0[place(lane, word, registers.len())] = register[lane]
                    });
                }
            }
        }
    }

    pub fn drain(&self, registers: &mut [Row], format: Format, lanes: u64) {
        let bytes: &[u8; CAPACITY * 4] = bytemuck::cast_ref(&self.0);
        let halves: &[u16; CAPACITY * 2] = bytemuck::cast_ref(&self.0);
        let (words, mut row) = (registers.len(), Row::ZERO);
        for (word, register) in registers.iter_mut().enumerate() {
            match format.bytes {
                1 => each_lane(lanes, |lane| row[lane] = extend(bytes[lane].into(), format)),
                2 => each_lane(lanes, |lane| {
                    row[lane] = extend(halves[lane].into(), format)
                }),
                _ => each_lane(lanes, |lane| row[lane] = self.0[place(lane, word, words)]),
            }
            if format.field == Field::WORD {
                register.blend(lanes, &row);
            } else {
                write_part(register, format.field, format.rest, lanes, &mut row);
            }
        }
    }
}

/// The index of one of a lane's `words`. The remainder only spares a bounds check.
#[inline(always)]
fn place(lane: usize, word: usize, words: usize) -> usize {
    lane.wrapping_mul(words).wrapping_add(word) % CAPACITY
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
