//! Decoded instructions: one form for every family, ready to execute.

mod packed;
mod straight;
mod transfer;
pub(crate) mod usage;
mod waits;

pub(crate) use packed::{Matrix, Packed, Product, Rescale};
pub(crate) use straight::{Lowering, Straight};
pub(crate) use transfer::{
    Action, Address, Atomic, Buffer, Format, Onward, Relay, Transfer, Transposition,
};
pub(crate) use waits::Waits;

use crate::ops::{ScalarOp, Type, VectorOp};
use crate::simd::LANES;

/// The index of a scalar register, in gfx9's numbering.
pub(crate) type Sgpr = u8;
/// The index of a vector register. Accumulation registers start at [`FIRST_AGPR`].
pub(crate) type Vgpr = u16;

pub(crate) const VCC: Sgpr = 106;
pub(crate) const TTMP0: Sgpr = 108;
pub(crate) const M0: Sgpr = 124;
/// Kept where the encodings have `null`, as 0 or 1.
pub(crate) const SCC: Sgpr = 125;
pub(crate) const EXEC: Sgpr = 126;
/// Where writes to `null` go. Nothing reads it.
pub(crate) const DISCARD: Sgpr = 192;
pub(crate) const FIRST_AGPR: Vgpr = 256;

// A tag of its own is quicker to match on than one hidden in a field.
#[repr(u8)]
pub(crate) enum Instruction {
    /// Waits, hints and cache control, which mean nothing when every access is done at once.
    Nothing,
    Scalar(Scalar),
    ScalarLoad(ScalarLoad),
    State(State),
    Flow(Flow),
    Vector(Box<Vector>),
    Straight(Straight),
    /// Two operations that both read before either writes: dual issue, packed maths and swaps.
    Pair(Box<[Vector; 2]>),
    CrossLane(CrossLane),
    Matrix(Box<Matrix>),
    Rescale(Box<Rescale>),
    Transfer(Box<Transfer>),
    Relay(Box<Relay>),
    /// An error if it is ever reached.
    Unsupported(String),
}

impl Instruction {
    /// Whether it is the last of a block.
    pub fn ends_block(&self) -> bool {
        matches!(self, Self::Flow(_) | Self::Unsupported(_))
    }

    pub fn always_branches(&self) -> bool {
        matches!(self, Self::Flow(Flow::Branch { test, .. }) if *test == Operand::Constant(1))
    }
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Constant(u64),
    Scalar(Sgpr),
    ScalarPair(Sgpr),
    Scc,
    /// Whether the lane mask in this register is empty.
    MaskIsZero(Sgpr),
    Vector(Vgpr),
    LaneId,
}

pub(crate) struct Scalar {
    pub op: ScalarOp,
    pub sources: [Operand; 3],
    pub destination: Sgpr,
    pub exec: ExecUpdate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExecUpdate {
    None,
    /// The result goes to EXEC, and the old EXEC to the destination.
    Save,
    /// The result goes to both.
    Write,
}

pub(crate) struct ScalarLoad {
    pub base: Operand,
    pub index: Operand,
    pub offset: i64,
    pub destination: Sgpr,
    pub format: Format,
}

/// Instructions that read or change a wave's state beyond its ordinary registers.
#[derive(Clone, Copy)]
pub(crate) enum State {
    Read {
        register: Hardware,
        field: Field,
        destination: Sgpr,
    },
    WriteMode {
        field: Field,
        value: Operand,
    },
    /// Starts offsetting the vector operands in `operands` by `index`, or with none, stops.
    Indexing {
        operands: u8,
        index: Operand,
    },
    /// A scalar move whose source or destination is offset by M0.
    MoveRelative {
        source: Operand,
        destination: Sgpr,
        words: u8,
        offset_source: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Hardware {
    Constant(u64),
    Mode,
    /// An address in the code object, to be given as an address in memory.
    Address(u64),
    Cycles,
    WallClock,
}

/// A run of bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub offset: u8,
    pub width: u8,
}

impl Field {
    pub const WORD: Self = Self {
        offset: 0,
        width: 32,
    };

    pub const fn half(high: bool) -> Self {
        Self {
            offset: if high { 16 } else { 0 },
            width: 16,
        }
    }
}

/// Instructions that end a block. Targets are addresses in the code object.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    /// Taken if the truth of `test` is `when`.
    Branch {
        test: Operand,
        when: bool,
        target: u64,
    },
    Call {
        target: u64,
        link: Sgpr,
    },
    CallIndirect {
        target: Operand,
        link: Sgpr,
    },
    Barrier {
        signal: bool,
        wait: bool,
    },
    /// Waits for one more wave than this register says, from any workgroup.
    GridBarrier(Vgpr),
    Sleep,
    Interrupt,
    Trap,
    End,
}

#[derive(Clone)]
pub(crate) struct Vector {
    pub op: VectorOp,
    pub sources: Vec<Source>,
    pub destination: Destination,
    pub flag: FlagDestination,
    /// Whether a float result is clamped to `0..=1`.
    pub clamp: bool,
    /// A power of two by which a float result is multiplied.
    pub output_scale: i8,
    pub dpp: Option<Box<Dpp>>,
    /// Operands offset by M0: bits 0 to 2 for the sources, and bit 3 for the destination.
    pub relative: u8,
}

#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub operand: Operand,
    pub ty: Type,
    pub modifiers: Modifiers,
}

/// What happens to a source's last word before use, in the order of the fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Modifiers {
    pub field: Field,
    pub sign_extend: bool,
    /// Whether a 16-bit float is converted to 32 bits.
    pub widen: bool,
    pub clear: u32,
    pub flip: u32,
}

impl Modifiers {
    pub const NONE: Self = Self {
        field: Field::WORD,
        sign_extend: false,
        widen: false,
        clear: 0,
        flip: 0,
    };
}

#[derive(Clone, Copy)]
pub(crate) enum Destination {
    None,
    Vector(Vgpr),
    Part {
        register: Vgpr,
        field: Field,
        rest: Rest,
    },
    /// The operation is computed once, whichever lanes are active.
    Scalar(Sgpr),
}

/// What happens to the bits of a register outside the part that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rest {
    Zero,
    SignExtend,
    Keep,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FlagDestination {
    None,
    Mask(Sgpr),
    MaskAndExec(Sgpr),
    /// The operation is computed once, whichever lanes are active.
    Scc,
}

/// A fixed permutation of the first source's lanes.
#[derive(Clone)]
pub(crate) struct Dpp {
    /// The lane that each lane reads, if there is one.
    pub from: [Option<u8>; LANES],
    /// The lanes that may write.
    pub enabled: u64,
    /// Whether a lane with nothing to read gets zero, in place of being disabled.
    pub zero_fill: bool,
    pub read_inactive: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum CrossLane {
    /// Reads the given lane, or the first active one.
    Read {
        source: Vgpr,
        lane: Option<Operand>,
        destination: Sgpr,
    },
    Write {
        value: Operand,
        lane: Operand,
        destination: Vgpr,
    },
    Gather {
        source: Vgpr,
        destination: Vgpr,
        pattern: Pattern,
        zero_fill: bool,
        read_inactive: bool,
    },
    /// Each lane sends its value to the lane at a byte address, modulo `span` lanes.
    Scatter {
        source: Vgpr,
        destination: Vgpr,
        address: Vgpr,
        offset: u32,
        span: u8,
    },
    /// In each group of twice `distance` lanes, exchanges the lower half of one register with the
    /// upper half of another.
    Swap {
        lower: Vgpr,
        upper: Vgpr,
        distance: u8,
    },
}

/// Which lane each lane of a [`CrossLane::Gather`] reads.
#[derive(Clone, Copy)]
pub(crate) enum Pattern {
    /// The one at a byte address, modulo `span` lanes.
    Address {
        address: Vgpr,
        offset: u32,
        span: u8,
    },
    /// `(lane & and | or) ^ xor`.
    Bits { and: u8, or: u8, xor: u8 },
    /// One of its group of four, by two bits of this for each lane.
    Quad(u8),
    /// The one `by` further on, in a ring of `size` lanes.
    Ring { by: u8, size: u8 },
    /// The one whose number has its lowest so many bits in reverse.
    Reversed(u8),
    /// One of its row of 16 or of the neighbouring row, by four bits of two words for each lane.
    Row {
        selectors: [Operand; 2],
        other_row: bool,
    },
    /// Likewise, by each lane's own value of a register.
    RowVariable { selector: Vgpr, other_row: bool },
}
