//! Instructions on runs of registers, in which each lane packs many numbers.

use super::{Operand, Vgpr};
use crate::ops::Element;

/// Numbers that each lane holds one after another.
#[derive(Clone, Copy)]
pub(crate) struct Packed {
    /// The first register, or one value for every item.
    pub operand: Operand,
    pub element: Element,
    /// How many there are in each lane.
    pub items: usize,
    pub first_bit: usize,
    /// Bits from one to the next.
    pub stride: usize,
    pub abs: bool,
    /// Whether the even and the odd items are negated.
    pub negate: [bool; 2],
}

impl Packed {
    pub fn new(operand: Operand, element: Element, items: usize) -> Self {
        Self {
            operand,
            element,
            items,
            first_bit: 0,
            stride: element.bits(),
            abs: false,
            negate: [false; 2],
        }
    }

    /// The bit at which `item` starts.
    #[inline(always)]
    pub fn bit(&self, item: usize) -> usize {
        self.first_bit + item * self.stride
    }
}

/// `d = a * b + c`, for one or more blocks with square results.
///
/// Positions count `item * LANES + lane`. Neighbouring lanes always hold neighbouring rows of `a`,
/// and neighbouring columns of the others.
pub(crate) struct Matrix {
    pub factors: [Packed; 2],
    pub addend: Packed,
    /// It is laid out like the addend.
    pub destination: Vgpr,
    /// The rows and columns of a result.
    pub side: usize,
    /// For each step along the inner dimension, the position of each factor's first value.
    pub terms: Vec<[usize; 2]>,
    pub blocks: Vec<Product>,
    /// The group of 16 lanes from which each group takes the second factor.
    pub b_groups: Option<[usize; 4]>,
    /// The register and the bit of each factor's exponents: one for each row and 32 terms.
    pub scales: Option<[(Vgpr, u32); 2]>,
    /// Whether each group of 16 lanes has whole factors, and computes its rows from those. They are
    /// usually alike, but rocWMMA gives each group other terms.
    pub replicated: bool,
    /// Whether an integer result saturates.
    pub clamp: bool,
}

/// One of the independent products of a [`Matrix`].
pub(crate) struct Product {
    /// What is added to the positions of each factor's terms.
    pub offsets: [usize; 2],
    /// The position of each row of the result.
    pub rows: Vec<usize>,
}

/// A conversion that multiplies by a power of two as it widens, or divides as it narrows.
pub(crate) struct Rescale {
    /// Their items take turns in the result.
    pub sources: Vec<Packed>,
    /// A float, of which only the exponent counts.
    pub scale: Operand,
    pub to: Element,
    pub destination: Vgpr,
    /// Where the result starts. The rest of its register is kept.
    pub first_bit: usize,
}
