//! Device memory whose values are known to lie below a bound.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};

use bytemuck::Pod;

use super::{DeviceBuffer, DeviceSlice, Region};
use crate::api::{Device, Stream};
use crate::types::{Error, Result};

/// Integers in a device's memory that all lie in `0..bound`, for kernels that index with them.
///
/// A kernel declares it as `&IndexBuffer<T>`, and its contract compares `bound()` with what the
/// values index. That makes an embedding, a gather or a sparse product a `safe fn`.
///
/// The bound never changes, and only [`upload`](Self::upload) writes the memory, so a contract that
/// held when a graph was built holds at every replay. For that reason it is no [`DeviceSlice`], and
/// cannot be made from one: a graph or a pointer may still write a buffer that you own.
///
/// ```
/// # let device = hip_rt::Device::new(0)?;
/// # let stream = device.stream()?;
/// let mut tokens = hip_rt::IndexBuffer::from_slice(&device, &[15496_u32, 11], 50257)?;
/// tokens.upload(&stream, &[995, 0])?;
/// assert!(tokens.upload(&stream, &[50257, 0]).is_err());
/// assert_eq!(tokens.download(&stream)?, [995, 0]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
pub struct IndexBuffer<T> {
    values: DeviceBuffer<T>,
    bound: usize,
}

/// The element of an [`IndexBuffer`]: an integer of up to 64 bits. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no integer of up to 64 bits, so it cannot be an index"
)]
pub trait IndexType: Pod + fmt::Display + TryInto<usize> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! index_types {
    ($($ty:ty),*) => {$(
        impl sealed::Sealed for $ty {}
        impl IndexType for $ty {}
    )*};
}

index_types!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl<T: IndexType> IndexBuffer<T> {
    /// A new buffer with a copy of `host`, which any stream may use.
    ///
    /// # Errors
    /// Fails if a value is negative or not below `bound`, or if memory runs out.
    pub fn from_slice(device: &Device, host: &[T], bound: usize) -> Result<Self> {
        check("IndexBuffer::from_slice", host, bound)?;
        // A caller's stream might only be recording, which would leave the memory unwritten.
        let values = device.stream()?.upload(host)?;
        Ok(Self { values, bound })
    }

    /// Replaces the values, as [`Stream::upload_into`] does. Graphs that use this buffer read the
    /// new ones from their next replay on.
    ///
    /// # Errors
    /// Fails, with nothing copied, if a value is negative or not below the bound, if the lengths
    /// differ, or if `stream` is another device's.
    pub fn upload(&mut self, stream: &Stream, host: &[T]) -> Result<()> {
        check("IndexBuffer::upload", host, self.bound)?;
        stream.upload_into(host, &mut self.values)
    }

    /// Copies the values into a new vector, and waits for the copy.
    ///
    /// # Errors
    /// Fails as [`Stream::download`] does.
    pub fn download(&self, stream: &Stream) -> Result<Vec<T>> {
        stream.download(&self.values)
    }
}

impl<T> IndexBuffer<T> {
    /// What every value is less than.
    #[inline]
    pub fn bound(&self) -> usize {
        self.bound
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The device that the memory belongs to.
    pub fn device(&self) -> &Device {
        self.values.device()
    }

    /// A view of some elements, with the same bound.
    ///
    /// # Panics
    /// Panics if the elements are out of range.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> IndexView<'_, T> {
        let part = Self {
            values: DeviceBuffer::new(Region::clone(&self.values.index(range))),
            bound: self.bound,
        };
        IndexView(part, PhantomData)
    }

    /// Must not reach users, since even a shared slice gives a pointer that kernels may write through.
    #[inline]
    pub(crate) fn values(&self) -> &DeviceSlice<T> {
        &self.values
    }
}

fn check<T: IndexType>(call: &'static str, host: &[T], bound: usize) -> Result<()> {
    let is_outside = |&value: &T| !value.try_into().is_ok_and(|index| index < bound);
    let Some(position) = host.iter().position(is_outside) else {
        return Ok(());
    };
    let value = host[position];
    let reason = format!("element {position} is {value}, but each must lie in 0..{bound}");
    Err(Error::invalid(call, reason))
}

impl<T> fmt::Debug for IndexBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexBuffer")
            .field("len", &self.len())
            .field("bound", &self.bound)
            .field("device", self.device())
            .finish()
    }
}

/// Part of an [`IndexBuffer`], and usable wherever a `&IndexBuffer` is.
#[derive(Debug)]
pub struct IndexView<'a, T>(IndexBuffer<T>, PhantomData<&'a [T]>);

impl<T> Deref for IndexView<'_, T> {
    type Target = IndexBuffer<T>;

    #[inline]
    fn deref(&self) -> &IndexBuffer<T> {
        &self.0
    }
}
