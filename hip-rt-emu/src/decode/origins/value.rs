//! What a register may hold, as far as pointers go.

use std::ops::{BitOr, BitOrAssign};

/// Some of the pointers among a kernel's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SliceSet(pub u64);

impl SliceSet {
    pub const ANY: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A set of possibilities: a bit for the high word of each pointer, and three more.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Value(u64);

impl Value {
    pub const POINTERS: usize = 61;
    const ANY_POINTER: u64 = (1 << Self::POINTERS) - 1;

    /// No pointer.
    pub const NUMBER: Self = Self(1 << Self::POINTERS);
    /// A number or a pointer to anything, such as what memory gives.
    pub const UNKNOWN: Self = Self(2 << Self::POINTERS);
    /// A word of the address of the arguments.
    pub const KERNARG: Self = Self(4 << Self::POINTERS);
    /// Something made of a pointer, which may make a pointer to anything of another.
    const TANGLED: Self = Self(Self::ANY_POINTER | Self::UNKNOWN.0);

    pub fn pointer(index: usize) -> Self {
        Self(1 << index)
    }

    pub fn origins(self) -> SliceSet {
        let pointers = self.0 & !Self::NUMBER.0;
        if pointers == 0 || pointers & !Self::ANY_POINTER != 0 {
            SliceSet::ANY
        } else {
            SliceSet(pointers)
        }
    }

    fn may_be_pointer(self) -> bool {
        self.0 & Self::ANY_POINTER != 0
    }

    fn is_pointer(self) -> bool {
        self.may_be_pointer() && self.0 & !Self::ANY_POINTER == 0
    }

    /// After arithmetic, the address of the arguments is just another address.
    fn moved(self) -> Self {
        if self.0 & Self::KERNARG.0 == 0 {
            self
        } else {
            Self(self.0 & !Self::KERNARG.0) | Self::UNKNOWN
        }
    }
}

impl BitOr for Value {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Value {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// How a result follows from its sources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    /// It is one of them.
    Choice,
    /// It is one of them, with a few bits set or cleared.
    Mask,
    Sum,
    /// The second is taken from the first.
    Difference,
    /// It has bits of any of them.
    Shuffle,
    /// A product, a sign or a float, of which no program makes a pointer.
    Number,
}

impl Rule {
    /// A source that is `None` is no register.
    pub fn apply(self, sources: [Option<Value>; 3]) -> Value {
        let present = || sources.into_iter().flatten();
        let all = present().reduce(BitOr::bitor).unwrap_or(Value::NUMBER);
        match self {
            Self::Choice => all,
            Self::Difference if sources[1].is_some_and(Value::may_be_pointer) => Value::TANGLED,
            // What is added to a pointer is a number, wherever it came from.
            Self::Sum | Self::Difference if present().any(Value::is_pointer) => {
                Value(all.0 & Value::ANY_POINTER)
            }
            Self::Mask | Self::Sum | Self::Difference => all.moved(),
            _ if all.may_be_pointer() => Value::TANGLED,
            Self::Shuffle => all.moved(),
            Self::Number => Value::NUMBER,
        }
    }
}
