//! Dot products of the elements packed into two registers.

use super::float::{Float, Half, from_bfloat, to_bfloat};
use super::integer::sign_extend;
use super::lane::Halves;
use super::{VectorOp, each};
use crate::simd::low_bits;

pub(super) fn lookup(name: &str, saturate: bool) -> Option<VectorOp> {
    let (bits, signed) = match name {
        "dot2_i32_i16" => (16, [true; 3]),
        "dot2_u32_u16" => (16, [false; 3]),
        "dot4_i32_i8" => (8, [true; 3]),
        "dot4_u32_u8" => (8, [false; 3]),
        "dot8_i32_i4" => (4, [true; 3]),
        "dot8_u32_u4" => (4, [false; 3]),
        // The decoder spells out the signs that an `iu` instruction holds in its modifiers.
        _ if name.starts_with("dot4_i32_iu8_") => (8, mixed_signs(name)),
        _ if name.starts_with("dot8_i32_iu4_") => (4, mixed_signs(name)),
        _ if saturate => return None,
        _ => return real(name),
    };
    let field = |value: u32, bits: u32, signed: bool| {
        if signed {
            sign_extend(value.into(), bits)
        } else {
            i64::from(value) & low_bits(bits) as i64
        }
    };
    let least = if signed[2] { i32::MIN.into() } else { 0 };
    Some(each(move |a: u32, b: u32, c: u32| {
        let products = (0..32)
            .step_by(bits as usize)
            .map(|at| field(a >> at, bits, signed[0]) * field(b >> at, bits, signed[1]));
        let sum = products.sum::<i64>() + field(c, 32, signed[2]);
        (if saturate {
            sum.clamp(least, least + i64::from(u32::MAX))
        } else {
            sum
        }) as u32
    }))
}

fn mixed_signs(name: &str) -> [bool; 3] {
    [
        name.ends_with("ss") || name.ends_with("su"),
        name.ends_with('s'),
        true,
    ]
}

fn real(name: &str) -> Option<VectorOp> {
    Some(match name {
        "dot2_f32_f16" => each(|a: Halves, b: Halves, c: f32| f32::new(halves(a, b) + c.get())),
        "dot2_f16_f16" => each(|a: Halves, b: Halves, c: Half| Half::new(halves(a, b) + c.get())),
        "dot2_f32_bf16" => each(|a: u32, b: u32, c: f32| f32::new(bfloats(a, b) + c.get())),
        "dot2_bf16_bf16" => each(|a: u32, b: u32, c: u16| {
            to_bfloat(f32::new(bfloats(a, b) + from_bfloat(c.into()).get())) as u16
        }),
        _ => return None,
    })
}

fn halves(Halves(a): Halves, Halves(b): Halves) -> f64 {
    let product = |at: u32| Half((a >> at) as u16).get() * Half((b >> at) as u16).get();
    product(0) + product(16)
}

fn bfloats(a: u32, b: u32) -> f64 {
    let product = |at: u32| from_bfloat(a >> at).get() * from_bfloat(b >> at).get();
    product(0) + product(16)
}
