//! Fills.

use std::ffi::c_int;

use hip_sys::{hipExtent, hipPitchedPtr};

use super::copies::When::{self, Later, Now};
use crate::boundary::{Address, exports};
use crate::error::{Error, Result, require};
use crate::runtime::table::Handle;
use crate::runtime::transfer::Value::{self, U8, U16, U32};
use crate::runtime::transfer::{Extent, Fill, Rows};
use crate::runtime::work::Work;

exports!(
    #[also(hipMemset_spt)]
    fn hipMemset(to: Address, value: c_int, bytes: usize) -> Result {
        fill(to, U8(value as u8), bytes, Now)
    }

    #[also(hipMemsetAsync_spt)]
    fn hipMemsetAsync(to: Address, value: c_int, bytes: usize, stream: Handle) -> Result {
        fill(to, U8(value as u8), bytes, Later(stream))
    }

    fn hipMemsetD8(to: Address, value: u8, count: usize) -> Result {
        fill(to, U8(value), count, Now)
    }

    fn hipMemsetD8Async(to: Address, value: u8, count: usize, stream: Handle) -> Result {
        fill(to, U8(value), count, Later(stream))
    }

    fn hipMemsetD16(to: Address, value: u16, count: usize) -> Result {
        fill(to, U16(value), count.saturating_mul(2), Now)
    }

    fn hipMemsetD16Async(to: Address, value: u16, count: usize, stream: Handle) -> Result {
        fill(to, U16(value), count.saturating_mul(2), Later(stream))
    }

    fn hipMemsetD32(to: Address, value: u32, count: usize) -> Result {
        fill(to, U32(value), count.saturating_mul(4), Now)
    }

    fn hipMemsetD32Async(to: Address, value: u32, count: usize, stream: Handle) -> Result {
        fill(to, U32(value), count.saturating_mul(4), Later(stream))
    }

    #[also(hipMemset2D_spt)]
    fn hipMemset2D(to: Address, pitch: usize, value: c_int, width: usize, height: usize) -> Result {
        fill_rows(
            Rows::new(to, pitch, height),
            U8(value as u8),
            [width, height, 1],
            Now,
        )
    }

    #[also(hipMemset2DAsync_spt)]
    fn hipMemset2DAsync(
        to: Address,
        pitch: usize,
        value: c_int,
        width: usize,
        height: usize,
        stream: Handle,
    ) -> Result {
        fill_rows(
            Rows::new(to, pitch, height),
            U8(value as u8),
            [width, height, 1],
            Later(stream),
        )
    }

    #[also(hipMemset3D_spt)]
    fn hipMemset3D(to: hipPitchedPtr, value: c_int, extent: hipExtent) -> Result {
        fill_box(to, value, extent, Now)
    }

    #[also(hipMemset3DAsync_spt)]
    fn hipMemset3DAsync(
        to: hipPitchedPtr,
        value: c_int,
        extent: hipExtent,
        stream: Handle,
    ) -> Result {
        fill_box(to, value, extent, Later(stream))
    }
);

fn fill(to: Address, value: Value, bytes: usize, when: When) -> Result {
    fill_rows(Rows::new(to, bytes, 1), value, [bytes, 1, 1], when)
}

fn fill_box(to: hipPitchedPtr, value: c_int, extent: hipExtent, when: When) -> Result {
    let hipExtent {
        width,
        height,
        depth,
    } = extent;
    let rows = Rows::new(Address::of(to.ptr), to.pitch, to.ysize.max(height));
    fill_rows(rows, U8(value as u8), [width, height, depth], when)
}

fn fill_rows(to: Rows, value: Value, extent: Extent, when: When) -> Result {
    if extent.contains(&0) {
        return Ok(());
    }
    let place = to.place().ok_or(Error::InvalidValue)?;
    require(extent[0] <= to.pitch, Error::InvalidValue)?;
    to.span(extent)?;
    // AMD's runtime waits for a fill that starts inside its allocation.
    let stays_on_device = place.device_of_its_own().is_some() && place.offset == 0;
    when.submit(Work::Fill(Fill { to, value, extent }), stays_on_device)
}
