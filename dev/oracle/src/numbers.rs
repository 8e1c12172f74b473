//! Number formats, from their definitions and with no regard for speed.

/// A format that registers or memory pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// Its width.
    pub bits: usize,
    /// A float's bits of fraction, and its bias.
    float: Option<(usize, i32)>,
}

impl Number {
    /// The format that `processor`'s mnemonics spell as `name`.
    pub fn named(name: &str, processor: &str) -> Option<Self> {
        let own_bias = i32::from(processor == "gfx942");
        let (bits, float) = match name {
            "f64" => (64, Some((52, 1023))),
            "f32" | "xf32" => (32, Some((23, 127))),
            "f16" => (16, Some((10, 15))),
            "bf16" => (16, Some((7, 127))),
            "fp8" => (8, Some((3, 7 + own_bias))),
            "bf8" => (8, Some((2, 15 + own_bias))),
            "fp6" => (6, Some((3, 1))),
            "bf6" => (6, Some((2, 3))),
            "fp4" => (4, Some((1, 1))),
            "i32" => (32, None),
            "i8" | "iu8" => (8, None),
            "iu4" => (4, None),
            _ => return None,
        };
        Some(Self { bits, float })
    }

    /// Whether it is an integer.
    pub fn is_integer(self) -> bool {
        self.float.is_none()
    }

    /// The value of a code that is neither infinity nor NaN. Integers are signed.
    pub fn value(self, code: u64) -> f64 {
        let sign = 1 << (self.bits - 1);
        let Some((fraction, bias)) = self.float else {
            return (code & (sign - 1)) as f64 - (code & sign) as f64;
        };
        let (exponent, units) = ((code & (sign - 1)) >> fraction, code % (1 << fraction));
        let significand = units as f64 / (1u64 << fraction) as f64 + exponent.min(1) as f64;
        let size = significand * 2f64.powi(exponent.max(1) as i32 - bias);
        if code & sign == 0 { size } else { -size }
    }

    /// The code of the nearest value, with ties to even. `value` must be within range.
    pub fn code(self, value: f64) -> u64 {
        let sign = 1u64 << (self.bits - 1);
        if self.is_integer() {
            return value as i64 as u64 & (sign | (sign - 1));
        }
        // Codes rise with their values, so each bit in turn is set if that does not overshoot.
        let size = value.abs();
        let below = (0..self.bits - 1).rfold(0, |code, bit| {
            code | u64::from(self.value(code | 1 << bit) <= size) << bit
        });
        let middle = self.value(below).midpoint(self.value(below + 1).abs());
        let up = self.value(below) != size && (size > middle || size == middle && below % 2 == 1);
        (below + u64::from(up)) | if value < 0.0 { sign } else { 0 }
    }
}
