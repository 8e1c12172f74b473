//! What the decoder made of an instruction, for comparison with a disassembler.

use super::{Dialect, MAX_WORDS, decode};
use crate::Gpu;
use crate::instruction::Instruction;

/// One decoded instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// LLVM's mnemonic, without a suffix for the encoding. Empty if the opcode is unknown.
    pub mnemonic: &'static str,
    /// The second mnemonic of a dual instruction.
    pub partner: Option<&'static str>,
    /// Its length in bytes, unless it is unsupported.
    pub size: u64,
    /// The operands that its fields name, in no particular order, and perhaps repeated.
    pub operands: Vec<Listed>,
    /// Why running the instruction would be an error, if it would.
    pub unsupported: Option<String>,
}

/// An operand in a [`Listing`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Listed {
    /// The first of some scalar registers and their number. 106 is `vcc`, 108 `ttmp0`, 124 `m0`
    /// and 126 `exec`; `null` is left out.
    Scalar(u16, u16),
    /// The first of some vector registers and their number. 256 is `a0`.
    Vector(u16, u16),
    /// An inline constant or a literal, as wide as the operation reads it.
    Constant(u64),
    /// A byte offset that is added to an address.
    Offset(i64),
}

impl Listing {
    /// Decodes the instruction at the start of `code`, for waves of `wave_size` lanes.
    pub fn new(gpu: &Gpu, wave_size: u32, code: &[u8]) -> Self {
        let mut words = [0; MAX_WORDS];
        for (word, bytes) in words.iter_mut().zip(code.as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
        let dialect = Dialect {
            family: gpu.family,
            wave64: wave_size == 64,
            ecc: gpu.family.is_cdna(),
        };
        let decoded = decode(dialect, 0, words);
        let unsupported = match decoded.instruction {
            Instruction::Unsupported(what) => Some(what),
            _ => None,
        };
        let (mnemonic, partner) = (decoded.mnemonic, decoded.partner);
        Self {
            mnemonic,
            partner,
            size: decoded.size,
            operands: decoded.operands,
            unsupported,
        }
    }
}
