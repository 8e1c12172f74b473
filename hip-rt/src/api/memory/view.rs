//! Borrowed parts of a slice.

use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Range, RangeBounds};

use super::slice::derefs_to_slice;
use super::{DeviceSlice, Region};

/// Part of a [`DeviceSlice`], borrowed for reading. Making one costs no more than `&x[a..b]`.
pub struct DeviceView<'a, T> {
    /// Shares the lease of the buffer borrowed for `'a`, without counting as an owner.
    region: ManuallyDrop<Region>,
    borrow: PhantomData<&'a [T]>,
}

derefs_to_slice!(DeviceView<'_, T>);

impl<'a, T> DeviceView<'a, T> {
    #[inline]
    pub(super) fn new(region: ManuallyDrop<Region>) -> Self {
        Self {
            region,
            borrow: PhantomData,
        }
    }

    /// As [`DeviceSlice::slice`], but the result may outlive this view.
    ///
    /// # Panics
    /// Panics if the elements are out of range.
    #[inline]
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> DeviceView<'a, T> {
        Self::new(self.index(range))
    }
}

impl<T> Clone for DeviceView<'_, T> {
    fn clone(&self) -> Self {
        self.slice(..)
    }
}

/// Part of a [`DeviceSlice`], borrowed for writing.
pub struct DeviceViewMut<'a, T> {
    /// As in [`DeviceView`].
    region: ManuallyDrop<Region>,
    borrow: PhantomData<&'a mut [T]>,
}

derefs_to_slice!(DeviceViewMut<'_, T>, mut);

impl<T> DeviceViewMut<'_, T> {
    #[inline]
    pub(super) fn new(region: ManuallyDrop<Region>) -> Self {
        Self {
            region,
            borrow: PhantomData,
        }
    }
}

/// The iterator of [`DeviceSlice::chunks_mut`].
#[derive(Debug)]
#[must_use = "iterators are lazy"]
pub struct ChunksMut<'a, T> {
    slice: &'a mut DeviceSlice<T>,
    size: usize,
    /// The numbers of the chunks that are left.
    chunks: Range<usize>,
}

impl<'a, T> ChunksMut<'a, T> {
    pub(super) fn new(slice: &'a mut DeviceSlice<T>, size: usize) -> Self {
        Self {
            chunks: 0..slice.len().div_ceil(size),
            slice,
            size,
        }
    }

    fn chunk(&self, number: usize) -> DeviceViewMut<'a, T> {
        let start = number * self.size;
        let len = self.size.min(self.slice.len() - start);
        DeviceViewMut::new(self.slice.index(start..start + len))
    }
}

impl<'a, T> Iterator for ChunksMut<'a, T> {
    type Item = DeviceViewMut<'a, T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.chunks.next().map(|number| self.chunk(number))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.chunks.size_hint()
    }
}

impl<T> DoubleEndedIterator for ChunksMut<'_, T> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.chunks.next_back().map(|number| self.chunk(number))
    }
}

impl<T> ExactSizeIterator for ChunksMut<'_, T> {}

impl<T> FusedIterator for ChunksMut<'_, T> {}
