//! gfx950's conversions with a scale.

use super::{Decoder, Decoding, require};
use crate::instruction::{Instruction, Rescale};
use crate::ops::{Element, Type};

impl Decoder {
    /// `name` is what follows `cvt_scalef32_`, as in `pk32_f16_fp6`.
    pub(super) fn rescale(&mut self, name: &str) -> Decoding {
        let (count, to, from) = match *name.split('_').collect::<Vec<_>>() {
            [to, from] => (1, to, from),
            ["pk", to, from] => (2, to, from),
            ["pk32" | "2xpk16", to, from] => (32, to, from),
            _ => return Err(""),
        };
        let named = |name| Element::named(name, self.family).ok_or("");
        let (to, from) = (named(to)?, named(from)?);
        require(!self.bit(15) && self.bits(59, 2) == 0, "an output modifier")?;

        let (codes, fields) = (
            self.long_sources(),
            if from == Element::F32 { 2 } else { 1 },
        );
        let mut sources = Vec::new();
        for (index, code) in (0..).zip(&codes[..fields]) {
            let mut source = self.packed(*code, from, count / fields)?;
            (source.abs, source.negate) = (self.bit(8 + index), [self.bit(61 + index); 2]);
            let modified = source.abs || source.negate[0];
            require(!modified || from == Element::F32, "abs or neg")?;
            source.first_bit = match count * from.bits() {
                8 => self.bits(11, 2) * 8,
                16 => self.bits(11, 1) * 16,
                _ => 0,
            } as usize;
            sources.push(source);
        }
        let size = count * to.bits();
        Ok(Instruction::Rescale(Box::new(Rescale {
            sources,
            scale: self.operand(codes[fields], Type::U32)?,
            to,
            destination: self.vgpr(self.bits(0, 8), size.div_ceil(32) as u16)?,
            first_bit: match size {
                8 => self.bits(13, 2) * 8,
                16 => self.bits(14, 1) * 16,
                _ => 0,
            } as usize,
        })))
    }
}
