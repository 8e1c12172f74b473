//! Contexts and default memory pools, each of which is only another name for a device.

use std::ffi::c_int;

use hip_sys::hipMemPoolAttr;

use crate::boundary::{Address, In, Out, exports, thread};
use crate::error::{Error, Result, require};
use crate::runtime::allocations;
use crate::runtime::gpu::Gpu;
use crate::runtime::table::Handle;

/// Below the handles that are counted out, and no address either.
const FIRST_HANDLE: u64 = 1 << 59;

exports!(
    fn hipCtxCreate(context: Out<Handle>, _flags: u32, device: c_int) -> Result {
        let gpu = Gpu::at(device).or(Err(Error::InvalidValue))?;
        context.write(handle_of(gpu))?;
        make_current(gpu);
        Ok(())
    }

    fn hipCtxDestroy(context: Handle) -> Result {
        gpu_of(context).map(drop)
    }

    fn hipCtxGetCurrent(context: Out<Handle>) -> Result {
        context.write(handle_of(Gpu::current()?))
    }

    fn hipCtxSetCurrent(context: Handle) -> Result {
        if !context.is_null() {
            make_current(gpu_of(context).or(Err(Error::InvalidContext))?);
        }
        Ok(())
    }

    fn hipCtxGetDevice(device: Out<c_int>) -> Result {
        device.write(Gpu::current()?.ordinal() as c_int)
    }

    #[also(hipDeviceGetDefaultMemPool, hipDeviceGetMemPool)]
    fn hipDevicePrimaryCtxRetain(handle: Out<Handle>, device: c_int) -> Result {
        handle.write(handle_of(Gpu::at(device)?))
    }

    fn hipDevicePrimaryCtxRelease(device: c_int) -> Result {
        Gpu::at(device).map(drop)
    }

    /// The pool is hip-rt's cache, which keeps what was freed whatever the threshold.
    fn hipMemPoolSetAttribute(pool: Handle, attribute: hipMemPoolAttr, value: In<u8>) -> Result {
        gpu_of(pool)?;
        let is_known = (1..=hipMemPoolAttr::hipMemPoolAttrUsedMemHigh.0).contains(&attribute.0);
        require(is_known && !value.is_null(), Error::InvalidValue)
    }

    fn hipMemPoolTrimTo(pool: Handle, _bytes_to_keep: usize) -> Result {
        allocations::collect(false);
        crate::runtime::gpu::waited(gpu_of(pool)?.device.trim())
    }
);

fn handle_of(gpu: &Gpu) -> Handle {
    Address(FIRST_HANDLE).plus(gpu.ordinal())
}

fn gpu_of(handle: Handle) -> Result<&'static Gpu> {
    let ordinal = handle.0.wrapping_sub(FIRST_HANDLE) as usize;
    Gpu::all()?.get(ordinal).ok_or(Error::InvalidValue)
}

fn make_current(gpu: &Gpu) {
    thread::with(|thread| thread.device.set(gpu.ordinal()));
}
