//! What an address belongs to.

use std::ffi::c_int;

use hip_sys::{
    Version, hipMemoryType, hipPointer_attribute as Which, hipPointerAttribute_t, legacy,
};

use crate::boundary::{Address, Out, Release, exports};
use crate::error::{Error, Result, require};
use crate::runtime::allocations::{Kind, Place};

exports!(
    fn hipPointerGetAttributes(out: Out<hipPointerAttribute_t>, address: Address) -> Result {
        match Place::of(address) {
            Some(place) => out.write(attributes(&place)),
            None if Release::get() == Release::Hip5 => Err(Error::InvalidValue),
            None => {
                require(
                    !address.is_null() || Release::get() == Release::Hip7,
                    Error::InvalidValue,
                )?;
                let device = hip_sys::hipInvalidDeviceId;
                out.write(hipPointerAttribute_t {
                    device,
                    ..Default::default()
                })
            }
        }
    }

    fn hipPointerGetAttribute(out: Out<Address>, which: Which, address: Address) -> Result {
        let place = Place::of(address).ok_or(Error::InvalidValue)?;
        let (all, allocation) = (attributes(&place), &place.allocation);
        match which {
            Which::HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => out.cast().write(all.type_),
            Which::HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => out.cast().write(all.device),
            Which::HIP_POINTER_ATTRIBUTE_IS_MANAGED => out.cast().write(all.isManaged != 0),
            Which::HIP_POINTER_ATTRIBUTE_DEVICE_POINTER => out.cast().write(all.devicePointer),
            Which::HIP_POINTER_ATTRIBUTE_HOST_POINTER => {
                out.cast().write(all.hostPointer)?;
                require(allocation.host.is_some(), Error::InvalidValue)
            }
            Which::HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => out.write(allocation.address()),
            Which::HIP_POINTER_ATTRIBUTE_RANGE_SIZE => out.cast().write(allocation.buffer.len()),
            _ => Err(Error::NotSupported.because(format_args!(
                "attribute {} of `hipPointerGetAttribute` is not supported",
                which.0
            ))),
        }
    }

    fn hipMemGetAddressRange(start: Out<Address>, bytes: Out<usize>, address: Address) -> Result {
        let allocation = Place::of(address)
            .ok_or(Error::NotFound.or_in_hip_5(Error::InvalidDevicePointer))?
            .allocation;
        start.offer(allocation.address());
        bytes.offer(allocation.buffer.len());
        Ok(())
    }

    fn hipMemPtrGetInfo(address: Address, bytes: Out<usize>) -> Result {
        bytes.write(
            Place::of(address)
                .ok_or(Error::InvalidValue)?
                .allocation
                .buffer
                .len(),
        )
    }
);

fn attributes(Place { allocation, offset }: &Place) -> hipPointerAttribute_t {
    let host = allocation.host.map(|host| host.plus(*offset));
    hipPointerAttribute_t {
        type_: memory_type(allocation.kind),
        device: allocation.ordinal() as c_int,
        devicePointer: allocation.address_for_kernels().plus(*offset).as_ptr(),
        hostPointer: host.unwrap_or_default().as_ptr(),
        isManaged: (allocation.kind == Kind::Managed).into(),
        allocationFlags: allocation.flags,
    }
}

/// HIP 6 renumbered them, and told managed memory from pinned.
fn memory_type(kind: Kind) -> hipMemoryType {
    let is_old = Release::get() == Release::Hip5;
    let current = match kind {
        Kind::Device | Kind::Variable => hipMemoryType::hipMemoryTypeDevice,
        Kind::Managed if !is_old => hipMemoryType::hipMemoryTypeManaged,
        Kind::Managed | Kind::Pinned | Kind::Registered => hipMemoryType::hipMemoryTypeHost,
    };
    let old = legacy::memory_type_for(Version::new(5, 2), current);
    old.filter(|_| is_old).unwrap_or(current)
}
