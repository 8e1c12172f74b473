//! Vector conversions between formats.
//!
//! Rust's `as` does what the hardware does: it truncates, saturates, and takes NaN to zero.

use super::float::{Float, Half};
use super::{VectorOp, each, wide};

pub(super) fn lookup(name: &str) -> Option<VectorOp> {
    if name == "pack_b32_f16" {
        return Some(each(|low: Half, high: Half| pack(low.0, high.0)));
    }
    Some(match name.strip_prefix("cvt_")? {
        "f32_i32" => wide(|a: i32| a as f32),
        "f32_u32" => wide(|a: u32| a as f32),
        "f32_f64" => wide(|a: f64| a as f32),
        "f32_f16" => each(|a: Half| a.get() as f32),
        "f64_i32" => each(|a: i32| f64::from(a)),
        "f64_u32" => each(|a: u32| f64::from(a)),
        "f64_f32" => wide(|a: f32| f64::from(a)),
        "f16_f32" => each(|a: f32| Half::new(a.get())),
        "f16_i16" => each(|a: i16| Half::new(a.into())),
        "f16_u16" => each(|a: u16| Half::new(a.into())),
        "i32_f32" => each(|a: f32| a as i32),
        "u32_f32" => each(|a: f32| a as u32),
        "i32_f64" => each(|a: f64| a as i32),
        "u32_f64" => each(|a: f64| a as u32),
        "i16_f16" => each(|a: Half| a.get() as i16),
        "u16_f16" => each(|a: Half| a.get() as u16),
        "i32_i16" => each(|a: i16| i32::from(a)),
        "u32_u16" => each(|a: u16| u32::from(a)),
        "floor_i32_f32" => each(|a: f32| a.floor() as i32),
        "nearest_i32_f32" => each(|a: f32| (a.get() + 0.5).floor() as i32),
        "off_f32_i4" => each(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "f32_ubyte0" => byte_to_float(0),
        "f32_ubyte1" => byte_to_float(1),
        "f32_ubyte2" => byte_to_float(2),
        "f32_ubyte3" => byte_to_float(3),
        "norm_i16_f16" => each(signed_norm::<Half>),
        "norm_u16_f16" => each(unsigned_norm::<Half>),
        "pk_norm_i16_f16" => packed(signed_norm::<Half>),
        "pk_norm_u16_f16" => packed(unsigned_norm::<Half>),
        "pk_norm_i16_f32" => packed(signed_norm::<f32>),
        "pk_norm_u16_f32" => packed(unsigned_norm::<f32>),
        "pk_rtz_f16_f32" => packed(|a: f32| Half::toward_zero(a.get()).0),
        "pk_i16_f32" => packed(|a: f32| a as i16 as u16),
        "pk_u16_f32" => packed(|a: f32| a as u16),
        "pk_i16_i32" => packed(|a: i32| a.clamp(i16::MIN.into(), i16::MAX.into()) as u16),
        "pk_u8_f32" => each(|a: f32, byte: u32, others: u32| {
            let mut bytes = others.to_le_bytes();
            bytes[byte as usize % 4] = a.round_ties_even() as u8;
            u32::from_le_bytes(bytes)
        }),
        "pk_u16_u32" => packed(|a: u32| a.min(0xffff) as u16),
        _ => return None,
    })
}

pub(super) fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

fn packed<T: super::lane::Lane>(convert: fn(T) -> u16) -> VectorOp {
    each(move |low: T, high: T| pack(convert(low), convert(high)))
}

fn byte_to_float(byte: u32) -> VectorOp {
    wide(move |a: u32| f32::from((a >> (byte * 8)) as u8))
}

fn signed_norm<T: Float>(a: T) -> u16 {
    (a.get().clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16
}

fn unsigned_norm<T: Float>(a: T) -> u16 {
    (a.get() * 65535.0).round_ties_even() as u16
}
