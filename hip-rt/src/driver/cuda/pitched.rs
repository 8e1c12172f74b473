//! Copies and fills of rectangles and boxes on CUDA.

use super::Cuda;
use super::call::call;
use super::parameters::{Copy3d, CopyEnd, MEMORY_UNIFIED};
use crate::driver::{PitchedDriver, RawStream, RowCopy, Rows};
use crate::types::Result;

impl PitchedDriver for Cuda {
    unsafe fn copy_rows(&self, stream: &RawStream, copy: RowCopy) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.copy_box(stream, &copy.into()) }
    }

    unsafe fn fill_rows(
        &self,
        stream: &RawStream,
        to: Rows,
        extent: [usize; 3],
        byte: u8,
    ) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: passed on to the caller.
        to.runs(extent).try_for_each(|(start, rows)| unsafe {
            call!(
                self.api,
                cuMemsetD2D8Async(start.address, to.pitch, byte, extent[0], rows, stream.0)
            )
        })
    }
}

impl Cuda {
    /// # Safety
    /// As for [`PitchedDriver::copy_rows`].
    pub(super) unsafe fn copy_box(&self, stream: &RawStream, copy: &Copy3d) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuMemcpy3DAsync_v2(copy, stream.0)) }
    }
}

impl From<RowCopy> for Copy3d {
    fn from(RowCopy { from, to, extent }: RowCopy) -> Self {
        let [width_bytes, height, depth] = extent;
        Self {
            from: from.into(),
            to: to.into(),
            width_bytes,
            height,
            depth,
        }
    }
}

impl From<Rows> for CopyEnd {
    fn from(rows: Rows) -> Self {
        Self {
            memory_type: MEMORY_UNIFIED,
            device: rows.start.address,
            pitch: rows.pitch,
            height: rows.per_layer,
            ..Self::default()
        }
    }
}
