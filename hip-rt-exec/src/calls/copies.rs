//! Copies. Addresses decide the direction, and the stated one is only checked.

use std::ffi::c_int;

use hip_sys::{hipMemcpy3DParms, hipMemcpyKind as Direction, hipPitchedPtr, hipPos};

use super::registration::variable;
use crate::boundary::{Address, In, exports};
use crate::error::{Error, Result, require, require_since_hip_6};
use crate::runtime::capture;
use crate::runtime::gpu::Gpu;
use crate::runtime::queue::Queue;
use crate::runtime::table::Handle;
use crate::runtime::transfer::{Extent, Rows, Transfer};
use crate::runtime::work::Work;

const TO_DEVICE: Direction = Direction::hipMemcpyHostToDevice;
const TO_HOST: Direction = Direction::hipMemcpyDeviceToHost;
const ON_DEVICE: Direction = Direction::hipMemcpyDeviceToDevice;
const ON_HOST: Direction = Direction::hipMemcpyHostToHost;
const ANY: Direction = Direction::hipMemcpyDefault;

/// Where a copy or a fill goes, and whether the host waits for it.
#[derive(Clone, Copy)]
pub enum When {
    /// On the null stream.
    Now,
    NowOn(Handle),
    Later(Handle),
}

use When::{Later, Now, NowOn};

exports!(
    #[also(hipMemcpy_spt)]
    fn hipMemcpy(to: Address, from: Address, bytes: usize, direction: Direction) -> Result {
        copy(to, from, bytes, direction, Now)
    }

    #[also(hipMemcpyAsync_spt)]
    fn hipMemcpyAsync(
        to: Address,
        from: Address,
        bytes: usize,
        direction: Direction,
        stream: Handle,
    ) -> Result {
        copy(to, from, bytes, direction, Later(stream))
    }

    fn hipMemcpyWithStream(
        to: Address,
        from: Address,
        bytes: usize,
        direction: Direction,
        stream: Handle,
    ) -> Result {
        copy(to, from, bytes, direction, NowOn(stream))
    }

    fn hipMemcpyHtoD(to: Address, from: Address, bytes: usize) -> Result {
        copy(to, from, bytes, TO_DEVICE, Now)
    }

    fn hipMemcpyDtoH(to: Address, from: Address, bytes: usize) -> Result {
        copy(to, from, bytes, TO_HOST, Now)
    }

    fn hipMemcpyDtoD(to: Address, from: Address, bytes: usize) -> Result {
        copy(to, from, bytes, ON_DEVICE, Now)
    }

    fn hipMemcpyHtoDAsync(to: Address, from: Address, bytes: usize, stream: Handle) -> Result {
        copy(to, from, bytes, TO_DEVICE, Later(stream))
    }

    fn hipMemcpyDtoHAsync(to: Address, from: Address, bytes: usize, stream: Handle) -> Result {
        copy(to, from, bytes, TO_HOST, Later(stream))
    }

    fn hipMemcpyDtoDAsync(to: Address, from: Address, bytes: usize, stream: Handle) -> Result {
        copy(to, from, bytes, ON_DEVICE, Later(stream))
    }

    /// It is ordered with the null streams of both devices too.
    fn hipMemcpyPeer(
        to: Address,
        to_device: c_int,
        from: Address,
        from_device: c_int,
        bytes: usize,
    ) -> Result {
        for gpu in [Gpu::at(to_device)?, Gpu::at(from_device)?] {
            gpu.null()?.synchronize()?;
        }
        copy(to, from, bytes, ON_DEVICE, Now)
    }

    fn hipMemcpyPeerAsync(
        to: Address,
        to_device: c_int,
        from: Address,
        from_device: c_int,
        bytes: usize,
        stream: Handle,
    ) -> Result {
        Gpu::at(to_device).and(Gpu::at(from_device))?;
        copy(to, from, bytes, ON_DEVICE, Later(stream))
    }

    #[also(hipMemcpyToSymbol_spt)]
    fn hipMemcpyToSymbol(
        symbol: Address,
        from: Address,
        bytes: usize,
        offset: usize,
        direction: Direction,
    ) -> Result {
        copy(
            in_symbol(symbol, offset, bytes, direction, TO_DEVICE)?,
            from,
            bytes,
            direction,
            Now,
        )
    }

    #[also(hipMemcpyToSymbolAsync_spt)]
    fn hipMemcpyToSymbolAsync(
        symbol: Address,
        from: Address,
        bytes: usize,
        offset: usize,
        direction: Direction,
        stream: Handle,
    ) -> Result {
        let to = in_symbol(symbol, offset, bytes, direction, TO_DEVICE)?;
        copy(to, from, bytes, direction, Later(stream))
    }

    #[also(hipMemcpyFromSymbol_spt)]
    fn hipMemcpyFromSymbol(
        to: Address,
        symbol: Address,
        bytes: usize,
        offset: usize,
        direction: Direction,
    ) -> Result {
        copy(
            to,
            in_symbol(symbol, offset, bytes, direction, TO_HOST)?,
            bytes,
            direction,
            Now,
        )
    }

    #[also(hipMemcpyFromSymbolAsync_spt)]
    fn hipMemcpyFromSymbolAsync(
        to: Address,
        symbol: Address,
        bytes: usize,
        offset: usize,
        direction: Direction,
        stream: Handle,
    ) -> Result {
        let from = in_symbol(symbol, offset, bytes, direction, TO_HOST)?;
        copy(to, from, bytes, direction, Later(stream))
    }

    #[also(hipMemcpy2D_spt)]
    fn hipMemcpy2D(
        to: Address,
        to_pitch: usize,
        from: Address,
        from_pitch: usize,
        width: usize,
        height: usize,
        direction: Direction,
    ) -> Result {
        let (to, from) = (
            Rows::new(to, to_pitch, height),
            Rows::new(from, from_pitch, height),
        );
        copy_rows(to, from, [width, height, 1], direction, Now)
    }

    #[also(hipMemcpy2DAsync_spt)]
    fn hipMemcpy2DAsync(
        to: Address,
        to_pitch: usize,
        from: Address,
        from_pitch: usize,
        width: usize,
        height: usize,
        direction: Direction,
        stream: Handle,
    ) -> Result {
        let (to, from) = (
            Rows::new(to, to_pitch, height),
            Rows::new(from, from_pitch, height),
        );
        copy_rows(to, from, [width, height, 1], direction, Later(stream))
    }

    #[also(hipMemcpy3D_spt)]
    fn hipMemcpy3D(parameters: In<hipMemcpy3DParms>) -> Result {
        copy_box(parameters.read()?, Now)
    }

    #[also(hipMemcpy3DAsync_spt)]
    fn hipMemcpy3DAsync(parameters: In<hipMemcpy3DParms>, stream: Handle) -> Result {
        copy_box(parameters.read()?, Later(stream))
    }
);

impl When {
    /// Submits `work`. Like AMD's runtime, the host does not wait for what stays on one device.
    pub fn submit(self, work: Work, stays_on_device: bool) -> Result {
        let queue = match self {
            Now => capture::forbid_null_stream().and(Queue::get(Handle::NULL))?,
            NowOn(stream) | Later(stream) => Queue::get(stream)?,
        };
        queue.submit(work)?;
        match matches!(self, Later(_)) || stays_on_device || capture::is_capturing(&queue) {
            true => Ok(()),
            false => queue.synchronize(),
        }
    }
}

fn copy(to: Address, from: Address, bytes: usize, direction: Direction, when: When) -> Result {
    let (to, from) = (Rows::new(to, bytes, 1), Rows::new(from, bytes, 1));
    copy_rows(to, from, [bytes, 1, 1], direction, when)
}

fn copy_box(copy: hipMemcpy3DParms, when: When) -> Result {
    require(
        copy.srcArray.is_null() && copy.dstArray.is_null(),
        Error::InvalidValue,
    )?;
    let extent = [copy.extent.width, copy.extent.height, copy.extent.depth];
    let rows = |whole: hipPitchedPtr, at: hipPos| {
        require(!whole.ptr.is_null(), Error::InvalidValue)?;
        require(whole.xsize <= whole.pitch, Error::InvalidPitchValue)?;
        require(
            at.x.saturating_add(extent[0]) <= whole.pitch,
            Error::InvalidValue,
        )?;
        let rows = Rows::new(
            Address::of(whole.ptr),
            whole.pitch,
            whole.ysize.max(extent[1]),
        );
        let rows = rows.moved(at.z.saturating_mul(rows.layer_pitch));
        Ok::<_, Error>(rows.moved(at.y.saturating_mul(whole.pitch)).moved(at.x))
    };
    let (to, from) = (
        rows(copy.dstPtr, copy.dstPos)?,
        rows(copy.srcPtr, copy.srcPos)?,
    );
    copy_rows(to, from, extent, copy.kind, when)
}

fn copy_rows(
    mut to: Rows,
    mut from: Rows,
    extent: Extent,
    direction: Direction,
    when: When,
) -> Result {
    if extent.contains(&0) {
        return Ok(());
    }
    require(
        !to.start.is_null() && !from.start.is_null(),
        Error::InvalidValue,
    )?;
    let is_known = direction.0 <= ANY.0 || direction == Direction::hipMemcpyDeviceToDeviceNoCU;
    require_since_hip_6(is_known, Error::InvalidMemcpyDirection)?;
    require(
        extent[0] <= to.pitch.min(from.pitch),
        Error::InvalidPitchValue,
    )?;
    to.is_said_to_be_host = matches!(direction, TO_HOST | ON_HOST);
    from.is_said_to_be_host = matches!(direction, TO_DEVICE | ON_HOST);

    let places = [to.place(), from.place()];
    let is_plausible = places.iter().any(Option::is_some) || matches!(direction, ON_HOST | ANY);
    require(is_plausible, Error::InvalidValue)?;
    to.span(extent).and(from.span(extent))?;
    let [target, source] = places.map(|place| place?.device_of_its_own());
    when.submit(
        Work::Copy(Transfer { to, from, extent }),
        target.is_some() && target == source,
    )
}

/// The address of some bytes of a variable, for a copy whose usual direction is `usual`.
fn in_symbol(
    symbol: Address,
    offset: usize,
    bytes: usize,
    direction: Direction,
    usual: Direction,
) -> Result<Address> {
    let is_fitting =
        [usual, ON_DEVICE, Direction::hipMemcpyDeviceToDeviceNoCU].contains(&direction);
    require_since_hip_6(is_fitting, Error::InvalidMemcpyDirection)?;
    let variable = variable(symbol)?;
    require(
        offset.saturating_add(bytes) <= variable.buffer.len(),
        Error::InvalidValue,
    )?;
    Ok(variable.address().plus(offset))
}
