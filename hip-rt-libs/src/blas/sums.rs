//! Routines on vectors.

#![allow(unsafe_code)]

use hip_rt::{DeviceSlice, Error, LaunchTarget, Pod, Result, Stream};

use super::layout::Axis;
use super::routine::{Number, Reduction, Routine, Strided};
use super::{Blas, Float, Vector, VectorMut};
use crate::engine::lazily;

impl Blas {
    /// Queues `y = alpha x + y`.
    ///
    /// # Errors
    /// Fails if the lengths differ.
    #[doc(alias("rocblas_saxpy", "cublasSaxpy"))]
    pub fn axpy<'a, F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        alpha: F,
        x: impl Into<Vector<'a, F>>,
        y: impl Into<VectorMut<'a, F>>,
    ) -> Result<T::Output> {
        let (name, x, y) = ("axpy", x.into(), y.into());
        check_lengths(name, x.axis, y.axis)?;
        let shape = lazily(|f| write!(f, "{} [{}]", F::TYPE, x.axis.len));
        let call = self.call(name, &shape);
        if x.axis.len == 0 {
            return call.skip(target);
        }
        let from = x.axis.at(name, x.slice.address())?;
        let to = y.axis.at(name, y.slice.address())?;
        let routine = Routine::Axpy(F::TYPE, Number::new(alpha), from, to);
        let call = (call.reads(x.slice, ..x.axis.span())).writes(y.slice, ..y.axis.span());
        // SAFETY: each vector lies within the span that the call names.
        unsafe { self.0.classic.submit(target, call, routine) }
    }

    /// Queues `x = alpha x`.
    ///
    /// # Errors
    /// Fails as any [call](Blas) may.
    #[doc(alias("rocblas_sscal", "cublasSscal"))]
    pub fn scal<'a, F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        alpha: F,
        x: impl Into<VectorMut<'a, F>>,
    ) -> Result<T::Output> {
        let (name, VectorMut { slice, axis }) = ("scal", x.into());
        let shape = lazily(|f| write!(f, "{} [{}]", F::TYPE, axis.len));
        let call = self.call(name, &shape);
        if axis.len == 0 {
            return call.skip(target);
        }
        let routine = Routine::Scal(F::TYPE, Number::new(alpha), axis.at(name, slice.address())?);
        let call = call.writes(slice, ..axis.span());
        // SAFETY: the vector lies within the span that the call names.
        unsafe { self.0.classic.submit(target, call, routine) }
    }

    /// Waits for the sum of `x[i] y[i]`.
    ///
    /// # Errors
    /// Fails if the lengths differ.
    #[doc(alias("rocblas_sdot", "cublasSdot"))]
    pub fn dot<'a, F: Float>(
        &self,
        stream: &Stream,
        x: impl Into<Vector<'a, F>>,
        y: impl Into<Vector<'a, F>>,
    ) -> Result<F> {
        fetch(stream, |result| self.dot_into(stream, x, y, result))
    }

    /// Queues [`dot`](Self::dot), and leaves the result on the device.
    ///
    /// # Errors
    /// Also fails unless `result` has one element.
    pub fn dot_into<'a, F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        x: impl Into<Vector<'a, F>>,
        y: impl Into<Vector<'a, F>>,
        result: &mut DeviceSlice<F>,
    ) -> Result<T::Output> {
        self.reduce(
            target,
            "dot",
            Reduction::Dot,
            x.into(),
            Some(y.into()),
            result,
        )
    }

    /// As [`dot`](Self::dot), with the complex conjugate of `x`.
    ///
    /// # Errors
    /// Fails if the lengths differ.
    #[doc(alias("rocblas_cdotc", "cublasCdotc"))]
    pub fn dotc<'a, F: Float>(
        &self,
        stream: &Stream,
        x: impl Into<Vector<'a, F>>,
        y: impl Into<Vector<'a, F>>,
    ) -> Result<F> {
        fetch(stream, |result| self.dotc_into(stream, x, y, result))
    }

    /// Queues [`dotc`](Self::dotc), and leaves the result on the device.
    ///
    /// # Errors
    /// Also fails unless `result` has one element.
    pub fn dotc_into<'a, F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        x: impl Into<Vector<'a, F>>,
        y: impl Into<Vector<'a, F>>,
        result: &mut DeviceSlice<F>,
    ) -> Result<T::Output> {
        let (x, y) = (x.into(), Some(y.into()));
        self.reduce(target, "dotc", Reduction::ConjugateDot, x, y, result)
    }

    /// Waits for the Euclidean norm of `x`.
    ///
    /// # Errors
    /// Fails as any [call](Blas) may.
    #[doc(alias("rocblas_snrm2", "cublasSnrm2"))]
    pub fn nrm2<'a, F: Float>(
        &self,
        stream: &Stream,
        x: impl Into<Vector<'a, F>>,
    ) -> Result<F::Real> {
        fetch(stream, |result| self.nrm2_into(stream, x, result))
    }

    /// Queues [`nrm2`](Self::nrm2), and leaves the result on the device.
    ///
    /// # Errors
    /// Fails unless `result` has one element.
    pub fn nrm2_into<'a, F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        x: impl Into<Vector<'a, F>>,
        result: &mut DeviceSlice<F::Real>,
    ) -> Result<T::Output> {
        self.reduce(target, "nrm2", |_| Reduction::Norm, x.into(), None, result)
    }

    /// Waits for the sum of the magnitudes in `x`. That of a complex number is `|re| + |im|`.
    ///
    /// # Errors
    /// Fails as any [call](Blas) may.
    #[doc(alias("rocblas_sasum", "cublasSasum"))]
    pub fn asum<'a, F: Float>(
        &self,
        stream: &Stream,
        x: impl Into<Vector<'a, F>>,
    ) -> Result<F::Real> {
        fetch(stream, |result| self.asum_into(stream, x, result))
    }

    /// Queues [`asum`](Self::asum), and leaves the result on the device.
    ///
    /// # Errors
    /// Fails unless `result` has one element.
    pub fn asum_into<'a, F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        x: impl Into<Vector<'a, F>>,
        result: &mut DeviceSlice<F::Real>,
    ) -> Result<T::Output> {
        self.reduce(
            target,
            "asum",
            |_| Reduction::AbsoluteSum,
            x.into(),
            None,
            result,
        )
    }

    /// Waits for the index, from 0, of the first element with the largest magnitude, as
    /// [`asum`](Self::asum) measures it. `None` if `x` is empty.
    ///
    /// # Errors
    /// Fails as any [call](Blas) may.
    #[doc(alias("rocblas_isamax", "cublasIsamax"))]
    pub fn iamax<'a, F: Float>(
        &self,
        stream: &Stream,
        x: impl Into<Vector<'a, F>>,
    ) -> Result<Option<usize>> {
        let position = fetch(stream, |result| self.iamax_into(stream, x, result))?;
        Ok((position as usize).checked_sub(1))
    }

    /// Queues [`iamax`](Self::iamax), and leaves the result on the device as BLAS gives it:
    /// **counted from 1**, and 0 if `x` is empty.
    ///
    /// # Errors
    /// Fails unless `result` has one element.
    pub fn iamax_into<'a, F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        x: impl Into<Vector<'a, F>>,
        result: &mut DeviceSlice<u32>,
    ) -> Result<T::Output> {
        self.reduce(
            target,
            "iamax",
            |_| Reduction::Largest,
            x.into(),
            None,
            result,
        )
    }

    /// `R` must be the type that the reduction gives for `F`. `kind` is told where `y` is.
    fn reduce<F: Float, R: Pod, T: LaunchTarget>(
        &self,
        target: &T,
        name: &'static str,
        kind: fn(Strided) -> Reduction,
        x: Vector<'_, F>,
        y: Option<Vector<'_, F>>,
        result: &mut DeviceSlice<R>,
    ) -> Result<T::Output> {
        let y = y.unwrap_or(x);
        check_lengths(name, x.axis, y.axis)?;
        if result.len() != 1 {
            let reason = format!("`result` has {} elements; slice it to one", result.len());
            return Err(Error::invalid(name, reason));
        }
        let first = x.axis.at(name, x.slice.address())?;
        let kind = kind(y.axis.at(name, y.slice.address())?);
        let routine = Routine::Reduce(F::TYPE, kind, first, result.address());
        let shape = lazily(|f| write!(f, "{} [{}]", F::TYPE, x.axis.len));
        let call = (self.call(name, &shape))
            .reads(x.slice, ..x.axis.span())
            .reads(y.slice, ..y.axis.span())
            .writes(result, ..);
        // SAFETY: each vector lies within the span that the call names, and the result is one `R`.
        unsafe { self.0.classic.submit(target, call, routine) }
    }
}

fn check_lengths(call: &'static str, x: Axis, y: Axis) -> Result<()> {
    if x.len == y.len {
        return Ok(());
    }
    let reason = format!(
        "`x` has {} elements and `y` has {}; slice one",
        x.len, y.len
    );
    Err(Error::invalid(call, reason))
}

/// The one number that `queue` writes.
fn fetch<R: Pod>(
    stream: &Stream,
    queue: impl FnOnce(&mut DeviceSlice<R>) -> Result<()>,
) -> Result<R> {
    let (mut result, mut value) = (stream.alloc(1)?, [R::zeroed()]);
    queue(&mut result)?;
    stream.download_into(&result, &mut value)?;
    Ok(value[0])
}
