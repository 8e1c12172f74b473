//! Buffers over device memory that is not the caching allocator's.

use std::any::type_name;

use super::{DeviceBuffer, Region};
use crate::api::Device;
use crate::driver::{ALIGNMENT, Audience, Driver, MemoryKind, RawMemory};
use crate::order::LARGEST_BLOCK;
use crate::order::{Block, Lease};
use crate::types::{Error, Result};

/// Fails unless GPU memory is aligned enough for `T`.
#[inline]
pub(super) fn check_alignment<T>() -> Result<()> {
    if align_of::<T>() <= ALIGNMENT {
        return Ok(());
    }
    Err(Error::ElementLayout {
        element: type_name::<T>(),
        reason: format!("it needs more than the {ALIGNMENT}-byte alignment of GPU memory"),
    })
}

/// The size of `len` elements, if a driver can be asked for that many.
pub(crate) fn bytes_of<T>(len: usize) -> Result<usize> {
    check_alignment::<T>()?;
    let bytes = len as u128 * size_of::<T>() as u128;
    let fitting = usize::try_from(bytes)
        .ok()
        .filter(|_| bytes <= LARGEST_BLOCK.into());
    fitting.ok_or(Error::OutOfMemory { bytes: Some(bytes) })
}

/// How many elements `bytes` of another program's memory are.
pub(crate) fn len_of<T>(bytes: usize) -> Result<usize> {
    check_alignment::<T>()?;
    let size = size_of::<T>();
    if size != 0 && bytes.is_multiple_of(size) {
        return Ok(bytes / size);
    }
    Err(Error::ElementLayout {
        element: type_name::<T>(),
        reason: format!("{bytes} bytes are no whole number of {size}-byte elements"),
    })
}

impl<T> DeviceBuffer<T> {
    /// `len` elements at `address`, which `release` gives back after their last use. Peer access
    /// does not extend to it.
    pub(crate) fn uncached(
        device: &Device,
        address: u64,
        len: usize,
        release: impl FnOnce(&dyn Driver) -> Result<()> + Send + 'static,
    ) -> Self {
        let bytes = len * size_of::<T>();
        let lease = Lease::uncached(device, address, bytes, Audience::Owner, release);
        Self::new(Region::whole(lease, len))
    }
}

impl Lease {
    /// `bytes` of device memory at `address`, which `release` gives back after their last use.
    pub(super) fn uncached(
        device: &Device,
        address: u64,
        bytes: usize,
        audience: Audience,
        release: impl FnOnce(&dyn Driver) -> Result<()> + Send + 'static,
    ) -> Self {
        let memory = RawMemory {
            address,
            host: None,
        };
        let block = match audience {
            Audience::Owner => Block::private(address, bytes, release),
            Audience::Peers => Block::foreign(memory, MemoryKind::Device, bytes, release),
        };
        Self::new(device.core(), block)
    }
}
