//! VOP3P: packed maths, mixed precision, dot products and accumulation registers.

use super::operands::FIRST_VGPR;
use super::vector::{Fields, SourceField, Target};
use super::{Decoder, Decoding, require};
use crate::instruction::{FIRST_AGPR, Field, Instruction, Operand, Rest};

/// What VOP3P says about one source, for the low and the high half of the result.
#[derive(Clone, Copy)]
struct Packed {
    code: u32,
    take_high: [bool; 2],
    negate: [bool; 2],
}

impl Decoder {
    pub(super) fn vop3p(&mut self, name: &str) -> Decoding {
        let (codes, destination) = (self.long_sources(), self.bits(0, 8));
        let sources = [0, 1, 2].map(|index| Packed {
            code: codes[index as usize],
            take_high: [
                self.bit(11 + index),
                self.bit(if index == 2 { 14 } else { 59 + index }),
            ],
            negate: [self.bit(61 + index), self.bit(8 + index)],
        });
        let agpr = u32::from(FIRST_AGPR);
        let plain_move = |from, to| Fields::new([SourceField::new(from)], Target::Vector(to));
        match name {
            "accvgpr_read_b32" => self.vector(
                "mov_b32",
                plain_move(FIRST_VGPR + agpr + codes[0] % FIRST_VGPR, destination),
            ),
            "accvgpr_write_b32" => self.vector("mov_b32", plain_move(codes[0], agpr + destination)),
            "fma_mix_f32" => self.mixed("fma_f32", sources, Target::Vector(destination)),
            "fma_mixlo_f16" => self.mixed("fma_mix_f16", sources, Target::Vector(destination)),
            "fma_mixhi_f16" => self.mixed("fma_mix_f16", sources, Target::HighHalf(destination)),
            "pk_mov_b32" => {
                // Each half of the result has a source of its own, and uses its low selector.
                let fields = [0, 1].map(|half| {
                    Fields::new(
                        [word_of(sources[half as usize], 0)],
                        Target::Vector(destination + half),
                    )
                });
                self.pair(["mov_b32"; 2], fields)
            }
            _ if name.starts_with("mfma_") => self.mfma(name),
            _ if name.starts_with("wmma_") => self.wmma(name),
            _ if name.starts_with("dot") => self.dot(name, sources, destination),
            _ => self.halves(
                name.strip_prefix("pk_").ok_or("")?,
                sources,
                destination,
                self.bit(15),
            ),
        }
    }

    /// `v_pk_fmac_f16`, which is packed though its format is VOP2.
    pub(super) fn packed_accumulate(&mut self, codes: &[u32], destination: u32) -> Decoding {
        require(!(128..255).contains(&codes[0]), "an inline constant")?;
        let codes = [codes[0], codes[1], FIRST_VGPR + destination];
        let sources = codes.map(|code| Packed {
            code,
            take_high: [false, true],
            negate: [false; 2],
        });
        self.halves("fma_f16", sources, destination, false)
    }

    /// The plain operation `name`, once for each half.
    fn halves(
        &mut self,
        name: &str,
        sources: [Packed; 3],
        destination: u32,
        clamp: bool,
    ) -> Decoding {
        let fields = [0, 1].map(|half| {
            let fields = if name.ends_with("f32") {
                Fields::new(
                    sources.map(|source| word_of(source, half)),
                    Target::Vector(destination + half as u32),
                )
            } else {
                let sources = sources.map(|source| SourceField {
                    field: Some(Field::half(source.take_high[half])),
                    neg: source.negate[half],
                    ..SourceField::new(source.code)
                });
                Fields::new(
                    sources,
                    Target::Part(destination, Field::half(half == 1), Rest::Keep),
                )
            };
            Fields { clamp, ..fields }
        });
        self.pair([name; 2], fields)
    }

    /// Here the high selector marks a 16-bit source, and the high negation means `abs`.
    fn mixed(&mut self, name: &str, sources: [Packed; 3], target: Target) -> Decoding {
        let sources = sources.map(
            |Packed {
                 code,
                 take_high: [high, widen],
                 negate: [neg, abs],
             }| SourceField {
                field: widen.then_some(Field::half(high)),
                widen,
                neg,
                abs,
                ..SourceField::new(code)
            },
        );
        let mut fields = Fields {
            clamp: self.bit(15),
            ..Fields::new(sources, target)
        };
        self.dpp(&mut fields)?;
        self.vector(name, fields)
    }

    fn dot(&mut self, name: &str, mut sources: [Packed; 3], destination: u32) -> Decoding {
        let mut name = name.to_owned();
        if name.contains("_iu") {
            name.push('_');
            for source in &mut sources[..2] {
                name.push(if std::mem::take(&mut source.negate[0]) {
                    's'
                } else {
                    'u'
                });
            }
        }
        let signed_floats = match name.split_once("_f32") {
            Some(("dot2", _)) => 0..3,
            Some(_) => 2..3,
            None => 0..0,
        };
        for (index, source) in sources.iter().enumerate() {
            require(
                signed_floats.contains(&index) || source.negate == [false; 2],
                "neg",
            )?;
        }
        let mut fields = Fields::new(
            sources.map(|source| SourceField::new(source.code)),
            Target::Vector(destination),
        );
        [fields.sources[2].neg, fields.sources[2].abs] = sources[2].negate;
        fields.clamp = self.bit(15);
        self.dpp(&mut fields)?;

        let mut vector = self.vector_operation(&name, fields)?;
        for (
            source,
            Packed {
                take_high, negate, ..
            },
        ) in vector.sources[..2].iter_mut().zip(sources)
        {
            source.modifiers.flip = u32::from(negate[0]) << 15 | u32::from(negate[1]) << 31;
            if name.starts_with("dot2") && take_high != [false, true] {
                let Operand::Constant(value) = &mut source.operand else {
                    return Err("op_sel");
                };
                let [low, high] = take_high.map(|high| *value >> Field::half(high).offset & 0xffff);
                *value = low | high << 16;
            }
        }
        Ok(Instruction::Vector(Box::new(vector)))
    }
}

/// The word of a 64-bit source that one half of a packed 32-bit operation reads.
fn word_of(source: Packed, half: usize) -> SourceField {
    const ZERO: u32 = 128;
    const MINUS_ONE: u32 = 193;
    let code = match source.code {
        code if !source.take_high[half] => code,
        code @ (0..128 | FIRST_VGPR..) => code + 1,
        193..=208 => MINUS_ONE,
        _ => ZERO,
    };
    SourceField {
        neg: source.negate[half],
        ..SourceField::new(code)
    }
}
