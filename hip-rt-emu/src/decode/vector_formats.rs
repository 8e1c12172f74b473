//! Where the vector formats keep their fields: VOP1, VOP2, VOPC, SDWA, VOP3 and VOPD.

use super::operands::FIRST_VGPR;
use super::table::Encoding;
use super::vector::{Fields, SourceField, Target};
use super::{Decoder, Decoding, names, require};
use crate::gpu::Family;
use crate::instruction::{FIRST_AGPR, Field, Instruction, Rest};
use crate::ops;

/// The first source's code in an instruction that has an SDWA word.
const SDWA: u32 = 249;

impl Decoder {
    /// VOP1, VOP2 and VOPC, with any SDWA or DPP word.
    pub(super) fn short_vector(&mut self, name: &str, one_source: bool) -> Decoding {
        let (first, destination) = (self.bits(0, 9), self.bits(17, 8));
        match name {
            "nop" | "pipeflush" => return Ok(Instruction::Nothing),
            "readfirstlane_b32" => return self.read_lane(first, None, destination),
            "permlane64_b32" => return self.swap_halves(first, destination),
            "permlane16_swap_b32" | "permlane32_swap_b32" => {
                return self.swap_lanes(name, first, destination);
            }
            "swap_b32" | "swap_b16" => return self.swap(name, first, destination),
            "accvgpr_mov_b32" => {
                let agpr = u32::from(FIRST_AGPR);
                let source = SourceField::new(FIRST_VGPR + agpr + first % FIRST_VGPR);
                return self.vector(
                    "mov_b32",
                    Fields::new([source], Target::Vector(agpr + destination)),
                );
            }
            _ => {}
        }
        let codes = [first, FIRST_VGPR + self.bits(9, 8)];
        let codes = &codes[..if one_source { 1 } else { 2 }];
        let mut fields = Fields::new(
            codes.iter().copied().map(SourceField::new),
            Target::Vector(destination),
        );
        if name == "pk_fmac_f16" {
            return self.packed_accumulate(codes, destination);
        }
        fields.half_in_bit_7 = self.family >= Family::Rdna3;
        if first == SDWA && self.family < Family::Rdna3 {
            self.sdwa(&mut fields, name.starts_with("cmp"))?;
        } else if self.dpp(&mut fields)? {
            for (source, at) in fields.sources.iter_mut().zip([52, 54]) {
                (source.neg, source.abs) = (self.bit(at), self.bit(at + 1));
            }
        }
        self.vector(name, fields)
    }

    fn sdwa(&mut self, fields: &mut Fields, compares: bool) -> Decoding<()> {
        self.length = 2;
        let select = |selector: u32| match selector as u8 {
            byte @ 0..4 => Ok(Field {
                offset: byte * 8,
                width: 8,
            }),
            half @ (4 | 5) => Ok(Field::half(half == 5)),
            6 => Ok(Field::WORD),
            _ => Err("a reserved SDWA selector"),
        };
        for (source, (register, at)) in fields.sources.iter_mut().zip([(32, 48), (9, 56)]) {
            *source = SourceField {
                code: self.bits(register, 8) + if self.bit(at + 7) { 0 } else { FIRST_VGPR },
                field: Some(select(self.bits(at, 3))?),
                sign_extend: self.bit(at + 3),
                neg: self.bit(at + 4),
                abs: self.bit(at + 5),
                widen: false,
            };
        }
        if compares {
            fields.flag = self.bit(47).then(|| self.bits(40, 7));
        } else {
            let rest = [Rest::Zero, Rest::SignExtend, Rest::Keep]
                .get(self.bits(43, 2) as usize)
                .copied();
            fields.target = Target::Part(
                self.bits(17, 8),
                select(self.bits(40, 3))?,
                rest.ok_or("a reserved dst_unused")?,
            );
            (fields.clamp, fields.omod) = (self.bit(45), self.bits(46, 2));
        }
        Ok(())
    }

    fn swap(&mut self, name: &str, source: u32, destination: u32) -> Decoding {
        let source = source.checked_sub(FIRST_VGPR).ok_or("a scalar source")?;
        let fields = [(source, destination), (destination, source)].map(|(from, to)| Fields {
            half_in_bit_7: true,
            ..Fields::new([SourceField::new(FIRST_VGPR + from)], Target::Vector(to))
        });
        self.pair(
            [&name.replace("swap", "mov"); 2].map(String::as_str),
            fields,
        )
    }

    /// The codes of the three sources of VOP3 and VOP3P.
    pub(super) fn long_sources(&self) -> [u32; 3] {
        [32, 41, 50].map(|at| self.bits(at, 9))
    }

    pub(super) fn vop3(&mut self, name: &str) -> Decoding {
        let (codes, destination) = (self.long_sources(), self.bits(0, 8));
        match name {
            "nop" | "pipeflush" => return Ok(Instruction::Nothing),
            "readfirstlane_b32" => return self.read_lane(codes[0], None, destination),
            "readlane_b32" => return self.read_lane(codes[0], Some(codes[1]), destination),
            "writelane_b32" => return self.write_lane(codes, destination),
            "permlane16_swap_b32" | "permlane32_swap_b32" => {
                return self.swap_lanes(name, codes[0], destination);
            }
            "bitop3_b32" | "bitop3_b16" => return self.truth_table(name, codes, destination),
            _ if name.starts_with("permlane") => {
                return self.permute_rows(name, codes, destination);
            }
            _ => {}
        }
        if let Some(name) = name.strip_prefix("cvt_scalef32_") {
            return self.rescale(name);
        }
        let (name, target) = match name.strip_prefix("s_") {
            Some(name) => (name, Target::Scalar(destination)),
            None => (name, Target::Vector(destination)),
        };
        let mut fields = Fields::new(codes.map(SourceField::new), target);
        (fields.clamp, fields.omod) = (self.bit(15), self.bits(59, 2));
        for (source, at) in fields.sources.iter_mut().zip(61..) {
            source.neg = self.bit(at);
        }

        let plain_name = names::split_third(&name.replace("cmpx_", "cmp_")).0;
        let signature = ops::vector(&plain_name, self.family).ok_or("")?.signature;
        if signature.flag && signature.result.is_some() {
            // The carry's register takes the place of `abs` and `op_sel`.
            fields.flag = Some(self.bits(8, 7));
        } else if matches!(name, "cvt_f32_fp8" | "cvt_f32_bf8") {
            // Here `op_sel` numbers a byte, with its two bits exchanged.
            let byte = (self.bits(11, 1) << 1 | self.bits(12, 1)) as u8;
            fields.sources[0].field = Some(Field {
                offset: byte * 8,
                width: 8,
            });
        } else {
            fields.flag = Some(destination);
            for (index, (source, ty)) in (0..).zip(fields.sources.iter_mut().zip(signature.sources))
            {
                source.abs = self.bit(8 + index);
                if self.bit(11 + index) {
                    require(ty.bits == 16, "op_sel on a wide source")?;
                    source.field = Some(Field::half(true));
                }
            }
            if name.starts_with("cvt_sr_") {
                let field = Field {
                    offset: self.bits(13, 2) as u8 * 8,
                    width: 8,
                };
                fields.target = Target::Part(destination, field, Rest::Keep);
            } else if self.bit(14) && matches!(target, Target::Vector(_)) {
                fields.target = Target::HighHalf(destination);
            }
        }
        if self.family >= Family::Rdna3 {
            self.dpp(&mut fields)?;
        }
        self.vector(name, fields)
    }

    /// `v_bitop3`, whose table takes the place of the modifiers.
    fn truth_table(&mut self, name: &str, codes: [u32; 3], destination: u32) -> Decoding {
        let table = self.bits(59, 2) << 6 | self.bits(8, 3) << 3 | self.bits(61, 3);
        let mut fields = Fields::new(codes.map(SourceField::new), Target::Vector(destination));
        if name.ends_with("b16") {
            for (source, at) in fields.sources.iter_mut().zip(11..) {
                source.field = Some(Field::half(self.bit(at)));
            }
            if self.bit(14) {
                fields.target = Target::HighHalf(destination);
            }
        }
        self.vector(&format!("{name}_{table}"), fields)
    }

    pub(super) fn vopd(&mut self, encoding: &Encoding) -> Decoding {
        // The table's opcode field is the second half's; the first's shares its numbers.
        let second = self.mnemonic;
        self.mnemonic = encoding.mnemonic(self.bits(22, 4)).ok_or("")?;
        self.partner = Some(second);
        require(!self.wave64, "64 lanes")?;
        let first_destination = self.bits(56, 8);
        let second_destination = self.bits(49, 7) << 1 | !first_destination & 1;
        let fields = [(0, first_destination), (32, second_destination)].map(|(at, destination)| {
            let codes = [self.bits(at, 9), FIRST_VGPR + self.bits(at + 9, 8)];
            Fields::new(codes.map(SourceField::new), Target::Vector(destination))
        });
        self.pair(
            [&names::shared(self.mnemonic), &names::shared(second)],
            fields,
        )
    }
}
