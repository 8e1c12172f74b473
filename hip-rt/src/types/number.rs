//! Scalars read back from the bytes that a kernel sees, to show to people.

use std::fmt;

use hip_rt_codeobj::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Bool(bool),
    Signed(i128),
    Unsigned(u128),
    /// Or a narrower one, which this holds exactly.
    Single(f32),
    Double(f64),
}

impl Number {
    /// Reads the start of `bytes`, which must be long enough.
    pub(crate) fn read(scalar: Scalar, bytes: &[u8]) -> Self {
        let size = scalar.size() as usize;
        let mut wide = [0; 16];
        wide[..size].copy_from_slice(&bytes[..size]);
        let bits = u128::from_le_bytes(wide);
        match scalar {
            Scalar::Bool => Self::Bool(bits != 0),
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::I128 => {
                let unused = 128 - 8 * size;
                Self::Signed((bits << unused).cast_signed() >> unused)
            }
            Scalar::F16 => Self::Single(widen_half(bits as u16)),
            Scalar::Bf16 => Self::Single(f32::from_bits((bits as u32) << 16)),
            Scalar::F32 => Self::Single(f32::from_bits(bits as u32)),
            Scalar::F64 => Self::Double(f64::from_bits(bits as u64)),
            _ => Self::Unsigned(bits),
        }
    }

    /// JSON has no NaN or infinity, and its readers round integers beyond 2⁵³.
    pub(crate) fn fits_json(self) -> bool {
        match self {
            Self::Bool(_) => true,
            Self::Signed(value) => value.unsigned_abs() <= 1 << 53,
            Self::Unsigned(value) => value <= 1 << 53,
            Self::Single(value) => value.is_finite(),
            Self::Double(value) => value.is_finite(),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Signed(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            // `Debug` keeps the point, and uses an exponent where that is shorter.
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

fn widen_half(bits: u16) -> f32 {
    // In `f32`'s fields, a half's bits are its value over 2¹¹², the ratio of the two biases.
    let fields = u32::from(bits & 0x7fff) << 13;
    let magnitude = match bits & 0x7c00 {
        0x7c00 => f32::from_bits(fields | 0x7f80_0000),
        _ => f32::from_bits(fields) * f32::from_bits((127 + 112) << 23),
    };
    if bits & 0x8000 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_read_as_their_values() {
        let shown = |scalar, bytes: &[u8]| Number::read(scalar, bytes).to_string();
        assert_eq!(shown(Scalar::I16, &(-300i16).to_le_bytes()), "-300");
        assert_eq!(
            shown(Scalar::I128, &i128::MIN.to_le_bytes()),
            i128::MIN.to_string()
        );
        assert_eq!(shown(Scalar::U8, &[200, 1]), "200");
        assert_eq!(shown(Scalar::F32, &0.1f32.to_le_bytes()), "0.1");
        assert_eq!(shown(Scalar::Bf16, &0xbfc0u16.to_le_bytes()), "-1.5");
        let halves = [
            (0x3c00u16, "1.0"),
            (0xfbff, "-65504.0"),
            (1, "5.9604645e-8"),
            (0x7c00, "inf"),
            (0x7e00, "NaN"),
        ];
        for (bits, value) in halves {
            assert_eq!(shown(Scalar::F16, &bits.to_le_bytes()), value);
        }
    }
}
