//! 8-bit floats. The `float8` crate has the encodings of the Open Compute Project, and those of
//! gfx942 are here.
#![allow(unsafe_code)]

use std::fmt;

use float8::{F8E4M3, F8E5M2};

use super::{KernelArg, Writer};
use crate::types::{Field, Shape};

/// The encoding with no infinity and no negative zero, in whose place is the only NaN.
struct Fnuz {
    fraction_bits: i32,
    bias: i32,
}

impl Fnuz {
    const NAN: u8 = 0x80;

    /// The gap between the numbers that have a biased exponent.
    fn gap(&self, exponent: i32) -> f32 {
        f32::from_bits(((exponent.max(1) - self.bias - self.fraction_bits + 127) as u32) << 23)
    }

    fn decode(&self, bits: u8) -> f32 {
        let magnitude = i32::from(bits & 0x7f);
        let exponent = magnitude >> self.fraction_bits;
        let gaps = magnitude - ((exponent.max(1) - 1) << self.fraction_bits);
        match bits {
            Self::NAN => f32::NAN,
            ..Self::NAN => gaps as f32 * self.gap(exponent),
            _ => -gaps as f32 * self.gap(exponent),
        }
    }

    fn encode(&self, value: f32) -> u8 {
        if !value.is_finite() {
            return Self::NAN;
        }
        let magnitude = value.abs().min(self.decode(0x7f));
        let exponent = ((magnitude.to_bits() >> 23) as i32 - 127 + self.bias).max(1);
        let gaps = (magnitude / self.gap(exponent)).round_ties_even() as i32;
        match (((exponent - 1) << self.fraction_bits) + gaps) as u8 {
            bits @ 1.. if value < 0.0 => bits | 0x80,
            bits => bits,
        }
    }
}

macro_rules! fnuz {
    ($(#[$doc:meta])* $name:ident, $fraction_bits:literal, $bias:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            const FORMAT: Fnuz = Fnuz { fraction_bits: $fraction_bits, bias: $bias };

            /// The number with this encoding.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// Its encoding.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest number, with ties to even. As in HIP, one that is too large becomes the
            /// largest, and an infinity NaN.
            pub fn from_f32(value: f32) -> Self {
                Self(Self::FORMAT.encode(value))
            }

            /// Its exact value.
            pub fn to_f32(self) -> f32 {
                Self::FORMAT.decode(self.0)
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f32().fmt(f)
            }
        }

        // SAFETY: it is a byte, of any value.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $name {}
    };
}

fnuz! {
    /// An 8-bit float of gfx942, up to 240: HIP's `__hip_fp8_e4m3_fnuz`.
    F8E4M3Fnuz, 3, 8
}

fnuz! {
    /// An 8-bit float of gfx942, up to 57344: HIP's `__hip_fp8_e5m2_fnuz`.
    F8E5M2Fnuz, 2, 16
}

macro_rules! arguments {
    ($($name:ident),*) => {$(
        // SAFETY: it is its own twin, which like HIP's is a struct of one byte.
        unsafe impl KernelArg for $name {
            type Twin = Self;
            type Uses = ();

            const SHAPE: &'static Shape = &Shape::of_struct::<Self>(
                stringify!($name),
                &[Field { name: "__x", offset: 0, shape: u8::SHAPE }],
            );

            #[inline]
            fn write(&self, offset: usize, writer: &mut Writer<'_, '_>) {
                writer.bytes(offset, &[self.to_bits()]);
            }
        }
    )*};
}

arguments!(F8E4M3, F8E5M2, F8E4M3Fnuz, F8E5M2Fnuz);

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is the Open Compute Project's encoding with a bias that is larger by one.
    #[test]
    fn a_number_is_half_of_what_its_bits_are_elsewhere() {
        for bits in (0..=255u8).filter(|&bits| bits != 0x80) {
            let pairs = [
                (F8E4M3Fnuz(bits).to_f32(), F8E4M3::from_bits(bits).to_f32()),
                (F8E5M2Fnuz(bits).to_f32(), F8E5M2::from_bits(bits).to_f32()),
            ];
            for (own, other) in pairs {
                assert!(own.is_finite() && (own == other / 2.0 || !other.is_finite()));
            }
        }
        let largest = (F8E4M3Fnuz(0x7f).to_f32(), F8E5M2Fnuz(0xff).to_f32());
        assert_eq!(largest, (240.0, -57344.0));
        assert!(F8E4M3Fnuz(0x80).to_f32().is_nan());
    }

    #[test]
    fn rounding_is_to_the_nearest_with_ties_to_even() {
        for format in [F8E4M3Fnuz::FORMAT, F8E5M2Fnuz::FORMAT] {
            for low in 0..0x7f {
                let middle = (format.decode(low) + format.decode(low + 1)) / 2.0;
                let near = [
                    format.decode(low),
                    middle.next_down(),
                    middle,
                    middle.next_up(),
                ];
                let expected = [low, low, low + low % 2, low + 1];
                assert_eq!(near.map(|value| format.encode(value)), expected);
                let negative = expected.map(|bits| if bits == 0 { 0 } else { bits | 0x80 });
                assert_eq!(near.map(|value| format.encode(-value)), negative);
            }
            let odd = [f32::MAX, f32::MIN, f32::INFINITY, f32::NAN, 1e-40];
            assert_eq!(
                odd.map(|value| format.encode(value)),
                [0x7f, 0xff, 0x80, 0x80, 0]
            );
        }
    }
}
