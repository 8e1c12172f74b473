//! Copies and fills of rectangles and boxes on CUDA.

use super::Cuda;
use super::api::*;
use super::call::call;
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
    pub(super) unsafe fn copy_box(&self, stream: &RawStream, copy: &CUDA_MEMCPY3D) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuMemcpy3DAsync_v2(copy, stream.0)) }
    }
}

/// The source or the destination of a copy. Its origin's first coordinate counts bytes.
#[derive(Default)]
pub(super) struct CopyEnd {
    pub memory_type: CUmemorytype,
    pub address: CUdeviceptr,
    pub array: CUarray,
    pub origin: [usize; 3],
    pub pitch: usize,
    pub height: usize,
}

pub(super) fn box_copy(
    from: CopyEnd,
    to: CopyEnd,
    [bytes, height, depth]: [usize; 3],
) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcXInBytes: from.origin[0],
        srcY: from.origin[1],
        srcZ: from.origin[2],
        srcMemoryType: from.memory_type,
        srcDevice: from.address,
        srcArray: from.array,
        srcPitch: from.pitch,
        srcHeight: from.height,
        dstXInBytes: to.origin[0],
        dstY: to.origin[1],
        dstZ: to.origin[2],
        dstMemoryType: to.memory_type,
        dstDevice: to.address,
        dstArray: to.array,
        dstPitch: to.pitch,
        dstHeight: to.height,
        WidthInBytes: bytes,
        Height: height,
        Depth: depth,
        ..Default::default()
    }
}

impl From<RowCopy> for CUDA_MEMCPY3D {
    fn from(RowCopy { from, to, extent }: RowCopy) -> Self {
        box_copy(from.into(), to.into(), extent)
    }
}

impl From<Rows> for CopyEnd {
    fn from(rows: Rows) -> Self {
        Self {
            memory_type: CU_MEMORYTYPE_UNIFIED,
            address: rows.start.address,
            pitch: rows.pitch,
            height: rows.per_layer,
            ..Self::default()
        }
    }
}
