//! Random numbers on the emulator, which are rocRAND's.

use std::f64::consts::TAU;

use super::{Distribution, Draw};
use crate::element::Type;

/// At least the draw's bytes.
pub(super) fn draw(draw: &Draw) -> Vec<u8> {
    let count = draw.distribution.takes(draw.bytes) / 4;
    let blocks = (draw.offset / 4..).flat_map(|counter| philox(draw.seed, counter));
    let words: Vec<u32> = blocks.skip(draw.offset as usize % 4).take(count).collect();
    let double = |bits: u64| (bits + 1) as f64 / (1u64 << 53) as f64;
    let single = |word: u32| (word as f32 + 1.0) / (1u64 << 32) as f32;

    match draw.distribution {
        Distribution::Words => bytemuck::cast_slice(&words).to_vec(),
        Distribution::Uniform(Type::F32) => {
            (words.iter().flat_map(|&word| single(word).to_ne_bytes())).collect()
        }
        Distribution::Uniform(_) => (words.chunks(2))
            .flat_map(|pair| {
                double(u64::from(pair[1] >> 11) << 32 | u64::from(pair[0])).to_ne_bytes()
            })
            .collect(),
        Distribution::Normal(Type::F32, moments) => (words.chunks(2))
            .flat_map(|pair| {
                box_muller([pair[0], pair[1]].map(|word| single(word).into()), moments)
            })
            .flat_map(|value| (value as f32).to_ne_bytes())
            .collect(),
        Distribution::Normal(_, moments) => (words.chunks(4))
            .map(|four| {
                [0, 2].map(|at| double(u64::from(four[at]) ^ u64::from(four[at + 1]) << 21))
            })
            .flat_map(|uniform| box_muller(uniform, moments))
            .flat_map(f64::to_ne_bytes)
            .collect(),
    }
}

fn box_muller([first, second]: [f64; 2], [mean, spread]: [f64; 2]) -> [f64; 2] {
    let (radius, (sine, cosine)) = ((-2.0 * first.ln()).sqrt(), (TAU * second).sin_cos());
    [sine, cosine].map(|part| mean + spread * radius * part)
}

/// Philox 4×32-10, from "Parallel random numbers: as easy as 1, 2, 3" by Salmon and others.
fn philox(seed: u64, counter: u64) -> [u32; 4] {
    let halves = |wide: u64| [wide as u32, (wide >> 32) as u32];
    let (mut key, [low, high]) = (halves(seed), halves(counter));
    (0..10).fold([low, high, 0, 0], |[a, b, c, d], _| {
        let [a_low, a_high] = halves(u64::from(a) * 0xd251_1f53);
        let [c_low, c_high] = halves(u64::from(c) * 0xcd9e_8d57);
        let block = [c_high ^ b ^ key[0], c_low, a_high ^ d ^ key[1], a_low];
        key = [
            key[0].wrapping_add(0x9e37_79b9),
            key[1].wrapping_add(0xbb67_ae85),
        ];
        block
    })
}
