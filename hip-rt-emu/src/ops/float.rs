//! The three floating-point formats behind one interface.

use super::lane::Lane;

/// An IEEE 754 binary format.
///
/// Most operations are computed in `f64` and rounded. For the basic ones that equals rounding
/// once, since `f64` has more than twice the precision of the other formats.
pub(crate) trait Float: Lane {
    /// Stored bits of the significand.
    const FRACTION_BITS: u32;
    const SIGN: u64 = 1 << (Self::TYPE.bits - 1);
    const INFINITY_BITS: u64 = Self::SIGN - (1 << Self::FRACTION_BITS);
    const QUIET: u64 = 1 << (Self::FRACTION_BITS - 1);
    const BIAS: i32 = (Self::INFINITY_BITS >> (Self::FRACTION_BITS + 1)) as i32;

    /// The same value, exactly.
    fn get(self) -> f64;

    /// The nearest value, with ties to even.
    fn new(value: f64) -> Self;

    /// `self * b + c`, rounded once.
    fn fused(self, b: Self, c: Self) -> Self;

    #[inline(always)]
    fn magnitude(self) -> u64 {
        self.encode() & !Self::SIGN
    }

    #[inline(always)]
    fn negative(self) -> bool {
        self.encode() & Self::SIGN != 0
    }

    /// The exponent field, with its bias.
    #[inline(always)]
    fn exponent(self) -> i32 {
        (self.magnitude() >> Self::FRACTION_BITS) as i32
    }

    #[inline(always)]
    fn nan(self) -> bool {
        self.magnitude() > Self::INFINITY_BITS
    }

    #[inline(always)]
    fn signalling(self) -> bool {
        self.nan() && self.encode() & Self::QUIET == 0
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::decode(self.encode() | Self::QUIET)
    }

    #[inline(always)]
    fn denormal(self) -> bool {
        self.exponent() == 0 && self.magnitude() != 0
    }

    /// Zero with the same sign if this is denormal.
    #[inline(always)]
    fn flushed(self) -> Self {
        if self.exponent() == 0 {
            Self::decode(self.encode() & Self::SIGN)
        } else {
            self
        }
    }

    /// `self * 2^exponent`, rounded once.
    fn scaled(self, exponent: i32) -> Self {
        let (fraction, own) = frexp(self.get());
        let total = own.saturating_add(exponent).clamp(-1100, 1100);
        // The first product is exact, so only the second can round.
        Self::new(fraction * power_of_two(total / 2) * power_of_two(total - total / 2))
    }
}

/// `2^exponent`, which must be a normal number.
#[inline(always)]
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A fraction of magnitude in `0.5..1` and a power of two. Zero, infinity and NaN have power 0.
pub(super) fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.denormal() { 64 } else { 0 };
    let normal = value * power_of_two(boost);
    let fraction = f64::from_bits(normal.to_bits() & !f64::INFINITY_BITS | 0.5f64.to_bits());
    (fraction, normal.exponent() - 1022 - boost)
}

impl Float for f64 {
    const FRACTION_BITS: u32 = 52;

    #[inline(always)]
    fn get(self) -> f64 {
        self
    }

    #[inline(always)]
    fn new(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

impl Float for f32 {
    const FRACTION_BITS: u32 = 23;

    #[inline(always)]
    fn get(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn new(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

/// The bits of a 16-bit float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Half(pub u16);

impl Half {
    /// Converts, with `round` taking a non-negative number to an integer.
    fn rounded(value: f64, round: fn(f64) -> f64, overflow: u16) -> Self {
        let sign = (value.to_bits() >> 48) as u16 & 0x8000;
        if !value.is_finite() {
            let payload = if value.is_nan() {
                0x200 | (value.to_bits() >> 42) as u16 & 0x3ff
            } else {
                0
            };
            return Self(sign | 0x7c00 | payload);
        }
        let exponent = (value.exponent() - 1023).clamp(-14, 16);
        let units = round(value.abs() * power_of_two(10 - exponent)).min(4096.0) as u32;
        // A carry out of the fraction correctly bumps the exponent.
        let bits = (((exponent + 14) as u32) << 10) + units;
        Self(
            sign | if bits >= 0x7c00 {
                overflow
            } else {
                bits as u16
            },
        )
    }

    /// The nearest value that is no further from zero.
    pub(super) fn toward_zero(value: f64) -> Self {
        Self::rounded(value, f64::trunc, 0x7bff)
    }
}

impl Float for Half {
    const FRACTION_BITS: u32 = 10;

    fn get(self) -> f64 {
        let fraction = self.0 & 0x3ff;
        let magnitude = match self.exponent() {
            0 => f64::from(fraction) * power_of_two(-24),
            31 if fraction == 0 => f64::INFINITY,
            31 => f64::from_bits(f64::INFINITY_BITS | u64::from(fraction) << 42).quieted(),
            exponent => f64::from(fraction | 0x400) * power_of_two(exponent - 25),
        };
        if self.negative() {
            -magnitude
        } else {
            magnitude
        }
    }

    fn new(value: f64) -> Self {
        Self::rounded(value, f64::round_ties_even, 0x7c00)
    }

    fn fused(self, b: Self, c: Self) -> Self {
        // The product is exact, and the sum loses only bits too small to decide a tie.
        Self::new(self.get() * b.get() + c.get())
    }
}

/// The upper half of an `f32`.
pub(super) fn from_bfloat(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

/// The nearest bfloat16, with ties to even.
pub(super) fn to_bfloat(value: f32) -> u32 {
    let bits = value.to_bits();
    if value.is_nan() {
        bits >> 16 | 0x40
    } else {
        (bits + 0x7fff + (bits >> 16 & 1)) >> 16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip_and_midpoints_go_to_even() {
        for bits in 0..0x7c00u16 {
            let (value, next) = (Half(bits).get(), Half(bits + 1).get().min(65536.0));
            let middle = (value + next) / 2.0;
            assert_eq!(Half::new(value), Half(bits));
            assert_eq!(Half::new(-value), Half(bits | 0x8000));
            assert_eq!(Half::new(middle), Half(bits + bits % 2));
            assert_eq!(Half::new(middle.next_down()), Half(bits));
            assert_eq!(Half::new(middle.next_up()), Half(bits + 1));
            assert_eq!(Half::toward_zero(next.next_down()), Half(bits));
        }
        assert_eq!(
            [0x3c00, 0x7bff, 1].map(|bits| Half(bits).get()),
            [1.0, 65504.0, 0.5f64.powi(24)]
        );
        assert_eq!(Half::new(1e300), Half(0x7c00));
        assert_eq!(Half::toward_zero(1e300), Half(0x7bff));
        assert!(Half::new(f64::NAN).nan());
    }

    #[test]
    fn scaling_rounds_once_and_saturates() {
        assert_eq!(1.5f64.scaled(-1074).to_bits(), 2);
        assert_eq!(1.25f64.scaled(-1074).to_bits(), 1);
        assert_eq!(f64::from_bits(1).scaled(2097), 2f64.powi(1023));
        assert_eq!(1f32.scaled(i32::MAX), f32::INFINITY);
        assert_eq!((-1f64).scaled(i32::MIN).to_bits(), (-0f64).to_bits());
    }
}
