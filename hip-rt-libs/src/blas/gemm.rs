//! Products of matrices.

#![allow(unsafe_code)]

use std::fmt;

use hip_rt::{Device, DeviceSlice, Error, LaunchTarget, Result};

use super::layout::{Layout, narrow};
use super::routine::{Gemm, Number, Routine, Untyped};
use super::{Blas, Matrix, MatrixMut, Multiply, Product, lt};
use crate::Element;
use crate::element::Type;
use crate::engine::{Engine, get_or_make};

/// What [`Blas::gemm_fused`] does to a product before it is stored: first the bias, then the
/// activation.
#[derive(Debug)]
pub struct Epilogue<'a, T> {
    bias: Option<&'a DeviceSlice<T>>,
    activation: Option<Activation>,
}

/// A function of each element of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// GELU in its approximation by `tanh`, as GPT-2 has it.
    Gelu,
}

impl<'a, T> Epilogue<'a, T> {
    /// One that does nothing.
    pub fn new() -> Self {
        Self {
            bias: None,
            activation: None,
        }
    }

    /// Adds `bias` to every row. It has an element for each column.
    #[must_use]
    pub fn bias(self, bias: &'a DeviceSlice<T>) -> Self {
        let bias = Some(bias);
        Self { bias, ..self }
    }

    /// Applies `activation` to each element.
    #[must_use]
    pub fn activation(self, activation: Activation) -> Self {
        let activation = Some(activation);
        Self { activation, ..self }
    }
}

impl<T> Default for Epilogue<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Epilogue<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Epilogue<'_, T> {}

impl Blas {
    /// Queues `c = alpha a b + beta c`, for each matrix if they are batches. Where `beta` is 0, the
    /// old `c` does not matter. [`Multiply`] lists the types.
    ///
    /// # Errors
    /// Fails unless `a` is `[m, k]`, `b` is `[k, n]` and `c` is `[m, n]`, in batches of one size.
    /// Gives [`Error::Unsupported`] where the library has no kernel, which with `i8` and fp8
    /// depends on the device and the layout.
    #[doc(alias("rocblas_gemm_ex", "rocblas_sgemm", "cublasGemmEx", "matmul"))]
    #[inline]
    pub fn gemm<A: Multiply<B, C>, B: Element, C: Product, T: LaunchTarget>(
        &self,
        target: &T,
        alpha: C::Scalar,
        a: Matrix<'_, A>,
        b: Matrix<'_, B>,
        beta: C::Scalar,
        c: MatrixMut<'_, C>,
    ) -> Result<T::Output> {
        self.multiply("gemm", target, [alpha, beta], (a, b, c), Epilogue::new())
    }

    /// As [`gemm`](Self::gemm), with a bias and an activation in the same kernel, through
    /// hipBLASLt or cuBLASLt. It is for results of `f16`, `bf16` and `f32`.
    ///
    /// On gfx12, some of hipBLASLt 7.2's kernels read a little past the end of a factor, which is a
    /// device fault if nothing is mapped there.
    ///
    /// # Errors
    /// Also fails if that library is missing, if the bias has another length than a row of `c`,
    /// or if there is one and those rows are not contiguous.
    #[doc(alias("hipblasLtMatmul", "cublasLtMatmul", "linear"))]
    #[expect(clippy::too_many_arguments, reason = "those of `gemm`, and one more")]
    pub fn gemm_fused<A: Multiply<B, C>, B: Element, C: Product<Scalar = f32>, T: LaunchTarget>(
        &self,
        target: &T,
        alpha: f32,
        a: Matrix<'_, A>,
        b: Matrix<'_, B>,
        beta: f32,
        c: MatrixMut<'_, C>,
        epilogue: Epilogue<'_, C>,
    ) -> Result<T::Output> {
        self.multiply("gemm_fused", target, [alpha, beta], (a, b, c), epilogue)
    }

    fn multiply<A: Element, B: Element, C: Product, T: LaunchTarget>(
        &self,
        name: &'static str,
        target: &T,
        scalars: [C::Scalar; 2],
        (a, b, c): (Matrix<'_, A>, Matrix<'_, B>, MatrixMut<'_, C>),
        Epilogue { bias, activation }: Epilogue<'_, C>,
    ) -> Result<T::Output> {
        let operands = Operands {
            a: Untyped::new("a", a.slice, a.layout),
            b: Untyped::new("b", b.slice, b.layout),
            c: Untyped::new("c", c.slice, c.layout),
            bias: bias.map(|bias| (bias.address(), bias.len())),
            activation,
        };
        let call = self.call(name, &operands);
        let Some(gemm) = operands.lower(name, scalars.map(Number::new))? else {
            return call.skip(target);
        };
        let mut call = (call.reads(a.slice, ..a.layout.span() as usize))
            .reads(b.slice, ..b.layout.span() as usize)
            .writes(c.slice, ..c.layout.span() as usize);
        if let Some(bias) = bias {
            call = call.reads(bias, ..);
        }
        let engine = match gemm.needs_lt() {
            true => self.lt(A::TYPE)?,
            false => &self.0.classic,
        };
        // SAFETY: each matrix lies within the span that the call names, and the bias is a row long.
        unsafe { engine.submit(target, call, Routine::Gemm(gemm)) }
    }

    fn lt(&self, element: Type) -> Result<&Engine<Routine>> {
        let device = self.device();
        check_encoding(device, element)?;
        let (rocm, cuda) = (|| lt::rocm::open(device), || lt::cuda::open(device));
        get_or_make(&self.0.lt, || Engine::open(device, "BLAS", rocm, cuda))
    }
}

/// A GPU multiplies one of the two encodings of fp8 at most, and the emulator does as its target.
fn check_encoding(device: &Device, element: Type) -> Result<()> {
    let target = device.properties().target.as_str();
    let capability = target
        .strip_prefix("sm_")
        .and_then(|number| number.parse().ok());
    let (has_it, which) = match element {
        Type::E4M3Fnuz | Type::E5M2Fnuz => (target.starts_with("gfx94"), "gfx942"),
        Type::E4M3 | Type::E5M2 => (
            target.starts_with("gfx95") || target.starts_with("gfx12") || capability >= Some(89),
            "gfx950, gfx1200 or sm_89, or a later one",
        ),
        _ => return Ok(()),
    };
    match has_it {
        true => Ok(()),
        false => Err(device.unsupported(format!("products of `{element}`, which need {which}"))),
    }
}

impl Untyped {
    #[inline]
    pub(super) fn new<T: Element>(
        name: &'static str,
        slice: &DeviceSlice<T>,
        layout: Layout,
    ) -> Self {
        Self {
            name,
            address: slice.address(),
            element: T::TYPE,
            layout,
        }
    }
}

struct Operands {
    a: Untyped,
    b: Untyped,
    c: Untyped,
    /// Its address and its length.
    bias: Option<(u64, usize)>,
    activation: Option<Activation>,
}

impl Operands {
    /// `None` if there is nothing to write.
    fn lower(&self, call: &'static str, [alpha, beta]: [Number; 2]) -> Result<Option<Gemm>> {
        self.check_shapes(call)?;
        if self.c.layout.is_empty() {
            return Ok(None);
        }
        // Where there is a choice, both factors run along `k`, as the kernels for 8 bits need.
        let c = self.c.operand(call, true)?;
        let (a, b) = (self.a.operand(call, true)?, self.b.operand(call, false)?);
        let (a, b, c) = match c.is_transposed {
            true => (b.transposed(), a.transposed(), c.transposed()),
            false if self.bias.is_none() => (a, b, c),
            false => {
                let layout = self.c.layout;
                let reason = format!("a bias needs a row-major `c`, but that is {layout}");
                return Err(Error::invalid(call, reason));
            }
        };
        Ok(Some(Gemm {
            alpha,
            a,
            b,
            beta,
            c,
            count: narrow(call, "a batch's count", self.c.layout.batch.len)?,
            bias: self.bias.map(|(address, _)| address),
            activation: self.activation,
        }))
    }

    fn check_shapes(&self, call: &'static str) -> Result<()> {
        let (a, b, c) = (&self.a.layout, &self.b.layout, &self.c.layout);
        let problem = if (a.columns.len, a.rows.len, b.columns.len)
            != (b.rows.len, c.rows.len, c.columns.len)
        {
            "they must be [m, k], [k, n] and [m, n]".to_owned()
        } else if a.batch.len != c.batch.len || b.batch.len != c.batch.len {
            "the batches must be of one size, so repeat an input with `batched(count, 0)`"
                .to_owned()
        } else if let Some((_, len)) = self.bias.filter(|&(_, len)| len != c.columns.len) {
            format!("the bias needs an element for each column, and has {len}")
        } else {
            return Ok(());
        };
        let [a, b, c] = [a, b, c].map(Layout::shape);
        let reason = format!("`a` is {a}, `b` is {b} and `c` is {c}; {problem}");
        Err(Error::invalid(call, reason))
    }
}

/// As in `f16 [2, 3] by f16 [3, 4] into f32 [2, 4], bias, Relu`.
impl fmt::Display for Operands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (joint, matrix) in [("", self.a), (" by ", self.b), (" into ", self.c)] {
            write!(f, "{joint}{} {}", matrix.element, matrix.layout.shape())?;
        }
        if self.bias.is_some() {
            f.write_str(", bias")?;
        }
        (self.activation).map_or(Ok(()), |activation| write!(f, ", {activation:?}"))
    }
}
