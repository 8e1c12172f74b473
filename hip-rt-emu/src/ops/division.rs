//! The helper instructions from which compilers build division and angle reduction.

use super::float::{Float, power_of_two};

/// The power of two by which division moves operands away from the ends of the range.
fn shift<T: Float>() -> i32 {
    if T::TYPE.bits == 64 { 128 } else { 64 }
}

/// `v_div_scale`: scales `value`, which is one of the other two operands, so that no step of the
/// iteration is denormal. The flag says that the quotient is scaled too.
#[inline(always)]
pub(super) fn scale<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let moderate = |operand: T| (operand.exponent() - T::BIAS).abs() < 40;
    if moderate(numerator) && moderate(denominator) {
        (value, false)
    } else {
        scale_extreme(value, denominator, numerator)
    }
}

/// The manuals ask whether the reciprocal or the quotient would be denormal, and scale one case the
/// wrong way. Hardware compares exponents, as here, and sets the flag even if an operand is zero.
fn scale_extreme<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let shift = shift::<T>();
    let (far, tiny_numerator) = if T::TYPE.bits == 64 {
        (768, 53)
    } else {
        (96, 24)
    };
    let gap = numerator.exponent() - denominator.exponent();
    let huge_denominator = denominator.exponent() >= 2 * T::BIAS - 1;
    // The shifts of the denominator and of the numerator.
    let (below, above) = match () {
        _ if gap >= far => (shift, 0),
        _ if denominator.exponent() == 0 => (shift, shift),
        _ if huge_denominator && gap <= -far => (-shift, 0),
        _ if huge_denominator => (-shift, -shift),
        _ if gap <= -far => (0, shift),
        _ if numerator.exponent() <= tiny_numerator => (shift, shift),
        _ => (0, 0),
    };
    let result = if numerator.magnitude() == 0 || denominator.magnitude() == 0 {
        T::new(-f64::NAN)
    } else if value.encode() == denominator.encode() {
        value.scaled(below)
    } else {
        value.scaled(above)
    };
    (result, below != above)
}

/// `v_div_fmas`: the last step of the iteration, which undoes the scaling before it rounds.
#[inline(always)]
pub(super) fn fmas<T: Float>(a: T, b: T, c: T, undo_scale: bool) -> T {
    if undo_scale {
        unscaled(a, b, c)
    } else {
        a.fused(b, c)
    }
}

#[cold]
fn unscaled<T: Float>(a: T, b: T, c: T) -> T {
    let sum = a.fused(b, c);
    let shift = shift::<T>();
    if c.exponent() > T::BIAS {
        return sum.scaled(shift);
    }
    // A denormal result rounds a second time, which matters only if the first made a tie.
    let result = sum.scaled(-shift);
    let half_step = power_of_two(shift - T::BIAS - T::FRACTION_BITS as i32);
    let tie = (sum.get() - result.scaled(shift).get()).abs() == half_step;
    let lost = a.get().mul_add(b.get(), c.get() - sum.get());
    if tie && lost != 0.0 {
        T::new(sum.get() + half_step.copysign(lost)).scaled(-shift)
    } else {
        result
    }
}

/// `v_div_fixup`: gives the quotient its sign, and handles the cases that the iteration cannot.
pub(super) fn fixup<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let (below, above) = (denominator.magnitude(), numerator.magnitude());
    let underflow = -(T::BIAS + T::FRACTION_BITS as i32);
    let magnitude = match (above, below) {
        _ if numerator.nan() => return numerator.quieted(),
        _ if denominator.nan() => return denominator.quieted(),
        _ if above == below && (above == 0 || above == T::INFINITY_BITS) => {
            return T::decode(T::SIGN | T::INFINITY_BITS).quieted();
        }
        _ if below == 0 || above == T::INFINITY_BITS => T::INFINITY_BITS,
        _ if above == 0 || below == T::INFINITY_BITS => 0,
        _ if T::TYPE.bits > 16 && numerator.exponent() - denominator.exponent() < underflow => 0,
        // With finite operands, only overflow makes the iteration give NaN.
        _ => quotient.magnitude().min(T::INFINITY_BITS),
    };
    T::decode(magnitude | (numerator.encode() ^ denominator.encode()) & T::SIGN)
}

/// The first 1201 bits of the fraction of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// `v_trig_preop_f64`: 53 bits of 2/π, skipping those whose product with `angle` is whole turns.
pub(super) fn two_over_pi_segment(angle: f64, segment: u32) -> f64 {
    let skipped = (segment & 31) as i32 * 53 + (angle.exponent() - 1077).max(0);
    let word = |index| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let index = skipped as usize / 64;
    let bits = (word(index) << 64 | word(index + 1)) << (skipped % 64) >> (128 - 53);
    let boost = if angle.exponent() >= 1968 { 128 } else { 0 };
    (bits as f64).scaled(boost - 53 - skipped)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sequence that LLVM emits for an IEEE division.
    fn divide<T: Float>(numerator: T, denominator: T) -> T {
        let one = T::new(1.0);
        let (below, _) = scale(denominator, denominator, numerator);
        let (above, scaled) = scale(numerator, denominator, numerator);
        let minus_below = T::new(-below.get());
        let refine = |guess: T| minus_below.fused(guess, one).fused(guess, guess);
        let mut reciprocal = refine(T::new(below.get().recip()));
        if T::TYPE.bits == 64 {
            reciprocal = refine(reciprocal);
        }
        let mut quotient = T::new(above.get() * reciprocal.get());
        if T::TYPE.bits == 32 {
            quotient = minus_below
                .fused(quotient, above)
                .fused(reciprocal, quotient);
        }
        let remainder = minus_below.fused(quotient, above);
        fixup(
            fmas(remainder, reciprocal, quotient, scaled),
            denominator,
            numerator,
        )
    }

    fn matches_the_host<T: Float>() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut random = || {
            let top = T::BIAS as u64 * 2 + 1;
            let exponents = [
                rng.u64(..=top),
                rng.u64(..60),
                top - rng.u64(..4),
                top / 2 + rng.u64(..30),
                0,
            ];
            let fraction = rng.u64(..) >> (64 - T::FRACTION_BITS);
            let fractions = [
                fraction,
                fraction >> rng.u32(..53),
                fraction & !0 << rng.u32(..53),
            ];
            let sign = if rng.bool() { T::SIGN } else { 0 };
            T::decode(
                sign | exponents[rng.usize(..5)] << T::FRACTION_BITS | fractions[rng.usize(..3)],
            )
        };
        for _ in 0..1_000_000 {
            let (a, b) = (random(), random());
            let (got, expected) = (divide(a, b), T::new(a.get() / b.get()));
            let same = got.encode() == expected.encode() || got.nan() && expected.nan();
            assert!(
                same,
                "{:e} / {:e} gave {:e}, not {:e}",
                a.get(),
                b.get(),
                got.get(),
                expected.get()
            );
        }
    }

    #[test]
    fn the_division_sequences_round_as_the_host_does() {
        matches_the_host::<f32>();
        matches_the_host::<f64>();
    }

    /// What gfx1100 gives, in tinygrad's tests of it.
    #[test]
    fn the_flag_of_scaling_is_that_of_hardware() {
        let (tiny, huge) = (f32::MIN_POSITIVE, 2f32.powi(127));
        assert_eq!(scale(2f32, 4.0, 2.0), (2.0, false));
        assert_eq!(scale(1.0, 1.0, f32::MAX), (2f32.powi(64), true));
        assert_eq!(scale(tiny, 1.0, tiny), (tiny * 2f32.powi(64), true));
        assert_eq!(scale(1.0, huge, 1.0), (1.0, true));
        for (denominator, numerator) in [(0.0, 1.0), (1.0, 0.0)] {
            let (single, double) = (
                scale(numerator as f32, denominator as f32, numerator as f32),
                scale::<f64>(numerator, denominator, numerator),
            );
            assert!(single.0.is_nan() && single.1 && double.0.is_nan() && double.1);
        }
    }

    #[test]
    fn segments_add_up_to_two_over_pi() {
        let sum = two_over_pi_segment(1.0, 0) + two_over_pi_segment(1.0, 1);
        assert_eq!(sum, std::f64::consts::FRAC_2_PI);
    }
}
