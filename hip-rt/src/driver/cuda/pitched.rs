//! Copies of rectangles and boxes on CUDA.

use super::Cuda;
use super::call::call;
use super::parameters::{Copy3d, CopyEnd, MEMORY_UNIFIED};
use crate::Result;
use crate::driver::{PitchedDriver, RawStream, Rows};

impl PitchedDriver for Cuda {
    unsafe fn copy_rows(
        &self,
        stream: &RawStream,
        from: Rows,
        to: Rows,
        extent: [usize; 3],
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.copy_box(stream, from.into(), to.into(), extent) }
    }
}

impl Cuda {
    /// # Safety
    /// As for [`PitchedDriver::copy_rows`].
    pub(super) unsafe fn copy_box(
        &self,
        stream: &RawStream,
        from: CopyEnd,
        to: CopyEnd,
        extent: [usize; 3],
    ) -> Result<()> {
        let _current = self.make_current()?;
        let [width_bytes, height, depth] = extent;
        let copy = Copy3d {
            from,
            to,
            width_bytes,
            height,
            depth,
        };
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuMemcpy3DAsync_v2(&copy, stream.0)) }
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
