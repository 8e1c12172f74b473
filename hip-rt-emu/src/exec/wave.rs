//! The state of one wave.

use super::scratch::Scratch;
use crate::instruction::{EXEC, Operand, SCC, Sgpr, Vgpr};
use crate::simd::Row;

#[derive(Clone, PartialEq)]
pub(crate) struct Wave {
    /// An address in the code object.
    pub pc: u64,
    /// Any [`Sgpr`] is in range.
    pub sgprs: [u32; 256],
    /// Grown to what each block needs before it runs.
    pub vgprs: Vec<Row>,
    pub mode: u32,
    /// The family's [usual](crate::mode::usual) mode.
    pub usual_mode: u32,
    /// The vector operands that M0 offsets, as in [`Vector::relative`](crate::instruction::Vector).
    pub indexing: u8,
    /// A mask of the 32 or 64 lanes that exist.
    pub lanes: u64,
    pub scratch: Scratch,
}

impl Default for Wave {
    fn default() -> Self {
        Self {
            pc: 0,
            sgprs: [0; 256],
            vgprs: Vec::new(),
            mode: 0,
            usual_mode: 0,
            indexing: 0,
            lanes: u64::MAX,
            scratch: Scratch::default(),
        }
    }
}

impl Wave {
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(EXEC) & self.lanes
    }

    #[inline(always)]
    pub fn pair(&self, first: Sgpr) -> u64 {
        let [low, high] =
            [first, first.wrapping_add(1)].map(|index| u64::from(self.sgprs[usize::from(index)]));
        low | high << 32
    }

    /// Writes one register, or if `wide` two.
    #[inline(always)]
    pub fn set(&mut self, first: Sgpr, wide: bool, value: u64) {
        self.sgprs[usize::from(first)] = value as u32;
        if wide {
            self.sgprs[usize::from(first.wrapping_add(1))] = (value >> 32) as u32;
        }
    }

    /// Writes a mask with one bit for each lane.
    #[inline(always)]
    pub fn set_mask(&mut self, first: Sgpr, mask: u64) {
        self.set(first, self.lanes == u64::MAX, mask);
    }

    /// The value of an operand that is the same in every lane.
    #[inline(always)]
    pub fn uniform(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Constant(value) => value,
            Operand::Scalar(index) => self.sgprs[usize::from(index)].into(),
            Operand::ScalarPair(first) => self.pair(first),
            other => self.condition(other).into(),
        }
    }

    /// Kept apart so that the common operands need no jump table.
    #[inline(never)]
    fn condition(&self, operand: Operand) -> bool {
        match operand {
            Operand::Scc => self.sgprs[usize::from(SCC)] != 0,
            Operand::MaskIsZero(first) => self.pair(first) & self.lanes == 0,
            _ => unreachable!("the decoder allows no vector operand here"),
        }
    }

    #[inline(always)]
    pub fn row(&self, register: Vgpr) -> &Row {
        &self.vgprs[usize::from(register)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, register: Vgpr) -> &mut Row {
        &mut self.vgprs[usize::from(register)]
    }

    #[inline(always)]
    pub fn reserve_vgprs(&mut self, count: usize) {
        if self.vgprs.len() < count {
            self.vgprs.resize(count, Row::ZERO);
        }
    }

    /// Zeroes the vector registers, but for the `first`.
    #[inline(always)]
    pub fn reset_vgprs(&mut self, first: &[Row]) {
        self.reserve_vgprs(first.len());
        let (given, rest) = self.vgprs.split_at_mut(first.len());
        for (row, values) in given.iter_mut().zip(first) {
            row.copy_from(self.lanes, values);
        }
        for row in rest {
            row.copy_from(self.lanes, &Row::ZERO);
        }
    }

    #[inline(always)]
    pub fn is_in_usual_mode(&self) -> bool {
        self.mode == self.usual_mode && self.indexing == 0
    }

    /// The bits in which the mode is not the usual one.
    #[inline(always)]
    pub fn departures(&self) -> u32 {
        self.mode ^ self.usual_mode
    }

    /// The mode's two bits for a float format: bit 0 keeps denormal sources, and bit 1 results.
    pub fn denormal_mode(&self, bits: u8) -> u32 {
        self.mode >> if bits == 32 { 4 } else { 6 } & 3
    }

    /// The mode's two bits for rounding to a float format. 0 is to nearest.
    pub fn rounding_mode(&self, bits: u8) -> u32 {
        self.mode >> if bits == 32 { 0 } else { 2 } & 3
    }
}
