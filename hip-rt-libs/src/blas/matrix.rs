//! Slices seen as matrices.

use hip_rt::{DeviceSlice, Result};

use super::layout::Layout;

/// A matrix, or a batch of them, that work reads. Making one copies nothing.
///
/// ```
/// # use hip_rt_libs::blas::Matrix;
/// # let x = hip_rt::Device::new(0)?.stream()?.zeros::<f32>(24)?;
/// let packed = Matrix::new(&x, [4, 6])?;
/// let column_major = Matrix::strided(&x, [4, 6], [1, 4])?;
/// let left_and_right_halves = Matrix::strided(&x, [4, 3], [6, 1])?.batched(2, 3)?;
/// assert_eq!(packed.t().shape(), [6, 4]);
/// assert!(Matrix::new(&x, [5, 5]).is_err());
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[derive(Debug)]
pub struct Matrix<'a, T> {
    pub(super) slice: &'a DeviceSlice<T>,
    pub(super) layout: Layout,
}

/// A matrix, or a batch of them, that work writes. No two of its elements overlap, and the gaps
/// between them are left alone.
#[derive(Debug)]
pub struct MatrixMut<'a, T> {
    pub(super) slice: &'a mut DeviceSlice<T>,
    pub(super) layout: Layout,
}

impl<T> Clone for Matrix<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Matrix<'_, T> {}

impl<'a, T> Matrix<'a, T> {
    /// The start of `slice`, as packed rows. `shape` is the number of rows, then of columns.
    ///
    /// # Errors
    /// Fails if the slice is too short.
    #[inline]
    pub fn new(slice: &'a DeviceSlice<T>, shape: [usize; 2]) -> Result<Self> {
        Self::checked("Matrix::new", slice, Layout::new(shape, [shape[1], 1]))
    }

    /// The matrix whose element `[i, j]` is `slice[i * steps[0] + j * steps[1]]`.
    ///
    /// The libraries take it if its rows or its columns are contiguous and do not overlap.
    ///
    /// # Errors
    /// Fails if the slice is too short.
    #[inline]
    pub fn strided(
        slice: &'a DeviceSlice<T>,
        shape: [usize; 2],
        steps: [usize; 2],
    ) -> Result<Self> {
        Self::checked("Matrix::strided", slice, Layout::new(shape, steps))
    }

    /// A batch of `count` such matrices, each `step` elements after the last. A step of 0 repeats
    /// this one.
    ///
    /// # Errors
    /// Fails if the slice is too short, or this is a batch already.
    pub fn batched(self, count: usize, step: usize) -> Result<Self> {
        let call = "Matrix::batched";
        Self::checked(call, self.slice, self.layout.batched(call, count, step)?)
    }

    /// The transpose, of each matrix if this is a batch. Complex numbers are not conjugated.
    #[inline]
    #[must_use]
    pub fn t(self) -> Self {
        let layout = self.layout.transposed();
        Self { layout, ..self }
    }

    /// The number of rows, then of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.layout.rows.len, self.layout.columns.len]
    }

    #[inline]
    fn checked(call: &'static str, slice: &'a DeviceSlice<T>, layout: Layout) -> Result<Self> {
        layout.check_fits(call, slice.len())?;
        Ok(Self { slice, layout })
    }
}

impl<'a, T> MatrixMut<'a, T> {
    /// As [`Matrix::new`].
    ///
    /// # Errors
    /// Fails if the slice is too short.
    #[inline]
    pub fn new(slice: &'a mut DeviceSlice<T>, shape: [usize; 2]) -> Result<Self> {
        let layout = Layout::new(shape, [shape[1], 1]);
        layout.check_fits("MatrixMut::new", slice.len())?;
        Ok(Self { slice, layout })
    }

    /// As [`Matrix::strided`].
    ///
    /// # Errors
    /// Fails if the slice is too short, or two elements overlap.
    pub fn strided(
        slice: &'a mut DeviceSlice<T>,
        shape: [usize; 2],
        steps: [usize; 2],
    ) -> Result<Self> {
        Self::checked("MatrixMut::strided", slice, Layout::new(shape, steps))
    }

    /// As [`Matrix::batched`]. The matrices may interleave, as the heads of attention do.
    ///
    /// # Errors
    /// Fails if the slice is too short, two elements overlap, or this is a batch already.
    pub fn batched(self, count: usize, step: usize) -> Result<Self> {
        let call = "MatrixMut::batched";
        Self::checked(call, self.slice, self.layout.batched(call, count, step)?)
    }

    /// As [`Matrix::t`].
    #[inline]
    #[must_use]
    pub fn t(self) -> Self {
        let layout = self.layout.transposed();
        Self { layout, ..self }
    }

    /// The number of rows, then of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.layout.rows.len, self.layout.columns.len]
    }

    fn checked(call: &'static str, slice: &'a mut DeviceSlice<T>, layout: Layout) -> Result<Self> {
        layout.check_fits(call, slice.len())?;
        layout.check_distinct(call)?;
        Ok(Self { slice, layout })
    }
}
