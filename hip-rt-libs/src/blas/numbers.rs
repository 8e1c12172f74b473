//! Which types of numbers each routine takes.

use hip_rt::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, bf16, f16};
use num_complex::Complex;

use crate::{Element, Real};

/// `f32`, `f64`, or a [`Complex`] of either: what every routine takes.
pub trait Float: Element {
    /// The type of a norm.
    type Real: Real;
}

impl Float for f32 {
    type Real = f32;
}

impl Float for f64 {
    type Real = f64;
}

impl Float for Complex<f32> {
    type Real = f32;
}

impl Float for Complex<f64> {
    type Real = f64;
}

/// An element of the result of [`Blas::gemm`](super::Blas::gemm).
pub trait Product: Element {
    /// The type of `alpha` and `beta`, in which the sums are made.
    type Scalar: Element;
}

/// Says that a matrix of `Self` times one of `B` can give one of `C`.
///
/// | `Self` and `B` | `C` | Sums in |
/// |---|---|---|
/// | `f32`, `f64`, or a [`Complex`] of either | the same | the same |
/// | `f16`, `bf16` | the same, or `f32` | `f32` |
/// | `i8` | `i32` | `i32`, which wraps |
/// | [`F8E4M3`] and [`F8E5M2`], but not both the latter | `f16`, `bf16`, `f32` | `f32` |
/// | [`F8E4M3Fnuz`] and [`F8E5M2Fnuz`], likewise | `f16`, `bf16`, `f32` | `f32` |
#[diagnostic::on_unimplemented(
    message = "no library multiplies matrices of `{Self}` and `{B}` into one of `{C}`",
    note = "the documentation of `Multiply` lists the types that go together"
)]
pub trait Multiply<B: Element, C: Product>: Element {}

macro_rules! products {
    ($($type:ty: $scalar:ty),*) => {$(
        impl Product for $type {
            type Scalar = $scalar;
        }
    )*};
}

products!(f16: f32, bf16: f32, f32: f32, f64: f64, i32: i32);
products!(Complex<f32>: Complex<f32>, Complex<f64>: Complex<f64>);

macro_rules! multiplies {
    ($($a:ty, $b:ty => $($c:ty),*;)*) => {$($(
        impl Multiply<$b, $c> for $a {}
    )*)*};
}

multiplies! {
    f32, f32 => f32;
    f64, f64 => f64;
    Complex<f32>, Complex<f32> => Complex<f32>;
    Complex<f64>, Complex<f64> => Complex<f64>;
    f16, f16 => f16, f32;
    bf16, bf16 => bf16, f32;
    i8, i8 => i32;
    F8E4M3, F8E4M3 => f16, bf16, f32;
    F8E4M3, F8E5M2 => f16, bf16, f32;
    F8E5M2, F8E4M3 => f16, bf16, f32;
    F8E4M3Fnuz, F8E4M3Fnuz => f16, bf16, f32;
    F8E4M3Fnuz, F8E5M2Fnuz => f16, bf16, f32;
    F8E5M2Fnuz, F8E4M3Fnuz => f16, bf16, f32;
}
