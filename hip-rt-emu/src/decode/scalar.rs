//! The scalar formats: arithmetic, control flow and hardware registers.

use super::names::{self, Third};
use super::operands::LITERAL;
use super::vector::{Fields, SourceField, Target};
use super::{Decoder, Decoding, require};
use crate::Gpu;
use crate::gpu::Family;
use crate::instruction::{
    DISCARD, EXEC, ExecUpdate, Field, Flow, Hardware, Instruction, Operand, Scalar, State, VCC,
};
use crate::ops::{self, Kind, Type};

/// The code of the inline constant -1, which names the workgroup's own barrier.
const WORKGROUP_BARRIER: u32 = 193;

/// Where a scalar operation gets one of its sources.
#[derive(Clone, Copy)]
enum From {
    Code(u32),
    Value(Operand),
}

impl Decoder {
    pub(super) fn sop2(&mut self, name: &str) -> Decoding {
        let codes = [self.bits(0, 8), self.bits(8, 8)];
        let destination = self.bits(16, 7);
        match name.strip_prefix("max_") {
            _ if is_float(name) => self.scalar_float(name, &codes, Target::Scalar(destination)),
            Some(ty) if self.family >= Family::Rdna3 => self.scalar(
                &format!("max_or_equal_{ty}"),
                &codes.map(From::Code),
                destination,
            ),
            _ => self.scalar(name, &codes.map(From::Code), destination),
        }
    }

    pub(super) fn sopc(&mut self, name: &str) -> Decoding {
        let codes = [self.bits(0, 8), self.bits(8, 8)];
        if name == "set_gpr_idx_on" {
            let index = self.uniform(codes[0], Type::U32)?;
            Ok(Instruction::State(State::Indexing {
                operands: codes[1] as u8 & 15,
                index,
            }))
        } else if is_float(name) {
            self.scalar_float(name, &codes, Target::Scc)
        } else {
            self.scalar(name, &codes.map(From::Code), 0)
        }
    }

    pub(super) fn sop1(&mut self, name: &str) -> Decoding {
        let (source, destination) = (self.bits(0, 8), self.bits(16, 7));
        let (stem, suffix) = name.rsplit_once('_').ok_or("")?;
        let ty = if suffix == "b64" {
            Type::U64
        } else {
            Type::U32
        };
        let with_destination = [source, destination].map(From::Code);
        let flow = match stem {
            "getpc" => return self.read(Hardware::Address(self.next_address()), ty, destination),
            // Code for gfx11 asks for the doorbell only to abort, after a trap that was ignored.
            "sendmsg_rtn" if source == 0x80 => Flow::Trap,
            "sendmsg_rtn" if source == 0x83 => {
                return self.read(Hardware::WallClock, ty, destination);
            }
            "setpc" => Flow::CallIndirect {
                target: self.uniform(source, ty)?,
                link: DISCARD,
            },
            "swappc" => Flow::CallIndirect {
                target: self.uniform(source, ty)?,
                link: self.sgpr(destination, 2)?,
            },
            "barrier" if suffix == "signal" => {
                require(source == WORKGROUP_BARRIER, "a named barrier")?;
                Flow::Barrier {
                    signal: true,
                    wait: false,
                }
            }
            "sleep" => Flow::Sleep,
            "movrels" | "movreld" => {
                return Ok(Instruction::State(State::MoveRelative {
                    source: self.uniform(source, ty)?,
                    destination: self.sgpr(destination, ty.words())?,
                    words: ty.words() as u8,
                    offset_source: stem == "movrels",
                }));
            }
            "cmov" => {
                return self.scalar(&format!("cselect_{suffix}"), &with_destination, destination);
            }
            "bitset0" | "bitset1" => return self.scalar(name, &with_destination, destination),
            _ if is_float(name) => {
                return self.scalar_float(name, &[source], Target::Scalar(destination));
            }
            _ => {
                let (stem, exec) = match stem.rsplit_once('_') {
                    Some((stem, "saveexec")) => (stem, ExecUpdate::Save),
                    Some((stem, "wrexec")) => (stem, ExecUpdate::Write),
                    _ => return self.scalar(name, &[From::Code(source)], destination),
                };
                let mask = if ty == Type::U64 {
                    Operand::ScalarPair(EXEC)
                } else {
                    Operand::Scalar(EXEC)
                };
                let sources = [From::Code(source), From::Value(mask)];
                let scalar =
                    self.scalar_operation(&format!("{stem}_{suffix}"), &sources, destination)?;
                return Ok(Instruction::Scalar(Scalar { exec, ..scalar }));
            }
        };
        Ok(Instruction::Flow(flow))
    }

    pub(super) fn sopk(&mut self, name: &str) -> Decoding {
        let register = self.bits(16, 7);
        let immediate = if name.ends_with("u32") {
            self.bits(0, 16)
        } else {
            self.signed_bits(0, 16) as u32
        };
        let (operation, immediate_first) = match name {
            "movk_i32" => ("mov_b32".to_owned(), true),
            "cmovk_i32" => ("cselect_b32".to_owned(), true),
            "getreg_b32" => return self.get_register(register),
            "setreg_b32" => return self.set_register(register),
            "setreg_imm32_b32" => return self.set_register(LITERAL),
            "call_b64" => {
                return Ok(Instruction::Flow(Flow::Call {
                    target: self.branch_target(),
                    link: self.sgpr(register, 2)?,
                }));
            }
            _ if name == "version" || name.starts_with("waitcnt") => {
                return Ok(Instruction::Nothing);
            }
            _ => (name.replacen("k_", "_", 1), false),
        };
        let mut sources = [
            From::Code(register),
            From::Value(self.constant(immediate.into())),
        ];
        if immediate_first {
            sources.reverse();
        }
        self.scalar(&operation, &sources, register)
    }

    pub(super) fn sopp(&mut self, name: &str) -> Decoding {
        let immediate = self.bits(0, 16);
        let branch = |test, when| Flow::Branch {
            test,
            when,
            target: self.branch_target(),
        };
        let set_mode = |offset| {
            let (field, value) = (
                Field { offset, width: 4 },
                Operand::Constant(immediate.into()),
            );
            Ok(Instruction::State(State::WriteMode { field, value }))
        };
        Ok(Instruction::Flow(match name {
            "branch" => branch(Operand::Constant(1), true),
            "cbranch_scc0" => branch(Operand::Scc, false),
            "cbranch_scc1" => branch(Operand::Scc, true),
            "cbranch_vccz" => branch(Operand::MaskIsZero(VCC), true),
            "cbranch_vccnz" => branch(Operand::MaskIsZero(VCC), false),
            "cbranch_execz" => branch(Operand::MaskIsZero(EXEC), true),
            "cbranch_execnz" => branch(Operand::MaskIsZero(EXEC), false),
            "endpgm" => Flow::End,
            "barrier" => Flow::Barrier {
                signal: true,
                wait: true,
            },
            "barrier_wait" if immediate == 0xffff => Flow::Barrier {
                signal: false,
                wait: true,
            },
            "sleep" => Flow::Sleep,
            // Trap 3 is a breakpoint, which does nothing without a debugger.
            "trap" if immediate == 3 => return Ok(Instruction::Nothing),
            "trap" => Flow::Trap,
            "sethalt" if immediate != 0 => Flow::Trap,
            "sendmsg" if immediate == 1 => Flow::Interrupt,
            // Gives registers back just before the end.
            "sendmsg" if immediate == 3 && self.family >= Family::Rdna3 => {
                return Ok(Instruction::Nothing);
            }
            "round_mode" => return set_mode(0),
            "denorm_mode" => return set_mode(4),
            "set_gpr_idx_off" => {
                return Ok(Instruction::State(State::Indexing {
                    operands: 0,
                    index: Operand::Constant(0),
                }));
            }
            "nop"
            | "clause"
            | "delay_alu"
            | "setprio"
            | "wakeup"
            | "icache_inv"
            | "inst_prefetch"
            | "set_inst_prefetch_distance"
            | "incperflevel"
            | "decperflevel"
            | "ttracedata"
            | "ttracedata_imm" => {
                return Ok(Instruction::Nothing);
            }
            _ if name.starts_with("wait") => return Ok(Instruction::Nothing),
            _ => return Err(""),
        }))
    }

    fn branch_target(&self) -> u64 {
        self.next_address()
            .wrapping_add_signed(self.signed_bits(0, 16) * 4)
    }

    fn scalar(&mut self, name: &str, sources: &[From], destination: u32) -> Decoding {
        self.scalar_operation(name, sources, destination)
            .map(Instruction::Scalar)
    }

    fn scalar_operation(
        &mut self,
        name: &str,
        from: &[From],
        destination: u32,
    ) -> Decoding<Scalar> {
        let op = ops::scalar(name).ok_or("")?;
        let mut sources = [Operand::Constant(0); 3];
        for (index, (source, &ty)) in sources.iter_mut().zip(op.signature.sources).enumerate() {
            *source = match from.get(index) {
                _ if ty.kind == Kind::Flag => Operand::Scc,
                Some(&From::Code(code)) => self.uniform(code, ty)?,
                Some(&From::Value(operand)) => operand,
                None => return Err(""),
            };
        }
        let destination = match op.signature.result {
            Some(ty) => self.sgpr(destination, ty.words())?,
            None => DISCARD,
        };
        Ok(Scalar {
            op,
            sources,
            destination,
            exec: ExecUpdate::None,
        })
    }

    /// Scalar floating point is the vector operation of the same name, computed once.
    fn scalar_float(&mut self, name: &str, codes: &[u32], target: Target) -> Decoding {
        let mut fields = Fields::new(codes.iter().copied().map(SourceField::new), target);
        if name == "cvt_hi_f32_f16" {
            fields.sources[0].field = Some(Field::half(true));
            return self.vector("cvt_f32_f16", fields);
        }
        if let ((_, Third::Accumulator), Target::Scalar(code)) = (names::split_third(name), target)
        {
            fields.sources.push(SourceField::new(code));
        }
        self.vector(name, fields)
    }

    pub(super) fn read(&mut self, register: Hardware, ty: Type, destination: u32) -> Decoding {
        let destination = self.sgpr(destination, ty.words())?;
        Ok(Instruction::State(State::Read {
            register,
            field: Field {
                offset: 0,
                width: ty.bits,
            },
            destination,
        }))
    }

    /// The number and the field of the hardware register that `s_getreg` or `s_setreg` names.
    fn hardware_field(&self) -> (u32, Field) {
        let offset = self.bits(6, 5) as u8;
        (
            self.bits(0, 6),
            Field {
                offset,
                width: (self.bits(11, 5) as u8 + 1).min(32 - offset),
            },
        )
    }

    fn get_register(&mut self, destination: u32) -> Decoding {
        let (number, mut field) = self.hardware_field();
        let register = match (number, self.family) {
            (1, _) => Hardware::Mode,
            // Every wave runs in slot 0 of the first compute unit.
            // Some releases of HIP read number 4 even where it is no longer an id.
            (4, _) | (20, Family::Cdna3 | Family::Cdna4) => Hardware::Constant(0),
            (23 | 24, family) if !family.is_cdna() => Hardware::Constant(0),
            (15, family) if family < Family::Rdna4 => {
                Hardware::Constant(Gpu::LDS_APERTURE >> 32 | Gpu::SCRATCH_APERTURE >> 48)
            }
            (29, Family::Rdna2 | Family::Rdna3 | Family::Rdna35) => {
                field.width = field.width.min(20u8.saturating_sub(field.offset));
                Hardware::Cycles
            }
            (29 | 30, Family::Rdna4) => {
                field.offset += if number == 30 { 32 } else { 0 };
                Hardware::Cycles
            }
            _ => return Err("this hardware register"),
        };
        Ok(Instruction::State(State::Read {
            register,
            field,
            destination: self.sgpr(destination, 1)?,
        }))
    }

    fn set_register(&mut self, source: u32) -> Decoding {
        let value = self.uniform(source, Type::U32)?;
        match self.hardware_field() {
            (1, field) => Ok(Instruction::State(State::WriteMode { field, value })),
            // The base of flat scratch, which only hardware would read.
            (20 | 21, _) if self.family == Family::Rdna2 => Ok(Instruction::Nothing),
            _ => Err("this hardware register"),
        }
    }
}

fn is_float(name: &str) -> bool {
    name.split('_').any(|word| matches!(word, "f16" | "f32"))
}
