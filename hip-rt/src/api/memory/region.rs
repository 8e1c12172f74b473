//! A run of elements within a block, which every buffer and view is at heart.

use std::any::type_name;
use std::sync::Arc;

use super::uncached::check_alignment;
use crate::api::{Device, Stream};
use crate::driver::MemoryKind;
use crate::order::{Lease, Timeline};
use crate::types::{Error, Result};
use crate::work::trace::{Origin, What, traced};

/// The element type is that of the buffer, view or slice around it, and the elements lie inside
/// the block, aligned.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub(super) lease: Lease,
    /// In bytes.
    pub(super) offset: usize,
    /// In elements.
    pub(super) len: usize,
}

impl Region {
    #[inline]
    pub(crate) fn allocate<T>(
        device: &Device,
        kind: MemoryKind,
        len: usize,
        stream: Option<&Arc<Timeline>>,
    ) -> Result<Self> {
        check_alignment::<T>()?;
        let bytes = len as u128 * size_of::<T>() as u128;
        let allocate = || Lease::allocate(device.core(), kind, bytes, stream);
        let what = |lease: Option<&Lease>| What::allocate(lease, bytes as usize);
        Ok(Self {
            lease: traced(Origin::new(device.core(), stream), allocate, what)?,
            offset: 0,
            len,
        })
    }

    /// Device memory at the very address that the driver allocated.
    pub(crate) fn allocate_at_start<T>(stream: &Stream, len: usize) -> Result<Self> {
        let bytes = len as u128 * size_of::<T>() as u128;
        let (device, timeline) = (stream.device().core(), stream.queue().timeline());
        let allocate = || Lease::allocate_at_start(device, bytes, timeline);
        let what = |lease: Option<&Lease>| What::allocate(lease, bytes as usize);
        let lease = traced(Origin::new(device, Some(timeline)), allocate, what)?;
        Ok(Self::whole(lease, len))
    }

    /// The first `len` elements of a block, which holds them and is aligned for them.
    pub(crate) fn whole(lease: Lease, len: usize) -> Self {
        Self::at(lease, 0, len)
    }

    /// As [`Region::whole`], for elements that start `offset` bytes in.
    pub(crate) fn at(lease: Lease, offset: usize, len: usize) -> Self {
        Self { lease, offset, len }
    }

    pub(crate) fn into_lease(self) -> Lease {
        self.lease
    }

    #[inline]
    pub(super) fn address(&self) -> u64 {
        self.lease.block().memory.address + self.offset as u64
    }

    /// How many `U` these elements of `T` make.
    pub(super) fn len_as<T, U>(&self) -> Result<usize> {
        let (bytes, size, align) = (self.len * size_of::<T>(), size_of::<U>(), align_of::<U>());
        let reason = if size == 0 || !bytes.is_multiple_of(size) {
            format!("{bytes} bytes are no whole number of {size}-byte elements")
        } else if bytes != 0 && !self.address().is_multiple_of(align as u64) {
            format!(
                "it starts at byte {}, which is not aligned to {align}",
                self.offset
            )
        } else {
            return Ok(bytes / size);
        };
        Err(Error::ElementLayout {
            element: type_name::<U>(),
            reason,
        })
    }
}
