//! Slices seen as vectors.

use hip_rt::{
    DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, Error, ManagedBuffer, PinnedBuffer,
    Result,
};

use super::layout::{Axis, narrow};
use super::routine::Strided;

/// Evenly spaced elements that work reads. A reference to a buffer or a view converts into one.
#[derive(Debug)]
pub struct Vector<'a, T> {
    pub(super) slice: &'a DeviceSlice<T>,
    pub(super) axis: Axis,
}

/// Evenly spaced elements that work writes. A `&mut` of a buffer or a view converts into one.
#[derive(Debug)]
pub struct VectorMut<'a, T> {
    pub(super) slice: &'a mut DeviceSlice<T>,
    pub(super) axis: Axis,
}

impl<T> Clone for Vector<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Vector<'_, T> {}

impl<'a, T> Vector<'a, T> {
    /// The `len` elements `slice[0]`, `slice[step]` and so on, such as a matrix's column.
    ///
    /// # Errors
    /// Fails if the slice is too short, or the step is 0.
    pub fn strided(slice: &'a DeviceSlice<T>, len: usize, step: usize) -> Result<Self> {
        let axis = Axis { len, step }.within("Vector::strided", slice.len())?;
        Ok(Self { slice, axis })
    }
}

impl<'a, T> VectorMut<'a, T> {
    /// As [`Vector::strided`].
    ///
    /// # Errors
    /// Fails if the slice is too short, or the step is 0.
    pub fn strided(slice: &'a mut DeviceSlice<T>, len: usize, step: usize) -> Result<Self> {
        let axis = Axis { len, step }.within("VectorMut::strided", slice.len())?;
        Ok(Self { slice, axis })
    }
}

impl Axis {
    fn within(self, call: &'static str, available: usize) -> Result<Self> {
        let Self { len, step } = self;
        if len <= 1 && len <= available {
            return Ok(Self { len, step: 1 });
        }
        let span = (len as u128 - 1) * step as u128 + 1;
        let problem = if span > available as u128 {
            format!("need {span} elements, but the slice has {available}")
        } else if step == 0 {
            "overlap; give a step of at least 1".to_owned()
        } else {
            return Ok(self);
        };
        let reason = format!("{len} elements with a step of {step} {problem}");
        Err(Error::invalid(call, reason))
    }

    /// How many elements it covers, gaps included. It must fit in a slice.
    pub(super) fn span(self) -> usize {
        (self.len.checked_sub(1)).map_or(0, |last| last * self.step + 1)
    }

    /// As the libraries take it. Some of their kernels index with 32 bits.
    pub(super) fn at(self, call: &'static str, address: u64) -> Result<Strided> {
        narrow(call, "a vector's extent in elements", self.span())?;
        Ok(Strided {
            address,
            len: self.len as i32,
            step: self.step as i32,
        })
    }
}

macro_rules! whole_slices {
    ($vector:ident, $($reference:ty),*) => {$(
        impl<'a, T> From<$reference> for $vector<'a, T> {
            fn from(slice: $reference) -> Self {
                let axis = Axis { len: slice.len(), step: 1 };
                Self { slice, axis }
            }
        }
    )*};
}

whole_slices!(
    Vector,
    &'a DeviceSlice<T>,
    &'a DeviceBuffer<T>,
    &'a DeviceView<'_, T>,
    &'a DeviceViewMut<'_, T>,
    &'a PinnedBuffer<T>,
    &'a ManagedBuffer<T>
);

whole_slices!(
    VectorMut,
    &'a mut DeviceSlice<T>,
    &'a mut DeviceBuffer<T>,
    &'a mut DeviceViewMut<'_, T>,
    &'a mut PinnedBuffer<T>,
    &'a mut ManagedBuffer<T>
);
