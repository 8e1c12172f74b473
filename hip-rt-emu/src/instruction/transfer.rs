//! Vector accesses to memory.

use std::ops::Range;

use super::{Field, Operand, Rest, Sgpr, Vgpr};
use crate::ops::ScalarOp;

/// A vector access to memory of any kind.
pub(crate) struct Transfer {
    pub address: Address,
    pub offset: i64,
    pub action: Action,
    /// A second access to LDS from the same address, with its own offset.
    pub second: Option<(i64, Action)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Address {
    /// A 64-bit address for each lane. A flat one may lie in the LDS or scratch aperture.
    Wide {
        address: Vgpr,
        flat: bool,
    },
    Based {
        base: Operand,
        index: Vgpr,
    },
    Scratch {
        base: Operand,
        index: Option<Vgpr>,
    },
    Buffer(Buffer),
    Lds(Vgpr),
}

#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub descriptor: Sgpr,
    /// Offsets in bytes: one for the wave, and one for each lane.
    pub base: Operand,
    pub index: Option<Vgpr>,
    /// The number of each lane's record.
    pub record: Option<Vgpr>,
}

/// A load whose data does not simply end in each lane's own registers.
pub(crate) struct Relay {
    pub address: Address,
    pub offset: i64,
    pub format: Format,
    pub onward: Onward,
}

#[derive(Clone, Copy)]
pub(crate) enum Onward {
    /// It goes to LDS, lane after lane, at the offset from these bits of M0.
    Lds {
        base_mask: u32,
    },
    Transposed(Transposition),
}

/// Each `span` lanes load rows of a matrix that is `span` elements wide, and each gets a column.
#[derive(Clone, Copy)]
pub(crate) struct Transposition {
    pub destination: Vgpr,
    /// The width of an element.
    pub bits: usize,
    pub span: usize,
    /// Where a lane loads part of a row, so many neighbours load the same part of successive rows.
    pub run: usize,
    /// If only half of the lanes load, the others get the second half of each column.
    pub loading_lanes: usize,
}

pub(crate) enum Action {
    Load { destination: Vgpr, format: Format },
    Store { source: Vgpr, format: Format },
    Atomic(Atomic),
}

pub(crate) struct Atomic {
    pub op: ScalarOp,
    pub data: [Vgpr; 2],
    pub destination: Option<Vgpr>,
    /// Whether the new value depends on the old.
    pub reads: bool,
    /// Whether it is a 32-bit float addition, which some memories do without denormals.
    pub adds_f32: bool,
}

/// How bytes in memory map to registers.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub bytes: u8,
    pub signed: bool,
    /// The part of the register that is used, for sizes under four bytes.
    pub field: Field,
    /// What a load does to the other part.
    pub rest: Rest,
}

impl Format {
    /// Whole registers, or less than one extended with zeros.
    pub const fn plain(bytes: u8) -> Self {
        Self {
            bytes,
            signed: false,
            field: Field::WORD,
            rest: Rest::Keep,
        }
    }

    #[inline]
    pub fn words(self) -> u16 {
        self.bytes.div_ceil(4).into()
    }
}

impl Action {
    /// The registers that it fills.
    #[inline]
    pub fn results(&self) -> Range<Vgpr> {
        match *self {
            Self::Load { destination, .. }
            | Self::Atomic(Atomic {
                destination: Some(destination),
                ..
            }) => destination..destination + self.words(),
            _ => 0..0,
        }
    }

    /// The registers whose values it sends to memory.
    #[inline]
    pub fn data(&self) -> [Range<Vgpr>; 2] {
        match self {
            Self::Load { .. } => [0..0, 0..0],
            Self::Store { source, .. } => [*source..source + self.words(), 0..0],
            Self::Atomic(atomic) => atomic.data.map(|first| first..first + self.words()),
        }
    }

    #[inline]
    fn words(&self) -> u16 {
        self.size().div_ceil(4) as u16
    }

    /// How many bytes each lane touches.
    #[inline]
    pub fn size(&self) -> usize {
        match self {
            Self::Load { format, .. } | Self::Store { format, .. } => format.bytes.into(),
            Self::Atomic(atomic) => atomic.size(),
        }
    }
}

impl Atomic {
    /// Whether it is a compare-and-swap, or the one other operation that has two operands.
    pub fn compares(&self) -> bool {
        self.op.signature.sources.len() == 3
    }

    #[inline]
    pub fn size(&self) -> usize {
        usize::from(self.op.signature.sources[0].bits / 8)
    }
}
