//! Device memory that something else allocated.

#![allow(unsafe_code)]

use std::any::type_name;
use std::mem::ManuallyDrop;

use bytemuck::Pod;

use crate::api::memory::Region;
use crate::api::{Device, DeviceBuffer, Stream};
use crate::base::user_value::UserValue;
use crate::driver::{MemoryKind, PointerDriver, RawMemory};
use crate::order::{Block, Lease, Use};
use crate::types::{Error, Feature, Result};
use crate::work::Op;

impl<T: Pod> DeviceBuffer<T> {
    /// A buffer of `len` elements at `address`, in device memory that `owner` keeps allocated.
    ///
    /// Our work on it follows all that has been queued on `stream` so far. Once the buffer is
    /// dropped and that work has finished, a later call drops `owner`: at the latest
    /// [`Device::synchronize`]. If this call fails, `owner` is dropped at once.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::ForeignMemory`], or if the elements are misaligned or
    /// do not all lie in memory of the stream's device.
    ///
    /// # Safety
    /// The memory must stay allocated until `owner` is dropped. Until then, other work that uses
    /// it must be ordered with ours, as [`Stream::lend`] does.
    #[doc(alias("hipPointerGetAttributes", "hipMemGetAddressRange"))]
    pub unsafe fn from_raw_parts(
        stream: &Stream,
        address: u64,
        len: usize,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        let device = stream.device();
        device.retired().release_finished(device.context())?;
        let bytes = device.pointers(|driver| check::<T>(device, driver, address, len))?;

        // A device that fails may go on using the memory, so only a release drops the owner.
        let owner = ManuallyDrop::new(UserValue::new(owner));
        let memory = RawMemory {
            address,
            host: None,
        };
        let block = Block::foreign(memory, MemoryKind::Device, bytes, move |_| {
            drop(ManuallyDrop::into_inner(owner));
            Ok(())
        });
        let buffer = Self::new(Region::whole(Lease::new(device.core(), block), len));
        stream.claim(Use::write(&buffer))?;
        Ok(buffer)
    }
}

/// The size of the elements, if they are where they should be.
fn check<T>(
    device: &Device,
    driver: &dyn PointerDriver,
    address: u64,
    len: usize,
) -> Result<usize> {
    let bytes = len as u128 * size_of::<T>() as u128;
    if bytes != 0 && !address.is_multiple_of(align_of::<T>() as u64) {
        return Err(Error::ElementLayout {
            element: type_name::<T>(),
            reason: format!("{address:#x} is not aligned to {}", align_of::<T>()),
        });
    }
    // Virtual memory is mapped in pieces, so the elements may span several allocations.
    let mut found = 0;
    while u128::from(found) < bytes {
        let next = address + found;
        match driver.allocation_at(next)? {
            Some(allocation) if allocation.contains(&next) => found = allocation.end - address,
            _ => {
                return Err(Error::Import {
                    what: "memory",
                    reason: format!(
                        "only {found} of the {bytes} bytes at {address:#x} are in the memory of \
                         {device}; check the address, the length and the device"
                    ),
                });
            }
        }
    }
    Ok(bytes as usize)
}

impl Device {
    pub(super) fn pointers<R>(
        &self,
        call: impl FnOnce(&dyn PointerDriver) -> Result<R>,
    ) -> Result<R> {
        self.context().call(|driver| match driver.pointers() {
            Some(driver) => call(driver),
            None => Err(self.lacks(Feature::ForeignMemory)),
        })
    }
}

impl Stream {
    /// Puts this stream's work so far, foreign work included, between the earlier and the later
    /// uses of `memory`. Foreign work that is queued next follows the earlier ones too.
    pub(crate) fn claim(&self, memory: Use<'_>) -> Result<()> {
        self.submit(&Op::nothing(&[memory]))
    }
}
