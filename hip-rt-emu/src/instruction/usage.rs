//! What the race detector must know of an instruction, beyond what it computes.

use std::ops::Range;

use super::{FIRST_AGPR, Instruction, Operand, Sgpr, Vgpr};

/// An instruction as it was written, with nothing left out or joined to its neighbours.
pub(crate) struct Written {
    /// Its address in the code object.
    pub address: u64,
    pub usage: Usage,
    /// What runs for it, if anything does.
    pub lowered: Option<Instruction>,
}

/// The instructions of a block.
pub(crate) struct Transcript {
    pub instructions: Vec<Written>,
    /// Whether it waits in time for every load that it starts, if none was under way before it.
    pub self_contained: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Usage {
    /// Every register that it names.
    pub named: Registers,
    /// Those of them that must hold their values when it is issued.
    pub needed: Registers,
    /// The registers that it fills later, once memory has answered.
    pub loaded: Range<Register>,
    /// The counter that stays raised until then.
    pub counter: Option<Counter>,
    /// Whether it raises the counter of LDS as well.
    pub flat: bool,
    /// Whether it loads straight into LDS.
    pub direct: bool,
    /// For each [`Counter`], the count that it waits to fall to.
    pub waits: [Option<u8>; Counter::COUNT],
    pub marking: Marking,
    /// Whether it empties or writes back a cache that other compute units do not share.
    pub fence: bool,
}

/// The counts of unfinished accesses that a wave can wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counter {
    Load,
    /// On CDNA, stores raise the counter of loads, and a wait for that is a wait for both.
    Store,
    Lds,
    /// These finish in any order.
    Scalar,
}

impl Counter {
    pub const COUNT: usize = 4;
}

/// What the cache bits of a load or a store say about its source.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Marking {
    #[default]
    Plain,
    /// It bypasses the nearest cache, as atomic loads do, and on some processors atomic stores.
    Coherent,
    /// A store that is awaited at once, and whose address space the compiler did not work out.
    Volatile,
}

/// A scalar register's own number, or [`FIRST_VECTOR`] plus a vector register's.
pub(crate) type Register = u16;

pub(crate) const FIRST_VECTOR: Register = 128;
/// With room for the spare registers of a [`Relay`](super::Relay).
const WORDS: usize = (FIRST_VECTOR + 2 * FIRST_AGPR) as usize / 64 + 1;

pub(crate) fn scalars(first: Sgpr, count: u16) -> Range<Register> {
    // Past the last is only `null`.
    let first = Register::from(first).min(FIRST_VECTOR);
    first..(first + count).min(FIRST_VECTOR)
}

pub(crate) fn vectors(first: Vgpr, count: u16) -> Range<Register> {
    FIRST_VECTOR + first..FIRST_VECTOR + first + count
}

impl Operand {
    /// Its first register, if it is in any.
    pub fn register(self) -> Option<Register> {
        match self {
            Self::Scalar(first) | Self::ScalarPair(first) => Some(first.into()),
            Self::Vector(first) => Some(FIRST_VECTOR + first),
            _ => None,
        }
    }
}

/// As the assembler writes it.
pub(crate) fn register_name(register: Register) -> String {
    match register.checked_sub(FIRST_VECTOR) {
        None => format!("s{register}"),
        Some(index) if index < FIRST_AGPR => format!("v{index}"),
        Some(index) => format!("a{}", index - FIRST_AGPR),
    }
}

/// A set of registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Registers([u64; WORDS]);

impl Registers {
    #[inline]
    pub fn set(&mut self, register: Register, present: bool) {
        if let Some(word) = self.0.get_mut(usize::from(register / 64)) {
            let bit = 1 << (register % 64);
            *word = if present { *word | bit } else { *word & !bit };
        }
    }

    #[inline]
    pub fn has(&self, register: Register) -> bool {
        let word = self.0.get(usize::from(register / 64));
        word.is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    #[inline(always)]
    pub fn meets(&self, other: &Self) -> bool {
        let pairs = self.0.iter().zip(&other.0);
        pairs.fold(0, |common, (a, b)| common | a & b) != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = Register> + use<> {
        let words = self.0.into_iter().enumerate();
        words.flat_map(|(index, word)| {
            crate::simd::lanes_in(word).map(move |bit| (index * 64 + bit) as Register)
        })
    }
}

impl Extend<Register> for Registers {
    #[inline]
    fn extend<T: IntoIterator<Item = Register>>(&mut self, registers: T) {
        for register in registers {
            self.set(register, true);
        }
    }
}

impl FromIterator<Register> for Registers {
    #[inline]
    fn from_iter<T: IntoIterator<Item = Register>>(registers: T) -> Self {
        let mut set = Self::default();
        set.extend(registers);
        set
    }
}
