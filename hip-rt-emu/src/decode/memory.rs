//! The memory formats: scalar loads, and flat, global, scratch and buffer accesses.

use super::{Decoder, Decoding, names, require};
use crate::gpu::Family;
use crate::instruction::{
    Action, Address, Atomic, Buffer, FIRST_AGPR, Format, Hardware, Instruction, Onward, Operand,
    Relay, ScalarLoad, Transfer, Transposition,
};
use crate::ops::{self, Type};

/// The code in a scalar address field that means "off" on gfx9, and "no address at all" on gfx10.
const OFF: u32 = 0x7f;

/// The data fields of a vector memory instruction.
struct Data {
    source: u32,
    destination: u32,
    /// Whether an atomic operation returns the old value.
    returns: bool,
}

impl Decoder {
    pub(super) fn smem(&mut self, name: &str) -> Decoding {
        let destination = self.bits(6, 7);
        let format = match name {
            "memtime" => return self.read(Hardware::Cycles, Type::U64, destination),
            "memrealtime" => return self.read(Hardware::WallClock, Type::U64, destination),
            "dcache_inv" | "dcache_inv_vol" | "dcache_wb" | "dcache_wb_vol" | "gl1_inv" => {
                return Ok(Instruction::Nothing);
            }
            _ if name.contains("prefetch") => return Ok(Instruction::Nothing),
            _ => names::format(name.strip_prefix("load_").ok_or("")?, false)?,
        };
        let index_field = self.bits(57, 7);
        let (index, offset) = match self.family {
            Family::Rdna4 => (Some(index_field), self.signed_bits(32, 24)),
            Family::Rdna2 | Family::Rdna3 | Family::Rdna35 => {
                (Some(index_field), self.signed_bits(32, 21))
            }
            _ if self.bit(17) => (
                self.bit(14).then_some(index_field),
                self.signed_bits(32, 21),
            ),
            _ => (
                Some(if self.bit(14) {
                    index_field
                } else {
                    self.bits(32, 7)
                }),
                0,
            ),
        };
        Ok(Instruction::ScalarLoad(ScalarLoad {
            base: self.uniform(self.bits(0, 6) * 2, Type::U64)?,
            index: self.optional(index, Type::U32)?,
            offset: self.offset(offset),
            destination: self.sgpr(destination, format.words())?,
            format,
        }))
    }

    fn optional(&mut self, code: Option<u32>, ty: Type) -> Decoding<Operand> {
        code.map_or(Ok(Operand::Constant(0)), |code| self.uniform(code, ty))
    }

    /// The flat format, in its `flat`, `global` or `scratch` segment.
    pub(super) fn flat(&mut self, name: &str, segment: &str) -> Decoding {
        if controls_caches(name) {
            return Ok(Instruction::Nothing);
        }
        let (vector, scalar, data) = if self.family == Family::Rdna4 {
            let data = Data {
                source: self.bits(55, 8),
                destination: self.bits(32, 8),
                returns: self.bit(52),
            };
            (self.bits(64, 8), self.bits(0, 7), data)
        } else {
            let returns = self.bit(if self.family.is_gfx11() { 14 } else { 16 });
            let [source, destination] = [40, 56].map(|at| self.data_register(at));
            (
                self.bits(32, 8),
                self.bits(48, 7),
                Data {
                    source,
                    destination,
                    returns,
                },
            )
        };
        let base = Some(scalar).filter(|&code| code != OFF && !self.is_null(code));
        let address = match (segment, base) {
            ("scratch", _) => {
                let indexed = match self.family {
                    Family::Cdna2 => scalar == OFF,
                    Family::Cdna3 | Family::Cdna4 => self.bit(13),
                    Family::Rdna2 => self.is_null(scalar),
                    Family::Rdna3 | Family::Rdna35 => self.bit(55),
                    Family::Rdna4 => self.bit(49),
                };
                let index = indexed.then(|| self.vgpr(vector, 1)).transpose()?;
                Address::Scratch {
                    base: self.optional(base, Type::U32)?,
                    index,
                }
            }
            ("global", Some(base)) => Address::Based {
                base: self.uniform(base, Type::U64)?,
                index: self.vgpr(vector, 1)?,
            },
            _ => Address::Wide {
                address: self.vgpr(vector, 2)?,
                flat: segment == "flat",
            },
        };
        let offset = match (self.family, segment) {
            (Family::Rdna4, _) => self.signed_bits(72, 24),
            (Family::Rdna2, "flat") => self.bits(0, 11).into(),
            (Family::Rdna2, _) => self.signed_bits(0, 12),
            (_, "flat") => self.bits(0, 12).into(),
            _ => self.signed_bits(0, 13),
        };
        if let Some(format) = name.strip_prefix("load_lds_") {
            self.load_to_lds(format, address, offset)
        } else if matches!(self.family, Family::Cdna2 | Family::Rdna2) && self.bit(13) {
            self.load_to_lds(name.strip_prefix("load_").ok_or("lds")?, address, offset)
        } else if let Some(format) = name.strip_prefix("load_tr_") {
            let format = names::format(format, false)?;
            let halved = u16::from(self.wave64);
            let transposition = Transposition {
                destination: self.vgpr(data.destination, format.words() >> halved)?,
                bits: format.bytes.into(),
                span: 16,
                run: usize::from(format.bytes) / 2,
                loading_lanes: 32,
            };
            Ok(self.relay(address, offset, format, Onward::Transposed(transposition)))
        } else {
            self.transfer(name, address, offset, &data)
        }
    }

    pub(super) fn buffer(&mut self, name: &str) -> Decoding {
        if controls_caches(name) {
            return Ok(Instruction::Nothing);
        }
        // The bits for offen, idxen and tfe.
        let [offen, idxen, tfe] = match self.family {
            Family::Rdna4 => [62, 63, 22],
            Family::Rdna3 | Family::Rdna35 => [54, 55, 53],
            _ => [12, 13, 55],
        };
        require(self.family.is_cdna() || !self.bit(tfe), "tfe")?;
        let (register, returns, vector, descriptor, base, offset) = if self.family == Family::Rdna4
        {
            (
                self.bits(32, 8),
                self.bit(52),
                self.bits(64, 8),
                self.bits(41, 7),
                self.bits(0, 7),
                self.bits(72, 24),
            )
        } else {
            (
                self.data_register(40),
                self.bit(14),
                self.bits(32, 8),
                self.bits(48, 5) * 4,
                self.bits(56, 8),
                self.bits(0, 12),
            )
        };
        let (by_record, by_byte) = (self.bit(idxen), self.bit(offen));
        let address = Address::Buffer(Buffer {
            descriptor: self.sgpr(descriptor, 4)?,
            base: self.uniform(base, Type::U32)?,
            record: by_record.then(|| self.vgpr(vector, 1)).transpose()?,
            index: by_byte
                .then(|| self.vgpr(vector + u32::from(by_record), 1))
                .transpose()?,
        });
        if self.family < Family::Rdna3 && self.bit(16) {
            return self.load_to_lds(
                name.strip_prefix("load_").ok_or("lds")?,
                address,
                offset.into(),
            );
        }
        self.transfer(
            name,
            address,
            offset.into(),
            &Data {
                source: register,
                destination: register,
                returns,
            },
        )
    }

    fn load_to_lds(&mut self, format: &str, address: Address, offset: i64) -> Decoding {
        let wider = self.family == Family::Cdna4;
        require(!format.contains("d16"), "lds")?;
        let format = names::format(format, false)?;
        require(format.bytes <= 4 || wider && format.bytes != 8, "lds")?;
        let base_mask = if wider { 0x3_ffff } else { 0xffff };
        Ok(self.relay(address, offset, format, Onward::Lds { base_mask }))
    }

    pub(super) fn relay(
        &mut self,
        address: Address,
        offset: i64,
        format: Format,
        onward: Onward,
    ) -> Instruction {
        Instruction::Relay(Box::new(Relay {
            address,
            offset: self.offset(offset),
            format,
            onward,
        }))
    }

    /// The register at bit `at`, which on CDNA may be an accumulation register.
    fn data_register(&self, at: u32) -> u32 {
        self.bits(at, 8)
            + if self.family.is_cdna() && self.bit(55) {
                FIRST_AGPR.into()
            } else {
                0
            }
    }

    fn transfer(&mut self, name: &str, address: Address, offset: i64, data: &Data) -> Decoding {
        let action = match name.split_once('_').ok_or("")? {
            ("load", format) => {
                let format = names::format(format, self.ecc)?;
                Action::Load {
                    destination: self.vgpr(data.destination, format.words())?,
                    format,
                }
            }
            ("store", format) => {
                let format = names::format(format, self.ecc)?;
                Action::Store {
                    source: self.vgpr(data.source, format.words())?,
                    format,
                }
            }
            ("atomic", name) => self.atomic(
                &names::atomic(name),
                data.source,
                None,
                data.returns.then_some(data.destination),
            )?,
            _ => return Err(""),
        };
        Ok(Instruction::Transfer(Box::new(Transfer {
            address,
            offset: self.offset(offset),
            action,
            second: None,
        })))
    }

    /// Without a field of its own, an atomic's `second` operand follows the first.
    pub(super) fn atomic(
        &mut self,
        name: &str,
        first: u32,
        second: Option<u32>,
        destination: Option<u32>,
    ) -> Decoding<Action> {
        let op = ops::atomic(name).ok_or("")?;
        let words = op.signature.sources[0].words();
        let data = match (op.signature.sources.len(), second) {
            (2, _) => [self.vgpr(first, words)?; 2],
            (_, Some(second)) => [self.vgpr(first, words)?, self.vgpr(second, words)?],
            (_, None) => self
                .vgpr(first, words * 2)
                .map(|first| [first, first + words])?,
        };
        let destination = destination
            .map(|index| self.vgpr(index, words))
            .transpose()?;
        Ok(Action::Atomic(Atomic {
            op,
            data,
            destination,
            reads: !name.starts_with("swap"),
            adds_f32: name == "add_f32",
        }))
    }
}

fn controls_caches(name: &str) -> bool {
    matches!(
        name,
        "inv"
            | "invl2"
            | "wb"
            | "wbl2"
            | "wbinv"
            | "wbinvl1"
            | "wbinvl1_vol"
            | "gl0_inv"
            | "gl1_inv"
    )
}
