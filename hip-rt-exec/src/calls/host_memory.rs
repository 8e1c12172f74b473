//! Pinned, managed and registered memory.

use std::ffi::c_int;
use std::sync::Arc;

use hip_rt::{HostFlags, ManagedBuffer, PinnedBuffer};
use hip_sys::hipMemoryAdvise as Advice;

use crate::boundary::{Address, Out, exports, trusted};
use crate::error::{Error, Result, require, require_since_hip_6};
use crate::runtime::allocations::{self, Allocation, Kind, Place};
use crate::runtime::capture;
use crate::runtime::gpu::Gpu;
use crate::runtime::queue::Queue;
use crate::runtime::table::Handle;

exports!(
    #[also(hipHostAlloc)]
    fn hipHostMalloc(out: Out<Address>, bytes: usize, flags: u32) -> Result {
        allocate_pinned(out, bytes, flags)
    }

    #[also(hipMemAllocHost)]
    fn hipMallocHost(out: Out<Address>, bytes: usize) -> Result {
        allocate_pinned(out, bytes, hip_sys::hipHostMallocDefault)
    }

    fn hipMallocManaged(out: Out<Address>, bytes: usize, flags: u32) -> Result {
        capture::forbid_unsafe_call()?;
        let is_known = matches!(
            flags,
            hip_sys::hipMemAttachGlobal | hip_sys::hipMemAttachHost
        );
        require(bytes != 0 && is_known, Error::InvalidValue)?;
        out.make(|| Ok(allocate_managed(bytes)?.address()))
    }

    fn hipHostRegister(host: Address, bytes: usize, flags: u32) -> Result {
        capture::forbid_unsafe_call()?;
        let memory = host.on_host(bytes)?;
        require_since_hip_6(bytes != 0 && flags < 16, Error::InvalidValue)?;
        if bytes == 0 {
            return Ok(());
        }
        require(
            !allocations::overlaps_host_memory(host, bytes),
            Error::HostMemoryAlreadyRegistered,
        )?;
        let buffer = trusted::register(&Gpu::current()?.device, &memory)?;
        Allocation::add(Kind::Registered, flags, &buffer, Some(host)).map(drop)
    }

    fn hipHostUnregister(host: Address) -> Result {
        capture::forbid_unsafe_call()?;
        require_since_hip_6(!host.is_null(), Error::InvalidValue)?;
        let place = Place::on_host(host).filter(|place| place.allocation.kind == Kind::Registered);
        let allocation = place.ok_or(Error::HostMemoryNotRegistered)?.allocation;
        let gpu = Gpu::at(allocation.ordinal() as c_int)?;
        allocations::free(allocation)?;
        // This is what unpins it.
        gpu.synchronize()
    }

    fn hipHostGetDevicePointer(out: Out<Address>, host: Address, flags: u32) -> Result {
        require_since_hip_6(flags == 0, Error::InvalidValue)?;
        let place = Place::on_host(host).or_else(|| Place::of(host));
        let Place { allocation, offset } = place.ok_or(Error::InvalidValue)?;
        out.write(allocation.address_for_kernels().plus(offset))
    }

    fn hipHostGetFlags(flags: Out<u32>, host: Address) -> Result {
        let place = Place::on_host(host).or_else(|| Place::of(host));
        let allocation = place.ok_or(Error::InvalidValue)?.allocation;
        require_since_hip_6(allocation.host.is_some(), Error::InvalidValue)?;
        flags.write(allocation.flags)
    }

    /// A hint, which is checked and not passed on.
    fn hipMemAdvise(start: Address, bytes: usize, advice: Advice, device: c_int) -> Result {
        match advice {
            // These name no device.
            Advice::hipMemAdviseSetReadMostly | Advice::hipMemAdviseUnsetReadMostly => {
                check_hint(start, bytes, hip_sys::hipCpuDeviceId)
            }
            _ => check_hint(start, bytes, device),
        }
    }

    /// Likewise.
    fn hipMemPrefetchAsync(start: Address, bytes: usize, device: c_int, stream: Handle) -> Result {
        Queue::get(stream)?;
        check_hint(start, bytes, device)
    }

    /// Every stream can use managed memory anyway.
    fn hipStreamAttachMemAsync(
        stream: Handle,
        start: Address,
        _bytes: usize,
        _flags: u32,
    ) -> Result {
        Queue::get(stream)?;
        Place::on_host(start).map(drop).ok_or(Error::InvalidValue)
    }
);

fn allocate_pinned(out: Out<Address>, bytes: usize, flags: u32) -> Result {
    capture::forbid_unsafe_call()?;
    out.write(Address::NULL)?;
    let has = |flag| flags & flag != 0;
    let caching = match (
        has(hip_sys::hipHostMallocCoherent),
        has(hip_sys::hipHostMallocNonCoherent),
    ) {
        _ if bytes == 0 => return Ok(()),
        (true, true) => return Err(Error::InvalidValue),
        (true, false) => HostFlags::Coherent,
        (false, true) => HostFlags::NonCoherent,
        (false, false) => HostFlags::Default,
    };
    let mut buffer = PinnedBuffer::zeros_with(&Gpu::current()?.device, bytes, caching)?;
    let host = Address::of(buffer.write()?.as_mut_ptr());
    Allocation::add(Kind::Pinned, flags, &buffer, Some(host))?;
    out.write(host)
}

pub fn allocate_managed(bytes: usize) -> Result<Arc<Allocation>> {
    let mut buffer = ManagedBuffer::zeros(&Gpu::current()?.device, bytes)?;
    let host = Address::of(buffer.write()?.as_mut_ptr());
    Allocation::add(Kind::Managed, 0, &buffer, Some(host))
}

fn check_hint(start: Address, bytes: usize, device: c_int) -> Result {
    require(!start.is_null() && bytes != 0, Error::InvalidValue)?;
    Place::of(start)
        .map(|place| place.bytes(bytes))
        .transpose()?;
    match device {
        hip_sys::hipCpuDeviceId => Ok(()),
        _ => Gpu::at(device).map(drop),
    }
}
