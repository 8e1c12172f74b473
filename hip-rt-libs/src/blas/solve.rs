//! A matrix times a vector, and triangular systems.

#![allow(unsafe_code)]

use hip_rt::{Error, LaunchTarget, Result};

use super::layout::Layout;
use super::routine::{Number, Routine, Untyped};
use super::{Blas, Float, Matrix, MatrixMut, Multiply, Product, Vector, VectorMut};
use crate::engine::lazily;

/// The part of a square matrix that [`Blas::trsm`] reads. The rest counts as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// The diagonal and what is above it.
    Upper,
    /// What is below the diagonal, which counts as ones.
    UnitLower,
    /// What is above the diagonal, which counts as ones.
    UnitUpper,
}

impl Triangle {
    pub(super) fn is_lower(self) -> bool {
        matches!(self, Self::Lower | Self::UnitLower)
    }

    pub(super) fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    pub(super) fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
            Self::UnitLower => Self::UnitUpper,
            Self::UnitUpper => Self::UnitLower,
        }
    }
}

impl Blas {
    /// Queues `y = alpha a x + beta y`. Where `beta` is 0, the old `y` does not matter.
    ///
    /// # Errors
    /// Fails unless `a` is one matrix, with a column for each element of `x` and a row for each of
    /// `y`.
    #[doc(alias("rocblas_sgemv", "cublasSgemv"))]
    pub fn gemv<'a, F, T: LaunchTarget>(
        &self,
        target: &T,
        alpha: F,
        a: Matrix<'_, F>,
        x: impl Into<Vector<'a, F>>,
        beta: F,
        y: impl Into<VectorMut<'a, F>>,
    ) -> Result<T::Output>
    where
        F: Float + Product<Scalar = F> + Multiply<F, F>,
    {
        let (name, x, y) = ("gemv", x.into(), y.into());
        let (layout, [rows, columns]) = (a.layout, a.shape());
        if (layout.batch.len, rows, columns) != (1, y.axis.len, x.axis.len) {
            let (a, x, y) = (layout.shape(), x.axis.len, y.axis.len);
            let reason =
                format!("`a` is {a}, `x` has {x} elements and `y` has {y}; `a` must be [{y}, {x}]");
            return Err(Error::invalid(name, reason));
        }
        if layout.is_empty() {
            // BLAS's gemv would leave `y` unscaled.
            let y = MatrixMut::strided(y.slice, [rows, 1], [y.axis.step, 1])?;
            let x = Matrix::new(x.slice, [columns, 1])?;
            return self.gemm(target, alpha, a, x, beta, y);
        }
        let routine = Routine::Gemv {
            alpha: Number::new(alpha),
            a: Untyped::new("a", a.slice, layout).operand(name, false)?,
            x: x.axis.at(name, x.slice.address())?,
            beta: Number::new(beta),
            y: y.axis.at(name, y.slice.address())?,
        };
        let shape = lazily(|f| write!(f, "{} {}", F::TYPE, layout.shape()));
        let call = (self.call(name, &shape))
            .reads(a.slice, ..layout.span() as usize)
            .reads(x.slice, ..x.axis.span())
            .writes(y.slice, ..y.axis.span());
        // SAFETY: each operand lies within the span that the call names.
        unsafe { self.0.classic.submit(target, call, routine) }
    }

    /// Queues the solving of `a x = alpha b`, and overwrites `b` with `x`.
    ///
    /// For `x a = alpha b`, pass `a.t()`, the other triangle and `b.t()`. A zero on the diagonal
    /// gives infinities or NaNs.
    ///
    /// # Errors
    /// Fails unless `a` is `[m, m]` and `b` is `[m, n]`, and neither is a batch.
    #[doc(alias("rocblas_strsm", "cublasStrsm"))]
    pub fn trsm<F: Float, T: LaunchTarget>(
        &self,
        target: &T,
        alpha: F,
        a: Matrix<'_, F>,
        triangle: Triangle,
        b: MatrixMut<'_, F>,
    ) -> Result<T::Output> {
        let (name, layout) = ("trsm", b.layout);
        let shape = lazily(|f| write!(f, "{} {}, {triangle:?}", F::TYPE, layout.shape()));
        let call = self.call(name, &shape);
        let matrices = [
            Untyped::new("a", a.slice, a.layout),
            Untyped::new("b", b.slice, layout),
        ];
        let Some(routine) = lower_trsm(name, Number::new(alpha), triangle, matrices)? else {
            return call.skip(target);
        };
        let call = (call.reads(a.slice, ..a.layout.span() as usize))
            .writes(b.slice, ..layout.span() as usize);
        // SAFETY: each matrix lies within the span that the call names.
        unsafe { self.0.classic.submit(target, call, routine) }
    }
}

/// `None` if there is nothing to write.
fn lower_trsm(
    call: &'static str,
    alpha: Number,
    triangle: Triangle,
    [a, b]: [Untyped; 2],
) -> Result<Option<Routine>> {
    let sides = [a.layout.rows.len, a.layout.columns.len];
    if sides != [b.layout.rows.len; 2] || [a.layout.batch.len, b.layout.batch.len] != [1, 1] {
        let [a, b] = [&a.layout, &b.layout].map(Layout::shape);
        let reason = format!("`a` is {a} and `b` is {b}; they must be [m, m] and [m, n]");
        return Err(Error::invalid(call, reason));
    }
    if b.layout.is_empty() {
        return Ok(None);
    }
    let (a, b) = (a.operand(call, false)?, b.operand(call, false)?);
    let triangle = match a.is_transposed {
        true => triangle.transposed(),
        false => triangle,
    };
    let is_left = !b.is_transposed;
    let [a, b] = [a, b].map(|matrix| if is_left { matrix } else { matrix.transposed() });
    Ok(Some(Routine::Trsm {
        is_left,
        triangle,
        alpha,
        a,
        b,
    }))
}
