//! A checked call in the terms of BLAS: column-major, with 32-bit sizes.

use std::ffi::c_void;

use hip_rt::{Device, Error, Pod, Result};

use super::layout::{Layout, narrow};
use super::{Activation, Triangle};
use crate::element::Type;

/// In each, something is written. All operands of any but `Gemm` have the type given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Routine {
    Gemm(Gemm),
    /// `a` is not empty.
    Gemv {
        alpha: Number,
        a: Operand,
        x: Strided,
        beta: Number,
        y: Strided,
    },
    /// Solves `a x = alpha b`, or `x a = alpha b`, into `b`, which is not transposed.
    Trsm {
        is_left: bool,
        /// Of `a` as it is stored.
        triangle: Triangle,
        alpha: Number,
        a: Operand,
        b: Operand,
    },
    Axpy(Type, Number, Strided, Strided),
    Scal(Type, Number, Strided),
    /// The vector may be empty. The last field is the address of the result.
    Reduce(Type, Reduction, Strided, u64),
}

impl Routine {
    #[cold]
    pub fn has_no_kernel(&self, device: &Device, library: &str) -> Error {
        let advice = match self {
            Self::Gemm(gemm) if gemm.a.element.size() == 1 => {
                "; with 8 bits, make `a` row-major, `b` column-major, and sizes, steps and \
                 addresses multiples of 16"
            }
            _ => "",
        };
        device.unsupported(format!(
            "this call, for which {library} has no kernel{advice}"
        ))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reduction {
    Dot(Strided),
    ConjugateDot(Strided),
    Norm,
    AbsoluteSum,
    Largest,
}

/// `c` is not transposed. `a` may have no columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Gemm {
    pub alpha: Number,
    pub a: Operand,
    pub b: Operand,
    pub beta: Number,
    pub c: Operand,
    pub count: i32,
    /// The address of a number for each row of `c`.
    pub bias: Option<u64>,
    pub activation: Option<Activation>,
}

impl Gemm {
    /// The `m`, `n` and `k` of BLAS.
    #[inline]
    pub fn sizes(&self) -> [i32; 3] {
        [self.c.rows, self.c.columns, self.a.shape()[1]]
    }

    /// The type of `alpha`, `beta` and the sums.
    #[inline]
    pub fn scalar(&self) -> Type {
        match self.c.element {
            Type::F16 | Type::Bf16 => Type::F32,
            element => element,
        }
    }

    /// Whether only hipBLASLt and cuBLASLt can do it.
    #[inline]
    pub fn needs_lt(&self) -> bool {
        self.bias.is_some() || self.activation.is_some() || self.a.element.is_fp8()
    }
}

/// A column-major matrix as it is stored, and whether its transpose is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operand {
    pub address: u64,
    pub element: Type,
    pub rows: i32,
    pub columns: i32,
    pub ld: i32,
    pub batch_step: i64,
    pub is_transposed: bool,
}

/// A matrix of the user's, without its Rust type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Untyped {
    pub name: &'static str,
    pub address: u64,
    pub element: Type,
    pub layout: Layout,
}

impl Untyped {
    /// The first of its two forms that BLAS takes, starting with the transposed one or not.
    #[inline]
    pub fn operand(&self, call: &'static str, prefers_transposed: bool) -> Result<Operand> {
        let form = |is_transposed| {
            let stored = match is_transposed {
                true => self.layout.transposed(),
                false => self.layout,
            };
            Some((is_transposed, stored, stored.leading_dimension()?))
        };
        let (is_transposed, stored, ld) = form(prefers_transposed)
            .or_else(|| form(!prefers_transposed))
            .ok_or_else(|| self.scattered(call))?;
        let has_batch_step = stored.batch.len > 1 && !stored.is_empty();
        let batch_step = if has_batch_step { stored.batch.step } else { 0 };
        Ok(Operand {
            address: self.address,
            element: self.element,
            rows: narrow(call, "a matrix's side", stored.rows.len)?,
            columns: narrow(call, "a matrix's side", stored.columns.len)?,
            ld: narrow(call, "a matrix's step", ld)?,
            // The call takes 64 bits, but rocBLAS's kernels do not.
            batch_step: narrow(call, "a batch's step", batch_step)?.into(),
            is_transposed,
        })
    }

    #[cold]
    fn scattered(&self, call: &'static str) -> Error {
        let Self { name, layout, .. } = self;
        let reason = format!(
            "`{name}` is {layout}, but BLAS needs one step of 1, and another that clears a whole \
             row or column; copy it into such a layout"
        );
        Error::invalid(call, reason)
    }
}

impl Operand {
    /// Of the matrix that is meant.
    #[inline]
    pub fn shape(&self) -> [i32; 2] {
        match self.is_transposed {
            true => [self.columns, self.rows],
            false => [self.rows, self.columns],
        }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        let is_transposed = !self.is_transposed;
        Self {
            is_transposed,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Strided {
    pub address: u64,
    pub len: i32,
    pub step: i32,
}

/// A scalar of any type, at the start of memory that is aligned for all.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(16))]
pub(super) struct Number([u8; 16]);

impl Number {
    #[inline]
    pub fn new<T: Pod>(value: T) -> Self {
        let mut bytes = [0; 16];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self(bytes)
    }

    #[cfg(feature = "emulator")]
    pub fn get<T: Pod>(&self) -> T {
        bytemuck::pod_read_unaligned(&self.0[..size_of::<T>()])
    }

    #[inline]
    pub fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }
}

/// Calls the one of four C functions that is for `f32`, `f64` or either's complex numbers. Their
/// signatures differ only in what pointers point to.
macro_rules! by_type {
    ($api:expr, $element:expr, [$s:ident $d:ident $c:ident $z:ident]($($argument:expr),* $(,)?)) => {
        match $element {
            Type::F32 => $api.$s($($argument as _),*),
            Type::F64 => $api.$d($($argument as _),*),
            Type::C32 => $api.$c($($argument as _),*),
            _ => $api.$z($($argument as _),*),
        }
    };
}
pub(super) use by_type;
