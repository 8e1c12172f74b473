//! Data-parallel primitives: fixed permutations of a source's lanes.

use std::array;

use super::operands::FIRST_VGPR;
use super::vector::Fields;
use super::{Decoder, Decoding};
use crate::instruction::Dpp;
use crate::simd::LANES;

// The first source's codes in instructions that have a DPP word.
const DPP8: u32 = 233;
const DPP8_READING_INACTIVE: u32 = 234;
const DPP16: u32 = 250;

impl Decoder {
    /// Takes in the DPP word, if there is one, and says whether it has room for modifiers.
    pub(super) fn dpp(&mut self, fields: &mut Fields) -> Decoding<bool> {
        let (code, at) = (fields.sources[0].code, self.length as u32 * 32);
        let dpp = match code {
            DPP16 => self.dpp16(at)?,
            DPP8 | DPP8_READING_INACTIVE if !self.family.is_cdna() => Dpp {
                from: array::from_fn(|lane| {
                    Some(lane as u8 & !7 | self.bits(at + 8 + lane as u32 % 8 * 3, 3) as u8)
                }),
                enabled: u64::MAX,
                zero_fill: true,
                read_inactive: code == DPP8_READING_INACTIVE,
            },
            _ => return Ok(false),
        };
        self.length += 1;
        fields.sources[0].code = FIRST_VGPR + self.bits(at, 8);
        fields.dpp = Some(Box::new(dpp));
        Ok(code == DPP16)
    }

    fn dpp16(&self, at: u32) -> Decoding<Dpp> {
        let mut from = [None; LANES];
        for (lane, from) in (0..).zip(&mut from) {
            *from = source_lane(self.bits(at + 8, 9), lane, self.family.is_cdna())?;
        }
        let in_masks =
            |lane: &u32| self.bit(at + 24 + lane / 4 % 4) && self.bit(at + 28 + lane / 16);
        Ok(Dpp {
            from,
            enabled: (0..LANES as u32)
                .filter(in_masks)
                .map(|lane| 1 << lane)
                .sum(),
            zero_fill: self.bit(at + 19),
            read_inactive: !self.family.is_cdna() && self.bit(at + 18),
        })
    }
}

/// The lane that `lane` reads under `control`. Only gfx9 can reach outside a row of 16.
fn source_lane(control: u32, lane: u8, gfx9: bool) -> Decoding<Option<u8>> {
    let (row, column, amount) = (lane & !15, lane & 15, control as u8 & 15);
    Ok(match control {
        0..=0xff => Some(lane & !3 | control as u8 >> (lane % 4 * 2) & 3),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => column.checked_sub(amount).map(|column| row | column),
        0x121..=0x12f => Some(row | column.wrapping_sub(amount) & 15),
        0x130 if gfx9 => (lane < 63).then_some(lane + 1),
        0x134 if gfx9 => Some((lane + 1) % 64),
        0x138 if gfx9 => lane.checked_sub(1),
        0x13c if gfx9 => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 if gfx9 => row.checked_sub(1),
        0x143 if gfx9 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row | amount),
        0x160..=0x16f if !gfx9 => Some(lane ^ amount),
        _ => return Err("a reserved DPP control"),
    })
}
