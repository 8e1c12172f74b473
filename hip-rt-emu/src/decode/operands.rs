//! Registers and constants, from their codes.

use std::ops::RangeInclusive;

use super::listing::Listed;
use super::{Decoder, Decoding, require};
use crate::Gpu;
use crate::gpu::Family;
use crate::instruction::{DISCARD, EXEC, FIRST_AGPR, M0, Operand, Sgpr, VCC, Vgpr};
use crate::ops::{Float, Half, Kind, Type};

pub(super) const LITERAL: u32 = 255;
/// The code of `v0` in a field that can name any source.
pub(super) const FIRST_VGPR: u32 = 256;

pub(super) const INLINE_FLOATS: RangeInclusive<u32> = 240..=248;

/// The inline constants from code 240. The last is 1/2π, as the hardware rounds it.
const FLOATS: [f64; 9] = [
    0.5,
    -0.5,
    1.0,
    -1.0,
    2.0,
    -2.0,
    4.0,
    -4.0,
    f64::from_bits(0x3fc4_5f30_6dc9_c882),
];

impl Decoder {
    /// The type of a mask with one bit for each lane.
    pub(super) fn mask_type(&self) -> Type {
        if self.wave64 { Type::U64 } else { Type::U32 }
    }

    pub(super) fn is_null(&self, code: u32) -> bool {
        code == if self.family >= Family::Rdna3 {
            124
        } else {
            125
        }
    }

    /// `count` scalar registers.
    pub(super) fn sgpr(&mut self, code: u32, count: u16) -> Decoding<Sgpr> {
        if self.is_null(code) {
            return Ok(DISCARD);
        }
        require(
            code + u32::from(count) <= 128,
            "a scalar register out of range",
        )?;
        let register = if matches!(code, 124 | 125) {
            M0
        } else {
            code as Sgpr
        };
        self.operands.push(Listed::Scalar(register.into(), count));
        Ok(register)
    }

    /// `count` vector registers, or from [`FIRST_AGPR`] on, accumulation registers.
    pub(super) fn vgpr(&mut self, index: u32, count: u16) -> Decoding<Vgpr> {
        let register = index as Vgpr;
        require(
            register % FIRST_AGPR + count <= FIRST_AGPR,
            "a vector register out of range",
        )?;
        self.operands.push(Listed::Vector(register, count));
        Ok(register)
    }

    /// The vector register that a source field names, where nothing else is allowed.
    pub(super) fn vgpr_source(&mut self, code: u32) -> Decoding<Vgpr> {
        self.vgpr(code.checked_sub(FIRST_VGPR).ok_or("a scalar source")?, 1)
    }

    /// A source that is the same for every lane.
    pub(super) fn uniform(&mut self, code: u32, ty: Type) -> Decoding<Operand> {
        require(code < FIRST_VGPR, "a vector register as a scalar source")?;
        self.operand(code, ty)
    }

    pub(super) fn operand(&mut self, code: u32, ty: Type) -> Decoding<Operand> {
        let wide = ty.bits == 64;
        let value = match code {
            _ if self.is_null(code) => return Ok(Operand::Constant(0)),
            0..128 if wide => return self.sgpr(code, 2).map(Operand::ScalarPair),
            0..128 => return self.sgpr(code, 1).map(Operand::Scalar),
            FIRST_VGPR.. => {
                return self
                    .vgpr(code - FIRST_VGPR, ty.words())
                    .map(Operand::Vector);
            }
            128..=192 => u64::from(code - 128),
            193..=208 => (192 - i64::from(code)) as u64,
            235 => Gpu::LDS_APERTURE,
            236 => Gpu::LDS_APERTURE + u64::from(u32::MAX),
            237 => Gpu::SCRATCH_APERTURE,
            238 => Gpu::SCRATCH_APERTURE + u64::from(u32::MAX),
            240..=248 => inline_float(FLOATS[code as usize - 240], ty),
            251 => return Ok(Operand::MaskIsZero(VCC)),
            252 => return Ok(Operand::MaskIsZero(EXEC)),
            253 => return Ok(Operand::Scc),
            LITERAL => self.literal(ty)?,
            _ => return Err("a special source register"),
        };
        Ok(self.constant(if wide { value } else { value & 0xffff_ffff }))
    }

    pub(super) fn constant(&mut self, value: u64) -> Operand {
        self.operands.push(Listed::Constant(value));
        Operand::Constant(value)
    }

    pub(super) fn offset(&mut self, offset: i64) -> i64 {
        self.operands.push(Listed::Offset(offset));
        offset
    }

    fn literal(&mut self, ty: Type) -> Decoding<u64> {
        let word = *self.words.get(self.length).ok_or("a literal")?;
        self.has_literal = true;
        Ok(match (ty.kind, ty.bits) {
            (Kind::Float, 64) => u64::from(word) << 32,
            (Kind::Signed, 64) => i64::from(word as i32) as u64,
            _ => word.into(),
        })
    }
}

/// Integer operations of 16 bits see the low half of the 32-bit float.
fn inline_float(value: f64, ty: Type) -> u64 {
    match (ty.kind, ty.bits) {
        (_, 64) => value.to_bits(),
        (Kind::Float, 16) | (Kind::Halves, _) => Half::new(value).0.into(),
        _ => (value as f32).to_bits().into(),
    }
}
