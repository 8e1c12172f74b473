//! Copies and fills of rectangles and boxes on HIP.

use std::mem;

use hip_sys::{hipExtent, hipMemcpy3DParms, hipMemcpyKind, hipPitchedPtr};

use super::Rocm;
use super::call::{call, pointer};
use super::memory::locate;
use super::release::Ability;
use super::virtual_memory::crosses_mappings;
use crate::driver::{MemoryDriver, PitchedDriver, RawStream, RowCopy, Rows};
use crate::types::Result;

impl PitchedDriver for Rocm {
    unsafe fn copy_rows(&self, stream: &RawStream, copy: RowCopy) -> Result<()> {
        let RowCopy { from, to, extent } = copy;
        if [from, to]
            .iter()
            .any(|end| crosses_mappings(end.start, end.span(extent)))
        {
            let mut rows = from.starts(extent).zip(to.starts(extent));
            // SAFETY: passed on to the caller.
            return rows
                .try_for_each(|(from, to)| unsafe { self.copy(stream, from, to, extent[0]) });
        }
        let _current = self.make_current()?;
        let (copy, stream) = (parameters(copy), pointer(stream.0));
        let hipMemcpy3DParms {
            srcPtr: from,
            dstPtr: to,
            kind,
            ..
        } = copy;
        // SAFETY: passed on to the caller.
        unsafe {
            match extent {
                [width, height, 1] => call!(
                    self.hip,
                    hipMemcpy2DAsync(
                        to.ptr, to.pitch, from.ptr, from.pitch, width, height, kind, stream
                    )
                ),
                _ => call!(self.hip, hipMemcpy3DAsync(&copy, stream)),
            }
        }
    }

    fn can_fill_rows(&self, to: Rows, extent: [usize; 3]) -> bool {
        self.release.has(Ability::RowFills) && !crosses_mappings(to.start, to.span(extent))
    }

    /// HIP's 3D fill would ignore the gaps between layers if the rows have none.
    unsafe fn fill_rows(
        &self,
        stream: &RawStream,
        to: Rows,
        extent: [usize; 3],
        byte: u8,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let (value, stream) = (byte.into(), pointer(stream.0));
        // SAFETY: passed on to the caller.
        to.runs(extent).try_for_each(|(start, rows)| unsafe {
            call!(
                self.hip,
                hipMemset2DAsync(locate(start), to.pitch, value, extent[0], rows, stream)
            )
        })
    }
}

pub(super) fn parameters(copy: RowCopy) -> hipMemcpy3DParms {
    hipMemcpy3DParms {
        srcPtr: pitched(copy.from),
        dstPtr: pitched(copy.to),
        ..copy_of(copy.extent, hipMemcpyKind::hipMemcpyDefault)
    }
}

pub(super) fn pitched(rows: Rows) -> hipPitchedPtr {
    hipPitchedPtr {
        ptr: locate(rows.start),
        pitch: rows.pitch,
        xsize: rows.pitch,
        ysize: rows.per_layer,
    }
}

pub(super) fn extent_of([width, height, depth]: [usize; 3]) -> hipExtent {
    hipExtent {
        width,
        height,
        depth,
    }
}

/// A copy with neither of its ends.
pub(super) fn copy_of(extent: [usize; 3], kind: hipMemcpyKind) -> hipMemcpy3DParms {
    // SAFETY: the struct holds only integers and raw pointers.
    hipMemcpy3DParms {
        extent: extent_of(extent),
        kind,
        ..unsafe { mem::zeroed() }
    }
}
