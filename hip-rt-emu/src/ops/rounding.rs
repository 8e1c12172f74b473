//! The rounding modes other than to nearest and `fp16_overflow`, which few kernels set.
//!
//! An operation first rounds to nearest as usual. Its result then moves one step if it lies on
//! the wrong side of the exact one.

use std::cmp::Ordering;

use super::float::{Float, Half, frexp, power_of_two};
use super::lane::{Kind, Lane, Type};
use super::{Inputs, VectorOp};
use crate::simd::{Row, lanes_in, select_lanes};

/// Gives `[a, b, c]` from an operation's sources, such that its exact result is `a * b + c`.
pub(super) type Formula = fn([f64; 3]) -> [f64; 3];

/// The mode register's codes.
const UPWARD: u32 = 1;
const DOWNWARD: u32 = 2;

pub(super) fn formula(name: &str) -> Option<Formula> {
    Some(match name.rsplit_once('_')? {
        ("add", _) => |[a, b, _]| [a, 1.0, b],
        ("sub", _) => |[a, b, _]| [a, 1.0, -b],
        ("subrev", _) => |[a, b, _]| [b, 1.0, -a],
        // A zero of the product's own sign leaves that sign alone.
        ("mul", _) => |[a, b, _]| [a, b, 0f64.copysign(a * b)],
        ("fma", _) => |sources| sources,
        (
            "cvt_f16" | "cvt_f32" | "cvt_f64",
            "f16" | "f32" | "f64" | "i16" | "u16" | "i32" | "u32",
        ) => |[a, ..]| [a, 1.0, 0f64.copysign(a)],
        // These never round.
        ("min" | "max" | "floor" | "ceil" | "trunc" | "rndne" | "frexp_mant", _) => {
            |_| [f64::NAN; 3]
        }
        _ => return None,
    })
}

impl VectorOp {
    /// Corrects results for rounding in `mode`. Returns `None` if that is not modelled.
    #[cold]
    pub fn round(
        &self,
        mode: u32,
        inputs: &Inputs<'_>,
        active: u64,
        [low, high]: &mut [Row; 2],
    ) -> Option<()> {
        let (formula, result) = (self.formula?, self.signature.result?);
        for lane in lanes_in(active) {
            let mut sources = [0.0; 3];
            for ((source, &ty), [low, high]) in sources
                .iter_mut()
                .zip(self.signature.sources)
                .zip(inputs.words)
            {
                *source = value(ty, u64::from(low[lane]) | u64::from(high[lane]) << 32);
            }
            let nearest = u64::from(low[lane]) | u64::from(high[lane]) << 32;
            let bits = match result.bits {
                16 => directed(Half::decode(nearest), formula(sources), mode),
                32 => directed(f32::decode(nearest), formula(sources), mode),
                _ => directed(f64::decode(nearest), formula(sources), mode),
            };
            (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
        }
        Some(())
    }

    /// Takes 16-bit results that overflowed back to the greatest finite number. An infinity that
    /// comes from an infinite source, or from a pole at zero, stays.
    pub fn saturate_halves(&self, inputs: &Inputs<'_>, active: u64, results: &mut Row) {
        let infinite = |bits: u32| Half(bits as u16).magnitude() == Half::INFINITY_BITS;
        for lane in lanes_in(select_lanes(active, |lane| infinite(results[lane]))) {
            let mut sources = (self.signature.sources.iter().zip(inputs.words)).enumerate();
            let exact = sources.any(|(index, (&ty, [low, _]))| match ty.kind {
                Kind::Float => {
                    let value = value(ty, low[lane].into());
                    value.is_infinite() || value == 0.0 && index < 2
                }
                Kind::Halves => infinite(low[lane]) || infinite(low[lane] >> 16),
                _ => false,
            });
            results[lane] -= u32::from(!exact);
        }
    }
}

fn value(ty: Type, bits: u64) -> f64 {
    match (ty.kind, ty.bits) {
        (Kind::Float, 16) => Half::decode(bits).get(),
        (Kind::Float, 32) => f32::decode(bits).get(),
        (Kind::Float, _) => f64::decode(bits),
        (Kind::Signed, 16) => i16::decode(bits).into(),
        (Kind::Signed, _) => i32::decode(bits).into(),
        (_, 16) => u16::decode(bits).into(),
        _ => u32::decode(bits).into(),
    }
}

fn directed<T: Float>(nearest: T, [a, b, c]: [f64; 3], mode: u32) -> u64 {
    let bits = nearest.encode();
    if ![a, b, c].iter().all(|term| term.is_finite()) {
        return bits;
    }
    let side = if nearest.negative() { -1.0 } else { 1.0 };
    // How the exact result compares in magnitude.
    let exact = match nearest.get() {
        rounded if rounded.is_finite() => sign_of_sum([(a * side, b), (c, side), (rounded, -side)]),
        _ => Ordering::Less,
    };
    let outward = mode == if nearest.negative() { DOWNWARD } else { UPWARD };
    match exact {
        Ordering::Greater if outward => bits + 1,
        Ordering::Less if !outward => bits - 1,
        // Terms that cancel give a negative zero in this mode alone.
        Ordering::Equal if bits == 0 && mode == DOWNWARD && (a * b).negative() != c.negative() => {
            T::SIGN
        }
        _ => bits,
    }
}

/// The sign of a sum of products, computed exactly in fixed point.
fn sign_of_sum(products: [(f64, f64); 3]) -> Ordering {
    const LEAST_EXPONENT: i32 = -2 * 1074;
    let mut digits = [0i128; 270];
    for (a, b) in products {
        let [(a, a_exponent), (b, b_exponent)] = [a, b].map(frexp);
        let [a, b] = [a, b].map(|fraction| (fraction * power_of_two(53)) as i128);
        let position = (a_exponent + b_exponent - LEAST_EXPONENT) as usize;
        digits[position / 16] += (a * b) << (position % 16);
    }
    let (mut carry, mut inexact) = (0, false);
    for digit in digits {
        inexact |= (digit + carry) & 0xffff != 0;
        carry = (digit + carry) >> 16;
    }
    carry.cmp(&0).then(inexact.cmp(&false))
}
