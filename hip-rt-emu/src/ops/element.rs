//! The types of the numbers that matrix instructions and conversions pack into registers.

use super::float::{Float, power_of_two};
use crate::gpu::Family;

/// The type of a packed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    F64,
    F32,
    /// An `f32` of which only ten bits of fraction count.
    Xf32,
    Small(Minifloat),
    Integer {
        bits: u8,
        signed: bool,
    },
}

impl Element {
    pub const F16: Self = Self::Small(Minifloat::F16);
    pub const BF16: Self = Self::Small(Minifloat::BF16);

    /// The type that mnemonics spell as `name`. An `iu` type starts out unsigned.
    pub fn named(name: &str, family: Family) -> Option<Self> {
        let integer = |bits, signed| Self::Integer { bits, signed };
        Some(match name {
            "f64" => Self::F64,
            "f32" => Self::F32,
            "xf32" => Self::Xf32,
            "i32" => integer(32, true),
            "i8" => integer(8, true),
            "iu8" => integer(8, false),
            "iu4" => integer(4, false),
            _ => Self::Small(Minifloat::named(name, family)?),
        })
    }

    pub fn bits(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 => 32,
            Self::Small(Minifloat { bits, .. }) | Self::Integer { bits, .. } => bits.into(),
        }
    }

    /// The value of `bits`, of which those above the type's width are ignored.
    #[inline(always)]
    pub fn get(self, bits: u64) -> f64 {
        let word = bits as u32;
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(word).into(),
            // Cutting the fraction short must not make a NaN an infinity.
            Self::Xf32 if f32::from_bits(word).is_nan() => f64::NAN,
            Self::Xf32 => f32::from_bits(word & !0x1fff).into(),
            Self::Small(format) => format.get(word),
            Self::Integer { bits, signed } => {
                let unused = u32::from(bits).wrapping_neg() % 32;
                let top = word << unused;
                if signed {
                    (top as i32 >> unused).into()
                } else {
                    (top >> unused).into()
                }
            }
        }
    }

    /// The bits of the nearest value. An integer is 32 bits wide, and signed.
    #[inline(always)]
    pub fn nearest(self, value: f64, overflow: Overflow) -> u64 {
        match self {
            Self::F64 => value.to_bits(),
            Self::F32 | Self::Xf32 => (value as f32).to_bits().into(),
            Self::Small(format) => format.nearest(value, overflow).into(),
            Self::Integer { .. } if overflow == Overflow::Usual => (value as i64 as u32).into(),
            Self::Integer { .. } => (value as i32 as u32).into(),
        }
    }
}

/// What becomes of a value that is too great for a type of under 32 bits, or for an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overflow {
    /// Integers wrap. Floats become infinity, or failing that NaN, or failing that the greatest.
    Usual,
    /// It becomes the greatest, unless it was infinite already.
    SaturateFinite,
    Saturate,
}

/// A float format of 4 to 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Minifloat {
    bits: u8,
    fraction_bits: u8,
    bias: u8,
    /// The code of the greatest finite number.
    greatest: u16,
    specials: Specials,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// Infinity follows the greatest number, and then NaNs.
    Ieee,
    /// NaN follows the greatest number.
    Nan,
    /// NaN takes the place of the negative zero.
    OneZero,
    None,
}

impl Minifloat {
    pub const F16: Self = Self::new(16, 10, 15, 0x7bff, Specials::Ieee);
    pub const BF16: Self = Self::new(16, 7, 127, 0x7f7f, Specials::Ieee);

    const fn new(bits: u8, fraction_bits: u8, bias: u8, greatest: u16, specials: Specials) -> Self {
        Self {
            bits,
            fraction_bits,
            bias,
            greatest,
            specials,
        }
    }

    /// gfx942 has 8-bit formats of its own, and later processors those of the Open Compute Project.
    pub fn named(name: &str, family: Family) -> Option<Self> {
        Some(match (name, family) {
            ("f16", _) => Self::F16,
            ("bf16", _) => Self::BF16,
            ("fp8", Family::Cdna3) => Self::new(8, 3, 8, 0x7f, Specials::OneZero),
            ("bf8", Family::Cdna3) => Self::new(8, 2, 16, 0x7f, Specials::OneZero),
            ("fp8", _) => Self::new(8, 3, 7, 0x7e, Specials::Nan),
            ("bf8", _) => Self::new(8, 2, 15, 0x7b, Specials::Ieee),
            ("fp6", _) => Self::new(6, 3, 1, 0x1f, Specials::None),
            ("bf6", _) => Self::new(6, 2, 3, 0x1f, Specials::None),
            ("fp4", _) => Self::new(4, 1, 1, 0x7, Specials::None),
            _ => return None,
        })
    }

    /// What `fp16_overflow` asks of a conversion to this format.
    pub fn saturation(self, family: Family) -> Overflow {
        if self.bits <= 8 && family.is_cdna() {
            Overflow::Saturate
        } else {
            Overflow::SaturateFinite
        }
    }

    /// The least magnitude that is not denormal.
    pub fn least_normal(self) -> f64 {
        self.get(1 << self.fraction_bits)
    }

    #[inline(always)]
    fn sign(self) -> u32 {
        1u32.wrapping_shl(u32::from(self.bits).wrapping_sub(1))
    }

    /// The value of `bits`, ignoring those above the width. It has no branches, so it vectorises.
    #[inline(always)]
    pub fn get(self, bits: u32) -> f64 {
        if self == Self::BF16 {
            return f32::from_bits(bits << 16).into();
        }
        let (fraction_bits, bias) = (u32::from(self.fraction_bits), u32::from(self.bias));
        let (code, negative) = (bits & self.sign().wrapping_sub(1), bits & self.sign() != 0);
        let rebias = 127u32.wrapping_sub(bias) << 23;
        let normal = (code.wrapping_shl(23u32.wrapping_sub(fraction_bits))).wrapping_add(rebias);
        // A denormal is what its code would be in the next binade, less that binade's start.
        let [next, start] = [normal, rebias].map(|it| f32::from_bits(it.wrapping_add(1 << 23)));
        let denormal = code.wrapping_shr(fraction_bits) == 0;
        let finite = if denormal {
            (next - start).to_bits()
        } else {
            normal
        };
        let beyond = u32::from(self.greatest) + 1;
        let infinite = (self.specials == Specials::Ieee) & (code == beyond);
        let lone_nan = (self.specials == Specials::OneZero) & (code == 0) & negative;
        let special = if infinite { f32::INFINITY } else { f32::NAN };
        let magnitude = if (code >= beyond) | lone_nan {
            special.to_bits()
        } else {
            finite
        };
        f32::from_bits(magnitude | u32::from(negative) << 31).into()
    }

    /// The code of the nearest value, with ties to even.
    pub fn nearest(self, value: f64, overflow: Overflow) -> u32 {
        self.rounded(value, overflow, f64::round_ties_even)
    }

    /// The code of one of the two neighbours: the outer one if `random`, as a fraction of their
    /// distance, takes `value` that far.
    pub fn stochastic(self, value: f64, random: u32, overflow: Overflow) -> u32 {
        let fraction = f64::from(random) * power_of_two(-32);
        self.rounded(value, overflow, |steps| (steps + fraction).floor())
    }

    #[inline(always)]
    fn rounded(self, value: f64, overflow: Overflow, round: impl Fn(f64) -> f64) -> u32 {
        let (bias, greatest) = (i32::from(self.bias), u32::from(self.greatest));
        // Counted from the binade next to the denormals. Far above the range, any will do.
        let binade = (value.exponent() - f64::BIAS + bias - 1).clamp(0, 256);
        let per_unit = power_of_two(bias + i32::from(self.fraction_bits) - 1 - binade);
        let steps = round(value.abs() * per_unit).min(4096.0) as u32;
        let saturates = match overflow {
            Overflow::Usual => false,
            Overflow::SaturateFinite => value.is_finite(),
            Overflow::Saturate => true,
        };
        let limit = greatest + u32::from(!saturates && self.specials != Specials::None);
        let code = (((binade as u32) << self.fraction_bits) + steps).min(limit);
        let sign = if value.negative() { self.sign() } else { 0 };
        match self.specials {
            Specials::OneZero if value.is_nan() => self.sign(),
            Specials::OneZero if code == 0 || code > greatest => code,
            _ if value.is_nan() => sign | (self.sign() - 1),
            _ => sign | code,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Half;
    use super::*;

    #[test]
    fn each_format_has_its_published_range_and_rounds_to_even() {
        for (name, family, greatest, least, overflow) in [
            ("fp8", Family::Cdna3, 240.0, -10, 0x80),
            ("bf8", Family::Cdna3, 57344.0, -17, 0x80),
            ("fp8", Family::Cdna4, 448.0, -9, 0x7f),
            ("bf8", Family::Rdna4, 57344.0, -16, 0x7c),
            ("fp6", Family::Cdna4, 7.5, -3, 0x1f),
            ("bf6", Family::Cdna4, 28.0, -4, 0x1f),
            ("fp4", Family::Cdna4, 6.0, -1, 0x7),
            ("f16", Family::Cdna4, 65504.0, -24, 0x7c00),
            ("bf16", Family::Cdna4, 255.0 * 2f64.powi(120), -133, 0x7f80),
        ] {
            let format = Minifloat::named(name, family).unwrap();
            let (last, nearest) = (u32::from(format.greatest), |value| {
                format.nearest(value, Overflow::Usual)
            });
            assert_eq!(format.get(last), greatest);
            assert_eq!(format.get(1), 2f64.powi(least));
            for huge in [greatest * 1.25, f64::MAX] {
                assert_eq!(nearest(huge), overflow);
                assert_eq!(format.nearest(huge, Overflow::SaturateFinite), last);
            }
            assert_eq!(
                format.nearest(f64::INFINITY, Overflow::SaturateFinite),
                overflow
            );
            assert_eq!(format.nearest(f64::INFINITY, Overflow::Saturate), last);
            assert_eq!(format.get(nearest(f64::NAN)).is_nan(), format.bits >= 8);
            for code in 0..last {
                let (value, next) = (format.get(code), format.get(code + 1));
                let middle = (value + next) / 2.0;
                assert_eq!(format.get(nearest(-next)), -next);
                assert_eq!(nearest(middle), code + code % 2);
                assert_eq!(nearest(middle.next_down()), code);
                let either = [0x7fff_ffff, 1 << 31];
                let either = either.map(|it| format.stochastic(middle, it, Overflow::Usual));
                assert_eq!(either, [code, code + 1]);
            }
        }
    }

    #[test]
    fn halves_have_the_same_values_as_in_arithmetic() {
        for bits in 0..=u16::MAX {
            let (packed, plain) = (Minifloat::F16.get(bits.into()), Half(bits).get());
            assert!(packed.to_bits() == plain.to_bits() || packed.is_nan() && plain.is_nan());
        }
    }
}
