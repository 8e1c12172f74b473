//! Operands that are dense in edge cases.

use fastrand::Rng;

/// The bytes of `count` of the `Inputs` in `twin.h`.
pub(crate) fn inputs(seed: u64, count: u32) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut bytes = Vec::new();
    for _ in 0..count {
        for _ in 0..4 {
            bytes.extend(integer(&mut rng).to_le_bytes());
        }
        for width in [64, 32, 16] {
            for _ in 0..4 {
                bytes.extend(&float(&mut rng, width).to_le_bytes()[..width as usize / 8]);
            }
        }
    }
    bytes
}

/// Random bits, small numbers, and the neighbours of powers of two.
pub(crate) fn integer(rng: &mut Rng) -> u64 {
    let magnitude = match rng.u32(..8) {
        0 => rng.u64(..4),
        1 => rng.u64(..70),
        2 => (1 << [7, 8, 15, 16, 23, 24, 31, 32, 63][rng.usize(..9)]) - 1 + rng.u64(..3),
        3 => rng.u64(..) >> rng.u32(..64),
        _ => rng.u64(..),
    };
    if rng.u32(..4) == 0 {
        magnitude.wrapping_neg()
    } else {
        magnitude
    }
}

/// The bits of a float that is `width` bits wide. It is never a signalling NaN.
pub(crate) fn float(rng: &mut Rng, width: u32) -> u64 {
    let fraction_bits = match width {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let top = (1 << (width - 1 - fraction_bits)) - 1;
    let exponent = match rng.u32(..16) {
        0 => 0,
        1 => rng.u64(..=u64::from(fraction_bits)),
        2 => top - rng.u64(..3),
        3 | 4 => rng.u64(..top),
        5 | 6 => (top / 2 + rng.u64(..66)).min(top - 1),
        _ => top / 2 - 4 + rng.u64(..10),
    };
    let full = (1 << fraction_bits) - 1;
    let mut fraction = match rng.u32(..8) {
        0 => 0,
        1 => full >> rng.u32(..fraction_bits),
        // Short fractions make sums exact, or ties.
        2 | 3 => rng.u64(..) << rng.u32(..fraction_bits) & full,
        _ => rng.u64(..=full),
    };
    if exponent == top && fraction != 0 {
        fraction |= 1 << (fraction_bits - 1);
    }
    u64::from(rng.bool()) << (width - 1) | exponent << fraction_bits | fraction
}
