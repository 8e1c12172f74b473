//! Copies of rectangles and boxes on HIP.

use std::mem;

use hip_sys::{hipExtent, hipMemcpy3DParms, hipMemcpyKind, hipPitchedPtr};

use super::Rocm;
use super::call::{call, pointer};
use super::memory::locate;
use crate::Result;
use crate::driver::{PitchedDriver, RawStream, Rows};

impl PitchedDriver for Rocm {
    unsafe fn copy_rows(
        &self,
        stream: &RawStream,
        from: Rows,
        to: Rows,
        extent: [usize; 3],
    ) -> Result<()> {
        let _current = self.make_current()?;
        let (from, to, stream) = (pitched(from), pitched(to), pointer(stream.0));
        if let [width, height, 1] = extent {
            let kind = hipMemcpyKind::hipMemcpyDefault;
            // SAFETY: passed on to the caller.
            return unsafe {
                call!(
                    self.hip,
                    hipMemcpy2DAsync(
                        to.ptr, to.pitch, from.ptr, from.pitch, width, height, kind, stream
                    )
                )
            };
        }
        let copy = hipMemcpy3DParms {
            srcPtr: from,
            dstPtr: to,
            ..copy_of(extent, hipMemcpyKind::hipMemcpyDefault)
        };
        // SAFETY: passed on to the caller.
        unsafe { call!(self.hip, hipMemcpy3DAsync(&copy, stream)) }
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
