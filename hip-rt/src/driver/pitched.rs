//! The part of a driver that copies and fills rectangles and boxes.

use super::{Place, RawStream};
use crate::types::Result;

/// Rows of memory. Both numbers are below 2³¹, and no less than what a copy takes of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub start: Place,
    /// Bytes from one row to the next.
    pub pitch: usize,
    pub per_layer: usize,
}

impl Rows {
    /// Where each row of a box starts.
    pub(super) fn starts(self, [_, height, depth]: [usize; 3]) -> impl Iterator<Item = Place> {
        (0..depth).flat_map(move |z| (0..height).map(move |y| self.start_of(y, z)))
    }

    /// The bytes from the first of a box to its last.
    pub(super) fn span(self, [bytes, height, depth]: [usize; 3]) -> usize {
        (self.start_of(height - 1, depth - 1).address - self.start.address) as usize + bytes
    }

    /// A box as few runs of evenly spaced rows: where each starts, and how many rows it has.
    pub(super) fn runs(
        self,
        [_, height, depth]: [usize; 3],
    ) -> impl Iterator<Item = (Place, usize)> {
        let (runs, rows) = match height == self.per_layer {
            true => (1, height * depth),
            false => (depth, height),
        };
        (0..runs).map(move |z| (self.start_of(0, z), rows))
    }

    fn start_of(self, y: usize, z: usize) -> Place {
        self.start.offset((z * self.per_layer + y) * self.pitch)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RowCopy {
    pub from: Rows,
    pub to: Rows,
    pub extent: [usize; 3],
}

/// An extent is bytes in a row, rows and layers, none of them zero.
pub(crate) trait PitchedDriver {
    /// # Safety
    /// As for [`MemoryDriver::copy`](super::MemoryDriver::copy), and both ends must be local.
    unsafe fn copy_rows(&self, stream: &RawStream, copy: RowCopy) -> Result<()>;
    /// Whether [`PitchedDriver::fill_rows`] takes this box of the device's own memory.
    fn can_fill_rows(&self, _to: Rows, _extent: [usize; 3]) -> bool {
        true
    }
    /// # Safety
    /// As for [`MemoryDriver::copy`](super::MemoryDriver::copy), and it must take the box.
    unsafe fn fill_rows(
        &self,
        stream: &RawStream,
        to: Rows,
        extent: [usize; 3],
        byte: u8,
    ) -> Result<()>;
}
