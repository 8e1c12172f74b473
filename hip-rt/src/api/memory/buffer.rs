//! Owned device memory.

use std::marker::PhantomData;

use super::Region;
use super::slice::derefs_to_slice;

/// Elements in a device's own memory, from [`Stream::upload`](crate::Stream::upload),
/// [`zeros`](crate::Stream::zeros) or [`alloc`](crate::Stream::alloc).
///
/// It dereferences to [`DeviceSlice`](crate::DeviceSlice), and any stream may use it. Dropping it
/// never waits, even while work is using it: the memory goes to the device's cache, and its next
/// owner's work is ordered after that work.
pub struct DeviceBuffer<T> {
    region: Region,
    element: PhantomData<T>,
}

derefs_to_slice!(DeviceBuffer<T>, mut);

impl<T> DeviceBuffer<T> {
    #[inline]
    pub(crate) fn new(region: Region) -> Self {
        Self {
            region,
            element: PhantomData,
        }
    }
}
