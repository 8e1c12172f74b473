//! The types of random values, spelt as in `twin.h`.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// A number, or with several lanes, a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    pub bits: u32,
    pub lanes: u32,
}

impl Type {
    pub const U32: Self = Self {
        kind: Kind::Unsigned,
        bits: 32,
        lanes: 1,
    };

    pub fn random(rng: &mut Rng) -> Self {
        let kind = [Kind::Unsigned, Kind::Signed, Kind::Float][rng.usize(..3)];
        let narrowest = usize::from(kind == Kind::Float);
        let bits = [8, 16, 16, 32, 32, 64][rng.usize(narrowest..6)];
        let lanes = [1, 1, 1, 1, 1, 2, 2, 4][rng.usize(..8)];
        Self { kind, bits, lanes }
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn element(self) -> Self {
        Self { lanes: 1, ..self }
    }

    pub fn unsigned(self) -> Self {
        Self {
            kind: Kind::Unsigned,
            ..self
        }
    }

    /// The type in which its arithmetic wraps. C++ would promote a narrow scalar to a signed one.
    pub fn wrapping(self) -> Self {
        let bits = if self.lanes == 1 {
            self.bits.max(32)
        } else {
            self.bits
        };
        Self {
            bits,
            ..self.unsigned()
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits / 8 * self.lanes
    }

    /// The field of `Inputs` that suits its elements.
    pub fn input_field(self) -> char {
        match (self.kind, self.bits) {
            (Kind::Float, 16) => 'h',
            (Kind::Float, 32) => 'f',
            (Kind::Float, _) => 'd',
            _ => 'w',
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.kind {
            Kind::Unsigned => 'u',
            Kind::Signed => 'i',
            Kind::Float => 'f',
        };
        match self.lanes {
            1 => write!(f, "{letter}{}", self.bits),
            lanes => write!(f, "vec<{}, {lanes}>", self.element()),
        }
    }
}
