//! Vector floating-point arithmetic.
//!
//! Reciprocals, roots and transcendentals are rounded from `f64`. Hardware only promises to come
//! within about one unit in the last place of that.

use std::f64::consts::TAU;

use super::float::{Float, Half, frexp, power_of_two};
use super::lane::Flag;
use super::{VectorOp, division, each, wide};
use crate::gpu::Family;
use crate::mode;

pub(super) fn lookup(name: &str, family: Family) -> Option<VectorOp> {
    let ieee_2008 = family < Family::Rdna4;
    let op = by_format(name, ieee_2008)?;
    let orders = ["min", "max", "med3"]
        .iter()
        .any(|stem| name.starts_with(stem));
    Some(if ieee_2008 && orders {
        op.unless(mode::IEEE, by_format(name, false)?)
    } else {
        op
    })
}

fn by_format(name: &str, ieee_2008: bool) -> Option<VectorOp> {
    match name.rsplit_once('_')? {
        (stem, "f16") => half(stem).or_else(|| any_format::<Half>(stem, ieee_2008)),
        (stem, "f32") => single(stem)
            .or_else(|| native::<f32>(stem))
            .or_else(|| any_format::<f32>(stem, ieee_2008)),
        (stem, "f64") => double(stem)
            .or_else(|| native::<f64>(stem))
            .or_else(|| any_format::<f64>(stem, ieee_2008)),
        _ => None,
    }
}

fn half(stem: &str) -> Option<VectorOp> {
    Some(match stem {
        "add" => binary::<Half>(|a, b| a + b),
        "sub" => binary::<Half>(|a, b| a - b),
        "subrev" => binary::<Half>(|a, b| b - a),
        "mul" => binary::<Half>(|a, b| a * b),
        "fma" => each(Half::fused),
        "fma_mix" => each(|a: f32, b: f32, c: f32| Half::new(a.fused(b, c).get())),
        "ldexp" => each(|a: Half, exponent: i16| a.scaled(exponent.into())),
        "frexp_exp_i16" => each(|a: Half| frexp(a.get()).1 as i16),
        _ => return None,
    })
}

fn single(stem: &str) -> Option<VectorOp> {
    Some(match stem {
        "sub" => wide(|a: f32, b: f32| a - b),
        "subrev" => wide(|a: f32, b: f32| b - a),
        // Zero times anything is zero under DirectX 9's rules.
        "mul_dx9_zero" => binary::<f32>(|a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
        "fma_dx9_zero" => each(|a: f32, b: f32, c: f32| {
            if a == 0.0 || b == 0.0 {
                0.0 + c
            } else {
                a.fused(b, c)
            }
        }),
        "floor" => wide(f32::floor),
        "ceil" => wide(f32::ceil),
        "trunc" => wide(f32::trunc),
        "rndne" => wide(f32::round_ties_even),
        "ldexp" => wide(|a: f32, exponent: i32| {
            f32::new(a.get() * power_of_two(exponent.clamp(-300, 300)))
        }),
        // These have no denormals, whatever the mode.
        "rcp" | "rcp_iflag" => wide(|a: f32| a.flushed().recip().flushed()),
        "sqrt" => wide(|a: f32| a.flushed().sqrt()),
        "rsq" | "exp" | "log" => {
            let function = function(stem)?;
            each(move |a: f32| f32::new(function(a.flushed().get())).flushed())
        }
        _ => return None,
    })
}

fn double(stem: &str) -> Option<VectorOp> {
    (stem == "trig_preop").then(|| each(division::two_over_pi_segment))
}

/// Operations of the two formats that the host computes in.
fn native<T: Float>(stem: &str) -> Option<VectorOp> {
    Some(match stem {
        "add" => wide(|a: T, b: T| T::new(a.get() + b.get())),
        "mul" => wide(|a: T, b: T| T::new(a.get() * b.get())),
        "fma" => wide(T::fused),
        "ldexp" => each(T::scaled),
        "frexp_exp_i32" => each(|a: T| frexp(a.get()).1),
        "div_scale" => each(division::scale::<T>),
        "div_fmas" => {
            wide(|a: T, b: T, c: T, Flag(scale)| division::fmas(a, b, c, scale)).keeping_denormals()
        }
        _ => return None,
    })
}

fn any_format<T: Float>(stem: &str, ieee_2008: bool) -> Option<VectorOp> {
    let min = move |a: T, b: T| extreme(a, b, false, ieee_2008);
    let max = move |a: T, b: T| extreme(a, b, true, ieee_2008);
    let minimum = |a: T, b: T| propagating(a, b, false);
    let maximum = |a: T, b: T| propagating(a, b, true);
    Some(match stem {
        "min" => wide(min),
        "max" => wide(max),
        "min3" => each(move |a: T, b: T, c: T| min(min(a, b), c)),
        "max3" => each(move |a: T, b: T, c: T| max(max(a, b), c)),
        "minmax" => each(move |a: T, b: T, c: T| max(min(a, b), c)),
        "maxmin" => each(move |a: T, b: T, c: T| min(max(a, b), c)),
        "med3" => each(move |a: T, b: T, c: T| {
            if a.nan() || b.nan() || c.nan() {
                min(min(a, b), c)
            } else {
                max(min(a, b), min(max(a, b), c))
            }
        }),
        "minimum" => each(minimum),
        "maximum" => each(maximum),
        "minimum3" => each(move |a: T, b: T, c: T| minimum(minimum(a, b), c)),
        "maximum3" => each(move |a: T, b: T, c: T| maximum(maximum(a, b), c)),
        "minimummaximum" => each(move |a: T, b: T, c: T| maximum(minimum(a, b), c)),
        "maximumminimum" => each(move |a: T, b: T, c: T| minimum(maximum(a, b), c)),
        // Rounds twice, and has no denormals.
        "mad" => each(|a: T, b: T, c: T| {
            let product = T::new(a.flushed().get() * b.flushed().get()).flushed();
            T::new(product.get() + c.flushed().get()).flushed()
        }),
        "fract" => each(|a: T| {
            let fraction = T::new(a.get() - a.get().floor());
            if fraction.get() == 1.0 {
                T::decode(fraction.encode() - 1)
            } else {
                fraction
            }
        }),
        "div_fixup" => each(division::fixup::<T>),
        _ => {
            let function = function(stem)?;
            each(move |a: T| T::new(function(a.get())))
        }
    })
}

fn function(stem: &str) -> Option<fn(f64) -> f64> {
    Some(match stem {
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "rndne" => f64::round_ties_even,
        "frexp_mant" => |a| frexp(a).0,
        "rcp" => f64::recip,
        "sqrt" => f64::sqrt,
        "rsq" => |a| a.sqrt().recip(),
        "exp" => f64::exp2,
        "log" => f64::log2,
        "sin" => sine_of_turns,
        "cos" => |turns| sine_of_turns(0.25 - (turns % 1.0).abs()),
        _ => return None,
    })
}

/// Folds the angle into a quarter turn first, so that half turns give exactly zero.
fn sine_of_turns(turns: f64) -> f64 {
    let near = if turns == 0.0 {
        turns
    } else {
        turns - turns.round()
    };
    let folded = if near.abs() > 0.25 {
        0.5f64.copysign(near) - near
    } else {
        near
    };
    (folded * TAU).sin()
}

fn binary<T: Float>(function: fn(f64, f64) -> f64) -> VectorOp {
    each(move |a: T, b: T| T::new(function(a.get(), b.get())))
}

/// The greater or lesser operand, with -0 below +0. A NaN loses, unless it is signalling and the
/// processor follows IEEE 754-2008.
#[inline(always)]
pub(super) fn extreme<T: Float>(a: T, b: T, greater: bool, ieee_2008: bool) -> T {
    // Orders numbers as integers do. There are no branches here, so that it vectorises.
    let rank = |x: T| {
        if x.negative() {
            !x.magnitude() as i64
        } else {
            x.magnitude() as i64
        }
    };
    let by_value = !a.nan() & ((rank(a) > rank(b)) == greater) | b.nan();
    let first = ieee_2008 & a.signalling() | by_value & !(ieee_2008 & b.signalling());
    let winner = if first { a } else { b };
    if winner.nan() {
        winner.quieted()
    } else {
        winner
    }
}

/// Like [`extreme`], but any NaN wins.
fn propagating<T: Float>(a: T, b: T, greater: bool) -> T {
    match (a.nan(), b.nan()) {
        (true, _) => a.quieted(),
        (_, true) => b.quieted(),
        _ => extreme(a, b, greater, false),
    }
}
