//! Owned device memory.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::slice::derefs_to_slice;
use super::{Region, SharedView};
use crate::types::Rejected;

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

    /// Keeps the elements before `at`, and returns the rest as a buffer of its own.
    ///
    /// Nothing is copied, and streams can work on both at the same time. The memory goes to the
    /// cache once all its parts are dropped.
    ///
    /// # Panics
    /// Panics if `at` is greater than the length.
    #[track_caller]
    #[must_use = "the elements from `at` on are lost otherwise"]
    pub fn split_off(&mut self, at: usize) -> Self {
        let rest = Region::clone(&self.index(at..));
        self.region.len = at;
        Self::new(rest)
    }

    /// Gives up writing, for a view that is cheap to clone and to slice.
    pub fn freeze(self) -> SharedView<T> {
        self.into()
    }

    pub(super) fn into_region(self) -> Region {
        self.region
    }
}

impl<T: Pod> DeviceBuffer<T> {
    /// The same bytes as a buffer of another type.
    ///
    /// # Errors
    /// Fails, giving the buffer back, if the bytes are not a whole number of `U`s, or are not
    /// aligned for `U`.
    pub fn into_cast<U: Pod>(self) -> Result<DeviceBuffer<U>, Rejected<Self>> {
        match self.region.len_as::<T, U>() {
            Ok(len) => Ok(DeviceBuffer::new(Region { len, ..self.region })),
            Err(error) => Err(Rejected::new(error, self)),
        }
    }
}
