//! Instructions that move values between lanes.

use super::{Decoder, Decoding, require};
use crate::gpu::Family;
use crate::instruction::{CrossLane, Instruction, Pattern};
use crate::ops::Type;

impl Decoder {
    pub(super) fn read_lane(
        &mut self,
        source: u32,
        lane: Option<u32>,
        destination: u32,
    ) -> Decoding {
        Ok(Instruction::CrossLane(CrossLane::Read {
            source: self.vgpr_source(source)?,
            lane: lane.map(|code| self.uniform(code, Type::U32)).transpose()?,
            destination: self.sgpr(destination, 1)?,
        }))
    }

    pub(super) fn write_lane(&mut self, [value, lane, _]: [u32; 3], destination: u32) -> Decoding {
        Ok(Instruction::CrossLane(CrossLane::Write {
            value: self.uniform(value, Type::U32)?,
            lane: self.uniform(lane, Type::U32)?,
            destination: self.vgpr(destination, 1)?,
        }))
    }

    /// `v_permlane64_b32`, which does nothing in a wave of 32.
    pub(super) fn swap_halves(&mut self, source: u32, destination: u32) -> Decoding {
        let gather = CrossLane::Gather {
            source: self.vgpr_source(source)?,
            destination: self.vgpr(destination, 1)?,
            pattern: Pattern::Bits {
                and: 63,
                or: 0,
                xor: 32,
            },
            zero_fill: false,
            read_inactive: true,
        };
        Ok(if self.wave64 {
            Instruction::CrossLane(gather)
        } else {
            Instruction::Nothing
        })
    }

    /// `v_permlane16_swap_b32` and `v_permlane32_swap_b32`.
    pub(super) fn swap_lanes(&mut self, name: &str, source: u32, destination: u32) -> Decoding {
        Ok(Instruction::CrossLane(CrossLane::Swap {
            lower: self.vgpr_source(source)?,
            upper: self.vgpr(destination, 1)?,
            distance: if name.starts_with("permlane16") {
                16
            } else {
                32
            },
        }))
    }

    pub(super) fn permute_rows(
        &mut self,
        name: &str,
        codes: [u32; 3],
        destination: u32,
    ) -> Decoding {
        let other_row = name.starts_with("permlanex");
        let pattern = if name.contains("_var_") {
            Pattern::RowVariable {
                selector: self.vgpr_source(codes[1])?,
                other_row,
            }
        } else {
            let selectors = [
                self.uniform(codes[1], Type::U32)?,
                self.uniform(codes[2], Type::U32)?,
            ];
            Pattern::Row {
                selectors,
                other_row,
            }
        };
        Ok(Instruction::CrossLane(CrossLane::Gather {
            source: self.vgpr_source(codes[0])?,
            destination: self.vgpr(destination, 1)?,
            pattern,
            read_inactive: self.bit(11),
            zero_fill: self.bit(12),
        }))
    }

    /// The rotate and FFT modes of `ds_swizzle_b32`, whose mask has the bits of a lane's number that
    /// stay. Where those are not the top ones, the manuals' examples contradict their formula.
    fn swizzle_within_groups(&self) -> Decoding<Pattern> {
        let size = 32 - self.bits(0, 5) as u8;
        require(size.is_power_of_two(), "a mask that is no size of a group")?;
        let distance = self.bits(5, 5) as u8;
        Ok(if self.bit(13) {
            Pattern::Reversed(size.ilog2() as u8)
        } else {
            let by = if self.bit(10) {
                32 - distance
            } else {
                distance
            };
            Pattern::Ring { by, size }
        })
    }

    /// The permutations that use the LDS hardware but none of its memory.
    pub(super) fn lds_permute(
        &mut self,
        name: &str,
        [address, data, destination]: [u32; 3],
    ) -> Decoding {
        let offset = self.bits(0, 16);
        let destination = self.vgpr(destination, 1)?;
        let address = self.vgpr(address, 1)?;
        let gather = |source, pattern| {
            let read_inactive = name == "bpermute_fi_b32";
            CrossLane::Gather {
                source,
                destination,
                pattern,
                zero_fill: true,
                read_inactive,
            }
        };
        // gfx10 and gfx11 treat a wave of 64 as two of 32.
        let span = if self.wave64 && (self.family.is_cdna() || self.family == Family::Rdna4) {
            64
        } else {
            32
        };
        Ok(Instruction::CrossLane(match (name, offset) {
            ("swizzle_b32", 0..0x8000) => {
                let [and, or, xor] = [0, 5, 10].map(|at| self.bits(at, 5) as u8);
                gather(
                    address,
                    Pattern::Bits {
                        and: and | 32,
                        or,
                        xor,
                    },
                )
            }
            ("swizzle_b32", 0x8000..0xc000) => gather(address, Pattern::Quad(offset as u8)),
            ("swizzle_b32", _) => gather(address, self.swizzle_within_groups()?),
            ("permute_b32", _) => CrossLane::Scatter {
                source: self.vgpr(data, 1)?,
                destination,
                address,
                offset,
                span,
            },
            _ => gather(
                self.vgpr(data, 1)?,
                Pattern::Address {
                    address,
                    offset,
                    span,
                },
            ),
        }))
    }
}
