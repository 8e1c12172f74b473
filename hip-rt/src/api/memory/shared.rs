//! Read-only memory with many owners.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::slice::derefs_to_slice;
use super::{DeviceBuffer, Region};
use crate::types::Result;

/// A read-only view that has no lifetime, from [`DeviceBuffer::freeze`].
///
/// Cloning, slicing and casting one only count another owner of the buffer, which lives as long
/// as any of them. It dereferences to [`DeviceSlice`](crate::DeviceSlice).
///
/// ```
/// # let stream = hip_rt::Device::new(0)?.stream()?;
/// let weights = stream.upload(&[1, 2, 3, 4])?.freeze();
/// let bias = weights.slice(3..);
/// drop(weights);
/// assert_eq!(stream.download(&bias)?, [4]);
/// assert!(bias.try_into_mut().is_ok());
/// # Ok::<(), hip_rt::Error>(())
/// ```
pub struct SharedView<T> {
    /// Shares the lease of `owner`, without counting as an owner.
    region: ManuallyDrop<Region>,
    owner: Arc<Region>,
    element: PhantomData<T>,
}

derefs_to_slice!(SharedView<T>);

impl<T> SharedView<T> {
    /// As [`DeviceSlice::slice`](crate::DeviceSlice::slice), but the result is an owner too.
    ///
    /// # Panics
    /// Panics if the elements are out of range.
    #[inline]
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        self.sibling(self.index(range))
    }

    /// Takes these elements back for writing, if no other view of the frozen buffer is left.
    ///
    /// # Errors
    /// Gives this view back otherwise.
    pub fn try_into_mut(self) -> Result<DeviceBuffer<T>, Self> {
        match Arc::try_unwrap(self.owner) {
            Ok(whole) => Ok(DeviceBuffer::new(Region {
                lease: whole.lease,
                ..*self.region
            })),
            Err(owner) => Err(Self { owner, ..self }),
        }
    }

    #[inline]
    fn sibling<U>(&self, region: ManuallyDrop<Region>) -> SharedView<U> {
        SharedView {
            region,
            owner: Arc::clone(&self.owner),
            element: PhantomData,
        }
    }
}

impl<T: Pod> SharedView<T> {
    /// As [`DeviceSlice::cast`](crate::DeviceSlice::cast), but the result is an owner too.
    ///
    /// # Errors
    /// Fails if the bytes are not a whole number of `U`s, or are not aligned for `U`.
    pub fn cast<U: Pod>(&self) -> Result<SharedView<U>> {
        self.region_as::<U>().map(|region| self.sibling(region))
    }
}

impl<T> Clone for SharedView<T> {
    #[inline]
    fn clone(&self) -> Self {
        self.slice(..)
    }
}

impl<T> From<DeviceBuffer<T>> for SharedView<T> {
    fn from(buffer: DeviceBuffer<T>) -> Self {
        Self {
            region: buffer.index(..),
            owner: Arc::new(buffer.into_region()),
            element: PhantomData,
        }
    }
}
