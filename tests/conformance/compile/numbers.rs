//! Narrow floats by their definitions: every value is listed, and the nearest is looked up.

/// A binary floating-point format.
pub struct Format {
    sign: u32,
    /// The finite values that are not negative, by their bits.
    values: Vec<f64>,
    /// What the next bits stand for.
    overflow: f64,
    has_negative_zero: bool,
}

impl Format {
    fn new(bits: u32, fraction: u32, bias: i32, largest: u32, overflow: f64) -> Self {
        let value = |code: u32| {
            let (exponent, part) = (code >> fraction, code % (1 << fraction));
            let part = f64::from(part) / f64::from(1 << fraction);
            match exponent {
                0 => part * 2f64.powi(1 - bias),
                _ => (1.0 + part) * 2f64.powi(exponent as i32 - bias),
            }
        };
        Self {
            sign: 1 << (bits - 1),
            values: (0..=largest).map(value).collect(),
            overflow,
            has_negative_zero: largest != 0x7f,
        }
    }

    pub fn bfloat16() -> Self {
        Self::new(16, 7, 127, 0x7f7f, f64::INFINITY)
    }

    pub fn half() -> Self {
        Self::new(16, 10, 15, 0x7bff, f64::INFINITY)
    }

    /// E4M3 and E5M2 of the Open Compute Project.
    pub fn ocp() -> [Self; 2] {
        [
            Self::new(8, 3, 7, 0x7e, f64::NAN),
            Self::new(8, 2, 15, 0x7b, f64::INFINITY),
        ]
    }

    pub fn fnuz() -> [Self; 2] {
        [(3, 8), (2, 16)].map(|(fraction, bias)| Self::new(8, fraction, bias, 0x7f, f64::NAN))
    }

    /// Every `step`th value, the tie above it, and the doubles on either side of that tie.
    pub fn hard_cases(&self, step: usize) -> impl Iterator<Item = f64> {
        self.values.windows(2).step_by(step).flat_map(|pair| {
            let tie = pair[0].midpoint(pair[1]);
            [pair[0], tie, tie.next_down(), tie.next_up()]
        })
    }

    /// The bits and the value nearest to the finite `x`, with ties to even.
    pub fn round(&self, x: f64, saturate: bool) -> (u32, f64) {
        let last = self.values.len() - 1;
        let below = self.values.partition_point(|&value| value <= x.abs()) - 1;
        let gap = self.values[(below + 1).min(last)] - self.values[below.min(last - 1)];
        let tie = self.values[below] + gap / 2.0;
        let up = x.abs() > tie || x.abs() == tie && below % 2 == 1;
        let code = (below + usize::from(up)).min(last + usize::from(!saturate));
        let value = self.values.get(code).copied().unwrap_or(self.overflow);
        match x.is_sign_negative() && (code != 0 || self.has_negative_zero) {
            true => (code as u32 | self.sign, -value),
            false => (code as u32, value),
        }
    }

    /// Checks a kernel's bits and value. The sign of a NaN is free.
    #[track_caller]
    pub fn check(&self, x: f64, saturate: bool, got: &[f32]) {
        let (bits, value) = self.round(x, saturate);
        let is_right = match value.is_nan() {
            true => got[1].is_nan(),
            false => got == [bits as f32, value as f32],
        };
        assert!(is_right, "{x:e} gave {got:?}, not [{bits}, {value}]");
    }
}
