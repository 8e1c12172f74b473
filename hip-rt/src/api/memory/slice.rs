//! The one type that every buffer and view dereferences to.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Bound, Range, RangeBounds};
use std::{fmt, ptr};

use bytemuck::Pod;

use super::{ChunksMut, DeviceBuffer, DeviceView, DeviceViewMut, Region};
use crate::api::Device;
use crate::order::Use;
use crate::types::{Mode, Result};

/// Elements in memory that a device can reach: what `[T]` is to `Vec<T>`.
///
/// [`DeviceBuffer`], [`PinnedBuffer`](crate::PinnedBuffer),
/// [`ManagedBuffer`](crate::ManagedBuffer) and views all dereference to it. Passing it by `&`
/// lets work read it, and by `&mut` write it; streams order that work by byte range.
///
/// ```
/// # let stream = hip_rt::Device::new(0)?.stream()?;
/// let mut x = stream.zeros::<u8>(6)?;
/// let (mut front, mut back) = x.split_at_mut(2);
/// stream.fill(&mut front, 1)?;
/// stream.copy(&front, &mut back.slice_mut(2..))?;
/// assert_eq!(stream.download(&x)?, [1, 1, 0, 0, 1, 1]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[repr(C)]
pub struct DeviceSlice<T> {
    region: Region,
    element: PhantomData<T>,
    /// Makes the type unsized, so that `mem::swap` cannot move a region out of its borrow.
    unsized_tail: [()],
}

impl<T> DeviceSlice<T> {
    #[inline]
    pub(super) fn new(region: &Region) -> &Self {
        let wide = ptr::slice_from_raw_parts(ptr::from_ref(region).cast::<()>(), 0);
        // SAFETY: `Self` is `repr(C)`: a `Region`, followed by fields of no size or alignment.
        unsafe { &*(wide as *const Self) }
    }

    #[inline]
    pub(super) fn new_mut(region: &mut Region) -> &mut Self {
        let wide = ptr::slice_from_raw_parts_mut(ptr::from_mut(region).cast::<()>(), 0);
        // SAFETY: as in `new`, and the borrow is exclusive.
        unsafe { &mut *(wide as *mut Self) }
    }

    #[inline]
    pub(super) fn region(&self) -> &Region {
        &self.region
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.region.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of the elements in bytes.
    #[inline]
    pub fn byte_len(&self) -> usize {
        self.len() * size_of::<T>()
    }

    /// The device that the memory belongs to.
    #[inline]
    pub fn device(&self) -> &Device {
        self.region.lease.device()
    }

    /// Where kernels find the first element. Work that uses this number is not ordered.
    #[inline]
    #[doc(alias = "hipHostGetDevicePointer")]
    pub fn address(&self) -> u64 {
        self.region.address()
    }

    /// A view of some elements, or `None` if they are out of range.
    #[inline]
    pub fn get(&self, range: impl RangeBounds<usize>) -> Option<DeviceView<'_, T>> {
        Some(DeviceView::new(self.part(self.resolve(&range)?)))
    }

    /// A writable view of some elements, or `None` if they are out of range.
    #[inline]
    pub fn get_mut(&mut self, range: impl RangeBounds<usize>) -> Option<DeviceViewMut<'_, T>> {
        Some(DeviceViewMut::new(self.part(self.resolve(&range)?)))
    }

    /// A view of some elements.
    ///
    /// # Panics
    /// Panics if the elements are out of range.
    #[inline]
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> DeviceView<'_, T> {
        DeviceView::new(self.index(range))
    }

    /// A writable view of some elements.
    ///
    /// # Panics
    /// Panics if the elements are out of range.
    #[inline]
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> DeviceViewMut<'_, T> {
        DeviceViewMut::new(self.index(range))
    }

    /// Writable views of the elements before `mid` and of the rest, which streams can work on at
    /// the same time.
    ///
    /// # Panics
    /// Panics if `mid` is greater than the length.
    #[track_caller]
    pub fn split_at_mut(&mut self, mid: usize) -> (DeviceViewMut<'_, T>, DeviceViewMut<'_, T>) {
        (
            DeviceViewMut::new(self.index(..mid)),
            DeviceViewMut::new(self.index(mid..)),
        )
    }

    /// Writable views of `size` elements each. The last may be shorter.
    ///
    /// # Panics
    /// Panics if `size` is zero.
    #[track_caller]
    pub fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        assert!(size != 0, "chunk size must be non-zero");
        ChunksMut::new(self, size)
    }

    /// The same memory as a buffer of bytes that shares its ownership, but no borrow.
    pub(crate) fn retain(&self) -> DeviceBuffer<u8> {
        DeviceBuffer::new(Region {
            len: self.byte_len(),
            ..self.region.clone()
        })
    }

    #[inline]
    #[track_caller]
    pub(super) fn index(&self, range: impl RangeBounds<usize>) -> ManuallyDrop<Region> {
        match self.resolve(&range) {
            Some(range) => self.part(range),
            None => out_of_range(range.start_bound(), range.end_bound(), self.len()),
        }
    }

    #[inline]
    fn resolve(&self, range: &impl RangeBounds<usize>) -> Option<Range<usize>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.checked_add(1)?,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.checked_add(1)?,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        (start <= end && end <= self.len()).then_some(start..end)
    }

    /// A region that borrows this one's lease, for a view that lives no longer than its owner.
    #[inline]
    fn part(&self, range: Range<usize>) -> ManuallyDrop<Region> {
        // SAFETY: the copy is never dropped, and a lease is only shared pointers.
        let mut part = ManuallyDrop::new(unsafe { ptr::read(&self.region) });
        part.offset += range.start * size_of::<T>();
        part.len = range.len();
        part
    }
}

impl<T: Pod> DeviceSlice<T> {
    /// A view of the same bytes as elements of another type.
    ///
    /// # Errors
    /// Fails if the bytes are not a whole number of `U`s, or are not aligned for `U`.
    pub fn cast<U: Pod>(&self) -> Result<DeviceView<'_, U>> {
        self.region_as::<U>().map(DeviceView::new)
    }

    /// A writable view of the same bytes as elements of another type.
    ///
    /// # Errors
    /// Fails if the bytes are not a whole number of `U`s, or are not aligned for `U`.
    pub fn cast_mut<U: Pod>(&mut self) -> Result<DeviceViewMut<'_, U>> {
        self.region_as::<U>().map(DeviceViewMut::new)
    }

    pub(super) fn region_as<U>(&self) -> Result<ManuallyDrop<Region>> {
        let mut region = self.index(..);
        region.len = self.region.len_as::<T, U>()?;
        Ok(region)
    }
}

#[cold]
#[track_caller]
fn out_of_range(start: Bound<&usize>, end: Bound<&usize>, len: usize) -> ! {
    let start = match start {
        Bound::Included(start) => start.to_string(),
        Bound::Excluded(start) => format!("{start} + 1"),
        Bound::Unbounded => String::new(),
    };
    let end = match end {
        Bound::Included(end) => format!("={end}"),
        Bound::Excluded(end) => end.to_string(),
        Bound::Unbounded => String::new(),
    };
    panic!("range {start}..{end} is out of range for a device slice of length {len}")
}

impl<T> fmt::Debug for DeviceSlice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceSlice")
            .field("address", &format_args!("{:#x}", self.address()))
            .field("len", &self.len())
            .field("device", self.device())
            .finish()
    }
}

/// Makes a type with a field `region` dereference to [`DeviceSlice`], mutably if it says `mut`.
macro_rules! derefs_to_slice {
    ($type:ty) => {
        impl<T> std::ops::Deref for $type {
            type Target = $crate::api::DeviceSlice<T>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                $crate::api::DeviceSlice::new(&self.region)
            }
        }

        impl<T> std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }
    };
    ($type:ty, mut) => {
        derefs_to_slice!($type);

        impl<T> std::ops::DerefMut for $type {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                $crate::api::DeviceSlice::new_mut(&mut self.region)
            }
        }
    };
}
pub(super) use derefs_to_slice;

impl<'a> Use<'a> {
    /// Reads all of `slice`.
    #[inline]
    pub fn read<T>(slice: &'a DeviceSlice<T>) -> Self {
        let region = slice.region();
        Self::new(&region.lease, region.offset, slice.byte_len(), Mode::Read)
            .of_elements(size_of::<T>())
    }

    /// Reads and writes all of `slice`.
    #[inline]
    pub fn write<T>(slice: &'a DeviceSlice<T>) -> Self {
        Self::read(slice).with_mode(Mode::Write)
    }
}
