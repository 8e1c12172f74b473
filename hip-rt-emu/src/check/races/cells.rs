//! Who last touched each part of a memory.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

/// The [tags](super::event::Tag) of the last plain store to some bytes, and of up to three accesses
/// that have followed it.
pub(super) type Cell = [u32; 4];

/// Cells that each cover as many bytes as the accesses so far allow.
#[derive(Default)]
pub(super) struct Cells {
    /// The logarithm of the bytes that each covers.
    shift: u32,
    cells: Vec<Cell>,
}

impl Cells {
    /// What a wave of 64 lanes moves, a word each.
    const COARSEST: u32 = 8;

    /// The cells of exactly `bytes`, in a memory of `size` bytes, and how many bytes each covers.
    #[inline(always)]
    pub fn covering(&mut self, bytes: Range<usize>, size: usize) -> (&mut [Cell], usize) {
        let alignment = (bytes.start | bytes.end).trailing_zeros();
        if alignment < self.shift || self.cells.is_empty() {
            self.split(alignment.min(Self::COARSEST), size);
        }
        let cells = &mut self.cells[bytes.start >> self.shift..bytes.end >> self.shift];
        (cells, 1 << self.shift)
    }

    #[cold]
    fn split(&mut self, shift: u32, size: usize) {
        let count = size.div_ceil(1 << shift);
        self.cells = if self.cells.is_empty() {
            vec![Cell::default(); count]
        } else {
            let finer = self.shift - shift;
            (0..count).map(|cell| self.cells[cell >> finer]).collect()
        };
        self.shift = shift;
    }
}

/// The bytes of global memory that share a lock.
pub(super) const PAGE: u64 = 4096;
const GROUP: u64 = 64;

type Group = [Mutex<Cells>; GROUP as usize];

/// The cells of global memory, made as they are needed.
#[derive(Default)]
pub(super) struct Pages(Mutex<FxHashMap<u64, Arc<Group>>>);

/// The groups of pages that one thread has used.
#[derive(Default)]
pub(super) struct PageCache(FxHashMap<u64, Arc<Group>>);

impl PageCache {
    #[inline]
    pub fn page(&mut self, pages: &Pages, address: u64) -> &Mutex<Cells> {
        let number = address / PAGE / GROUP;
        let group = self.0.entry(number).or_insert_with(|| {
            let mut groups = pages.0.lock().unwrap_or_else(PoisonError::into_inner);
            let new = || Arc::new(std::array::from_fn(|_| Mutex::default()));
            Arc::clone(groups.entry(number).or_insert_with(new))
        });
        &group[(address / PAGE % GROUP) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_cells_keeps_what_each_byte_had() {
        const SIZE: usize = 1000;
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..50 {
            let (mut cells, mut model) = (Cells::default(), [0; SIZE]);
            for (id, unit) in (1..).zip([256, 256, 64, 8, 64, 4, 1, 16]) {
                let start = rng.usize(..SIZE / unit);
                let bytes = start * unit..rng.usize(start + 1..=SIZE / unit) * unit;
                let (covering, width) = cells.covering(bytes.clone(), SIZE);
                assert_eq!(covering.len() * width, bytes.len());
                for (cell, bytes) in covering.iter_mut().zip(model[bytes].chunks_mut(width)) {
                    assert!(bytes.iter().all(|&tag| tag == cell[0]));
                    cell[0] = id;
                    bytes.fill(cell[0]);
                }
            }
        }
    }
}
