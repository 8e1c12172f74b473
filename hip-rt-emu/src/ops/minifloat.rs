//! Operations on floats of eight bits, and the packing of those of 16.

use super::element::{Minifloat, Overflow};
use super::float::{Float, Half};
use super::lane::Lane;
use super::{VectorOp, each};
use crate::gpu::Family;
use crate::mode;

pub(super) fn lookup(name: &str, family: Family) -> Option<VectorOp> {
    let format = |name| Minifloat::named(name, family);
    let narrowing = |to, make: fn(Minifloat, Overflow) -> VectorOp| {
        let to = format(to)?;
        Some(make(to, Overflow::Usual).unless(mode::SATURATE, make(to, to.saturation(family))))
    };
    Some(match *name.split('_').collect::<Vec<_>>() {
        ["cvt", "f32", "bf16"] => each(|a: u16| u32::from(a) << 16),
        ["cvt", "f32", from] => {
            let from = format(from)?;
            each(move |a: u32| f32::new(from.get(a)))
        }
        ["cvt", "pk", "f32", from] => {
            let from = format(from)?;
            let widen = move |byte: u16| f32::new(from.get(byte.into())).encode();
            each(move |a: u16| widen(a) | widen(a >> 8) << 32)
        }
        ["cvt", "pk", to @ ("f16" | "bf16"), "f32"] => narrowing(to, |to, overflow| {
            let narrow = move |a: f32| match to {
                Minifloat::F16 if a.is_nan() => Half::new(a.get()).0.into(),
                _ => to.nearest(a.get(), overflow),
            };
            each(move |low: f32, high: f32| narrow(low) | narrow(high) << 16)
        })?,
        ["cvt", "pk", to, "f32"] => narrowing(to, |to, overflow| {
            let narrow = move |a: f32| to.nearest(a.get(), overflow) as u16;
            each(move |low: f32, high: f32| narrow(low) | narrow(high) << 8)
        })?,
        ["cvt", "sr", to @ ("fp8" | "bf8"), "f32"] => narrowing(to, |to, overflow| {
            each(move |a: f32, random: u32| to.stochastic(a.get(), random, overflow))
        })?,
        ["dot4", "f32", left, right] => {
            let (left, right) = (format(left)?, format(right)?);
            each(move |a: u32, b: u32, c: f32| {
                let products = [0, 8, 16, 24].map(|at| left.get(a >> at) * right.get(b >> at));
                f32::new(products.into_iter().sum::<f64>() + c.get())
            })
        }
        _ => return None,
    })
}
