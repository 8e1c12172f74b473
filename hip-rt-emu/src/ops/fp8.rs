//! Floats of eight bits: `fp8` has three bits of fraction, and `bf8` two.

use super::float::{Float, power_of_two};
use super::lane::Lane;
use super::{VectorOp, each};
use crate::gpu::Family;

const SIGN: u8 = 0x80;

#[derive(Clone, Copy)]
struct Format {
    fraction_bits: i32,
    bias: i32,
    /// The code of the greatest finite number.
    greatest: u8,
    /// Whether it has no infinity and one zero, with NaN in place of the negative one.
    one_zero: bool,
}

pub(super) fn lookup(name: &str, family: Family) -> Option<VectorOp> {
    let format = |name| Format::named(name, family);
    Some(match *name.split('_').collect::<Vec<_>>() {
        ["cvt", "f32", from] => {
            let from = format(from)?;
            each(move |a: u32| from.get(a as u8))
        }
        ["cvt", "pk", "f32", from] => {
            let from = format(from)?;
            each(move |a: u16| from.get(a as u8).encode() | from.get((a >> 8) as u8).encode() << 32)
        }
        ["cvt", "pk", to, "f32"] => {
            let to = format(to)?;
            each(move |low: f32, high: f32| u16::from_le_bytes([to.nearest(low), to.nearest(high)]))
        }
        _ => return None,
    })
}

impl Format {
    /// gfx942 has formats of its own, and later processors those of the Open Compute Project.
    fn named(name: &str, family: Family) -> Option<Self> {
        let one_zero = family.is_cdna();
        let (fraction_bits, bias, greatest) = match (name, one_zero) {
            ("fp8", true) => (3, 8, 0x7f),
            ("bf8", true) => (2, 16, 0x7f),
            ("fp8", false) => (3, 7, 0x7e),
            ("bf8", false) => (2, 15, 0x7b),
            _ => return None,
        };
        Some(Self {
            fraction_bits,
            bias,
            greatest,
            one_zero,
        })
    }

    fn get(self, byte: u8) -> f32 {
        let code = byte & !SIGN;
        let magnitude = match code {
            0 if self.one_zero && byte == SIGN => f64::NAN,
            0x7c if code > self.greatest => f64::INFINITY,
            _ if code > self.greatest => f64::NAN,
            _ => {
                let binade = (i32::from(code) >> self.fraction_bits).max(1) - 1;
                f64::from(i32::from(code) - (binade << self.fraction_bits)) * self.step(binade)
            }
        };
        (if byte & SIGN == 0 {
            magnitude
        } else {
            -magnitude
        }) as f32
    }

    /// What is too great becomes infinity, or NaN in a format without one.
    fn nearest(self, value: f32) -> u8 {
        let binade = (value.exponent() - f32::BIAS + self.bias - 1).max(0);
        let steps = (value.get().abs() / self.step(binade))
            .round_ties_even()
            .min(16.0) as i32;
        let code = ((binade << self.fraction_bits) + steps).min(i32::from(self.greatest) + 1) as u8;
        let sign = if value.negative() { SIGN } else { 0 };
        match code {
            0 | SIGN if self.one_zero => code,
            _ if value.is_nan() => sign | 0x7f,
            _ => sign | code,
        }
    }

    /// The distance between neighbours, counting binades from the one next to the denormals.
    fn step(self, binade: i32) -> f64 {
        power_of_two(binade + 1 - self.bias - self.fraction_bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_has_its_published_range_and_survives_a_round_trip() {
        for (name, family, greatest, least, overflow) in [
            ("fp8", Family::Cdna3, 240.0, -10, 0x80),
            ("bf8", Family::Cdna3, 57344.0, -17, 0x80),
            ("fp8", Family::Rdna4, 448.0, -9, 0x7f),
            ("bf8", Family::Rdna4, 57344.0, -16, 0x7c),
        ] {
            let format = Format::named(name, family).unwrap();
            assert_eq!(format.get(format.greatest), greatest);
            assert_eq!(format.get(1), 2f32.powi(least));
            assert_eq!(format.nearest(greatest * 1.25), overflow);
            assert!(format.get(format.nearest(f32::NAN)).is_nan());
            for byte in (0..=255).filter(|&byte| !format.get(byte).is_nan()) {
                assert_eq!(format.nearest(format.get(byte)), byte);
            }
        }
    }
}
