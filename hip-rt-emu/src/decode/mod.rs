//! Turns machine code into [`Instruction`]s.
//!
//! A table gives the format and the mnemonic. The format says where the fields are, and the
//! mnemonic, translated to one shared spelling, finds the operation and so the operands' types.

mod blocks;
mod cross_lane;
mod dpp;
mod lds;
pub(crate) mod listing;
mod matrix;
mod memory;
mod names;
mod operands;
mod origins;
mod packed;
mod rescale;
mod scalar;
mod table;
mod usage;
mod vector;
mod vector_formats;

pub(crate) use blocks::{Block, Blocks};
use listing::Listed;
pub(crate) use origins::{Entry, Origins, SliceSet};
use table::Encoding;

use crate::gpu::Family;
use crate::instruction::Instruction;

/// The most words that a supported instruction has.
const MAX_WORDS: usize = 4;

/// What is not supported about an instruction. Empty if it is the instruction itself.
type Refusal = &'static str;
type Decoding<T = Instruction> = Result<T, Refusal>;

/// One instruction, with what a listing shows of it.
struct Decoded {
    pub instruction: Instruction,
    /// Its length in bytes.
    pub size: u64,
    pub mnemonic: &'static str,
    /// The second mnemonic of a dual instruction.
    pub partner: Option<&'static str>,
    pub operands: Vec<Listed>,
}

/// What the meaning of machine code depends on.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub family: Family,
    pub wave64: bool,
    /// Whether registers have error correction, as CDNA's do unless code is built for `sramecc-`.
    pub ecc: bool,
}

/// The state of decoding one instruction.
struct Decoder {
    family: Family,
    wave64: bool,
    ecc: bool,
    /// Its address in the code object.
    address: u64,
    words: [u32; MAX_WORDS],
    /// The words of its format, before any literal.
    length: usize,
    has_literal: bool,
    mnemonic: &'static str,
    partner: Option<&'static str>,
    operands: Vec<Listed>,
}

/// Decodes the instruction that starts with `words`, at `address` in its code object.
fn decode(dialect: Dialect, address: u64, words: [u32; MAX_WORDS]) -> Decoded {
    let Dialect {
        family,
        wave64,
        ecc,
    } = dialect;
    let mut decoder = Decoder {
        family,
        wave64,
        ecc,
        address,
        words,
        length: 1,
        has_literal: false,
        mnemonic: "",
        partner: None,
        operands: Vec::new(),
    };
    let instruction = decoder.instruction().unwrap_or_else(|refusal| {
        Instruction::Unsupported(match (decoder.mnemonic, refusal) {
            ("", _) => format!("the unknown instruction {:#010x}", words[0]),
            (mnemonic, "") => format!("the instruction `{mnemonic}`"),
            (mnemonic, detail) => format!("`{mnemonic}` with {detail}"),
        })
    });
    let size = decoder.size();
    let Decoder {
        mnemonic,
        partner,
        operands,
        ..
    } = decoder;
    Decoded {
        instruction,
        size,
        mnemonic,
        partner,
        operands,
    }
}

impl Decoder {
    fn instruction(&mut self) -> Decoding {
        let encoding = self.find_mnemonic()?;
        self.length = match encoding.name {
            "sop1" | "sop2" | "sopc" | "sopk" | "sopp" | "vop1" | "vop2" | "vopc" => 1,
            "flat" | "global" | "scratch" | "buffer" | "image" | "sample"
                if self.family == Family::Rdna4 =>
            {
                3
            }
            _ => 2,
        };
        let name = names::shared(self.mnemonic);
        match encoding.name {
            "sop1" => self.sop1(&name),
            "sop2" => self.sop2(&name),
            "sopc" => self.sopc(&name),
            "sopk" => self.sopk(&name),
            "sopp" => self.sopp(&name),
            "smem" => self.smem(&name),
            "vop1" | "vop2" | "vopc" => self.short_vector(&name, encoding.name == "vop1"),
            "vop3" => self.vop3(&name),
            "vop3p" => self.vop3p(&name),
            "vopd" => self.vopd(encoding),
            "ds" => self.lds(&name),
            "flat" | "global" | "scratch" => self.flat(&name, encoding.name),
            "buffer" => self.buffer(&name),
            _ => Err(""),
        }
    }

    fn find_mnemonic(&mut self) -> Decoding<&'static Encoding> {
        let encoding = Encoding::of(self.family, self.words[0]).ok_or("")?;
        self.mnemonic = encoding
            .mnemonic(encoding.opcode(self.words[0]))
            .ok_or("")?;
        Ok(encoding)
    }

    /// `width` bits of the instruction from bit `start`, which may be in any word.
    fn bits(&self, start: u32, width: u32) -> u32 {
        self.words[start as usize / 32] >> (start % 32) & u32::MAX >> (32 - width)
    }

    fn bit(&self, index: u32) -> bool {
        self.bits(index, 1) != 0
    }

    fn signed_bits(&self, start: u32, width: u32) -> i64 {
        i64::from(self.bits(start, width)) << (64 - width) >> (64 - width)
    }

    fn size(&self) -> u64 {
        (self.length as u64 + u64::from(self.has_literal)) * 4
    }

    fn next_address(&self) -> u64 {
        self.address.wrapping_add(self.size())
    }
}

fn require(condition: bool, otherwise: Refusal) -> Decoding<()> {
    if condition { Ok(()) } else { Err(otherwise) }
}
