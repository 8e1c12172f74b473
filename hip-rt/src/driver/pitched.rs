//! The part of a driver that copies rectangles and boxes.

use super::{Place, RawStream};
use crate::Result;

/// Rows of memory. Both numbers are below 2³¹, and no less than what a copy takes of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub start: Place,
    /// Bytes from one row to the next.
    pub pitch: usize,
    pub per_layer: usize,
}

pub(crate) trait PitchedDriver {
    /// `extent` is bytes in a row, rows and layers, none of them zero.
    ///
    /// # Safety
    /// As for [`MemoryDriver::copy`](super::MemoryDriver::copy), and both must be local.
    unsafe fn copy_rows(
        &self,
        stream: &RawStream,
        from: Rows,
        to: Rows,
        extent: [usize; 3],
    ) -> Result<()>;
}
