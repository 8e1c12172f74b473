//! Builds a vector operation from fields that any of the formats may hold.

use super::names::{self, Third};
use super::operands::{FIRST_VGPR, INLINE_FLOATS, LITERAL};
use super::{Decoder, Decoding, require};
use crate::gpu::Family;
use crate::instruction::{
    Destination, Dpp, EXEC, Field, FlagDestination, Instruction, Modifiers, Operand, Rest, Source,
    VCC, Vector,
};
use crate::ops::{self, Kind, Type, VectorOp};

/// One source as an instruction states it.
#[derive(Clone, Copy, Default)]
pub(super) struct SourceField {
    pub code: u32,
    /// The part of the register, if the instruction selects one.
    pub field: Option<Field>,
    pub sign_extend: bool,
    pub abs: bool,
    pub neg: bool,
    /// Whether a 32-bit float source is converted from 16 bits.
    pub widen: bool,
}

impl SourceField {
    pub fn new(code: u32) -> Self {
        Self {
            code,
            ..Self::default()
        }
    }
}

/// Where an instruction says that its result goes.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// A register; for a 16-bit result, its low half.
    Vector(u32),
    HighHalf(u32),
    Part(u32, Field, Rest),
    Scalar(u32),
    Scc,
}

/// The fields of a vector instruction.
pub(super) struct Fields {
    pub sources: Vec<SourceField>,
    pub target: Target,
    /// The code of the register for a carry or a comparison, if not `vcc`.
    pub flag: Option<u32>,
    pub clamp: bool,
    pub omod: u32,
    pub dpp: Option<Box<Dpp>>,
    /// Whether bit 7 of a 16-bit operand's register number selects the high half.
    pub half_in_bit_7: bool,
}

impl Fields {
    pub fn new(sources: impl IntoIterator<Item = SourceField>, target: Target) -> Self {
        let sources = sources.into_iter().collect();
        Self {
            sources,
            target,
            flag: None,
            clamp: false,
            omod: 0,
            dpp: None,
            half_in_bit_7: false,
        }
    }
}

impl Decoder {
    pub(super) fn vector(&mut self, name: &str, fields: Fields) -> Decoding {
        Ok(Instruction::Vector(Box::new(
            self.vector_operation(name, fields)?,
        )))
    }

    pub(super) fn pair(&mut self, names: [&str; 2], [first, second]: [Fields; 2]) -> Decoding {
        let pair = [
            self.vector_operation(names[0], first)?,
            self.vector_operation(names[1], second)?,
        ];
        Ok(Instruction::Pair(Box::new(pair)))
    }

    pub(super) fn vector_operation(&mut self, name: &str, mut fields: Fields) -> Decoding<Vector> {
        let (name, relative) = match name {
            "movrels_b32" => ("mov_b32", 0b0001),
            "movreld_b32" => ("mov_b32", 0b1000),
            "movrelsd_b32" => ("mov_b32", 0b1001),
            _ => (name, 0),
        };
        let sets_exec = name.starts_with("cmpx_");
        let (name, third) = names::split_third(&name.replace("cmpx_", "cmp_"));
        let mut op = ops::vector(&name, self.family).ok_or("")?;
        let float_result = op.signature.result.is_some_and(|ty| ty.kind == Kind::Float);
        if fields.clamp && !float_result {
            op = ops::saturating(&name).ok_or("clamp")?;
        }
        require(fields.omod == 0 || float_result, "an output modifier")?;

        if fields.half_in_bit_7 {
            split_half_selectors(&op, third, &mut fields);
        }
        place_third(third, &mut fields);
        let moves_bits = ["cndmask", "mov", "cvt_f32_bf16"]
            .iter()
            .any(|stem| name.starts_with(stem));
        let mut sources = Vec::new();
        for (index, &ty) in op.signature.sources.iter().enumerate() {
            let stated = fields.sources.get(index).copied();
            let inline = stated.is_some_and(|it| INLINE_FLOATS.contains(&it.code));
            require(
                !(inline && name.ends_with("bf16") && ty.kind != Kind::Float),
                "an inline float",
            )?;
            sources.push(self.source(stated, ty, moves_bits)?);
        }
        let permutes_register = matches!(sources[0].operand, Operand::Vector(_));
        require(fields.dpp.is_none() || permutes_register, "DPP on a scalar")?;
        Ok(Vector {
            sources,
            destination: self.destination(fields.target, op.signature.result)?,
            flag: self.flag_destination(&op, &fields, sets_exec)?,
            clamp: fields.clamp && float_result,
            output_scale: [0, 1, 2, -1][fields.omod as usize],
            dpp: fields.dpp,
            relative,
            op,
        })
    }

    fn source(
        &mut self,
        stated: Option<SourceField>,
        ty: Type,
        moves_bits: bool,
    ) -> Decoding<Source> {
        let plain = |operand| {
            Ok(Source {
                operand,
                ty,
                modifiers: Modifiers::NONE,
            })
        };
        let stated = match (ty.kind, stated) {
            (Kind::LaneId, _) => return plain(Operand::LaneId),
            (Kind::Flag, _) => {
                let code = stated.map_or(VCC.into(), |stated| stated.code);
                return plain(self.uniform(code, self.mask_type())?);
            }
            (_, stated) => stated.ok_or("")?,
        };
        let signs = ty.kind == Kind::Float || moves_bits;
        require(
            signs || !(stated.abs || stated.neg),
            "abs or neg on an integer",
        )?;
        require(
            ty.bits < 64 || stated.field.is_none(),
            "part of a 64-bit source",
        )?;
        let sign = if ty.bits == 16 { 1 << 15 } else { 1 << 31 };
        let modifiers = Modifiers {
            // Operations of 16 bits ignore the high half anyway.
            field: stated
                .field
                .filter(|&field| ty.bits != 16 || field != Field::half(false))
                .unwrap_or(Field::WORD),
            sign_extend: stated.sign_extend,
            widen: stated.widen,
            clear: if stated.abs { sign } else { 0 },
            flip: if stated.neg { sign } else { 0 },
        };
        let stored = if stated.widen { Type::F16 } else { ty };
        Ok(Source {
            operand: self.operand(stated.code, stored)?,
            ty,
            modifiers,
        })
    }

    fn destination(&mut self, target: Target, result: Option<Type>) -> Decoding<Destination> {
        let Some(ty) = result else {
            return Ok(Destination::None);
        };
        let (index, field, rest) = match target {
            Target::Scc => return Err(""),
            Target::Scalar(code) => return self.sgpr(code, 1).map(Destination::Scalar),
            Target::Vector(index) if ty.bits == 16 && !self.clears_high_half() => {
                (index, Field::half(false), Rest::Keep)
            }
            Target::Vector(index) | Target::Part(index, Field::WORD, _) => {
                return self.vgpr(index, ty.words()).map(Destination::Vector);
            }
            Target::HighHalf(index) if ty.bits == 16 => (index, Field::half(true), Rest::Keep),
            Target::Part(index, field, rest) if ty.bits < 64 => (index, field, rest),
            _ => return Err("op_sel on a wide result"),
        };
        Ok(Destination::Part {
            register: self.vgpr(index, 1)?,
            field,
            rest,
        })
    }

    /// On gfx9, the 16-bit instructions that gfx8 also has clear the other half of their result.
    fn clears_high_half(&self) -> bool {
        const KEEPING: [&str; 13] = [
            "v_mad",
            "v_mac",
            "v_fma",
            "v_div_fixup",
            "v_min3",
            "v_max3",
            "v_med3",
            "v_add_i16",
            "v_sub_i16",
            "v_pk_",
            "v_ashr_pk_",
            "v_bitop3",
            "v_cvt_pk_",
        ];
        let keeps = KEEPING
            .iter()
            .any(|prefix| self.mnemonic.starts_with(prefix));
        self.family.is_cdna() && (!keeps || self.mnemonic.contains("legacy"))
    }

    fn flag_destination(
        &mut self,
        op: &VectorOp,
        fields: &Fields,
        sets_exec: bool,
    ) -> Decoding<FlagDestination> {
        if !op.signature.flag {
            return Ok(FlagDestination::None);
        } else if matches!(fields.target, Target::Scc) {
            return Ok(FlagDestination::Scc);
        } else if sets_exec && self.family >= Family::Rdna2 {
            return Ok(FlagDestination::Mask(EXEC));
        }
        let register = self.sgpr(fields.flag.unwrap_or(VCC.into()), self.mask_type().words())?;
        Ok(if sets_exec {
            FlagDestination::MaskAndExec(register)
        } else {
            FlagDestination::Mask(register)
        })
    }
}

/// Turns bit 7 of each 16-bit register operand into a choice of half.
fn split_half_selectors(op: &VectorOp, third: Third, fields: &mut Fields) {
    for (index, source) in fields.sources.iter_mut().enumerate() {
        let index = if third == Third::LiteralFactor {
            index * 2
        } else {
            index
        };
        let narrow = op
            .signature
            .sources
            .get(index)
            .is_some_and(|ty| ty.bits == 16);
        if narrow && source.code >= FIRST_VGPR + 128 {
            source.code -= 128;
            source.field = Some(Field::half(true));
        }
    }
    if let (Target::Vector(index @ 128..), Some(Type { bits: 16, .. })) =
        (fields.target, op.signature.result)
    {
        fields.target = Target::HighHalf(index - 128);
    }
}

/// Adds the source that has no field of its own.
fn place_third(third: Third, fields: &mut Fields) {
    let (index, field) = match (third, fields.target) {
        (Third::LiteralAddend, _) => return fields.sources.push(SourceField::new(LITERAL)),
        (Third::LiteralFactor, _) => return fields.sources.insert(1, SourceField::new(LITERAL)),
        (Third::Accumulator, Target::Vector(index) | Target::Part(index, ..)) => (index, None),
        (Third::Accumulator, Target::HighHalf(index)) => (index, Some(Field::half(true))),
        _ => return,
    };
    fields.sources.resize(3, SourceField::default());
    fields.sources[2] = SourceField {
        code: FIRST_VGPR + index,
        field,
        ..fields.sources[2]
    };
}
