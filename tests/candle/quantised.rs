//! The kernels of GGML's quantised weights, against those formats' definitions.

use std::iter;

use half::f16;
use hip_rt::{LaunchConfig, Result};

use crate::rig::Rig;

const ROWS: usize = 4;
const COLUMNS: usize = 1024;

/// A format's name, and one random block of it: its bytes, and the weights that they stand for.
type Format = (&'static str, fn(&mut fastrand::Rng) -> (Vec<u8>, Vec<f64>));
const FORMATS: [Format; 3] = [("q4_0", q4_0), ("q8_0", q8_0), ("q6_K", q6_k)];

const SCALE: f64 = 1.0 / 16.0;

fn scale_bytes() -> [u8; 2] {
    f16::from_f64(SCALE).to_le_bytes()
}

fn bytes(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    iter::repeat_with(|| random.u8(..)).take(count).collect()
}

fn q4_0(random: &mut fastrand::Rng) -> (Vec<u8>, Vec<f64>) {
    let pairs = bytes(random, 16);
    let weight = |n: usize| (f64::from(pairs[n % 16] >> (n / 16 * 4) & 15) - 8.0) * SCALE;
    (
        [&scale_bytes(), &pairs[..]].concat(),
        (0..32).map(weight).collect(),
    )
}

fn q8_0(random: &mut fastrand::Rng) -> (Vec<u8>, Vec<f64>) {
    let values = bytes(random, 32);
    let weights = values.iter().map(|&value| f64::from(value as i8) * SCALE);
    ([&scale_bytes(), &values[..]].concat(), weights.collect())
}

/// 128 bytes of low nibbles, 64 of high bit pairs, and a scale for each 16 weights.
fn q6_k(random: &mut fastrand::Rng) -> (Vec<u8>, Vec<f64>) {
    let block = bytes(random, 208);
    let weight = |n: usize| {
        let (half, within) = (n / 128, n % 128);
        let low = block[64 * half + within % 64] >> (within / 64 * 4) & 15;
        let high = block[128 + 32 * half + within % 32] >> (within / 32 * 2) & 3;
        (f64::from(high << 4 | low) - 32.0) * f64::from(block[192 + n / 16] as i8) * SCALE
    };
    (
        [&block[..], &scale_bytes()].concat(),
        (0..256).map(weight).collect(),
    )
}

pub fn check(rig: &Rig) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(11);
    // Whole numbers with 127 in each 32, which quantise exactly. Halves keep their sums exactly too.
    let draw = |n| if n % 32 == 5 { 127 } else { random.i8(-50..50) };
    let y: Vec<_> = (0..COLUMNS).map(draw).map(f64::from).collect();
    let (columns, rows) = (COLUMNS as i32, ROWS as i32);
    let mut quantised = rig.stream.zeros::<u8>(COLUMNS / 32 * 36)?;
    let arguments = (&rig.upload::<f32>(&y)?, &mut quantised, columns, columns);
    rig.launch(
        "quantize_q8_1",
        LaunchConfig::cover(COLUMNS as u32, 256),
        arguments,
    )?;

    for (name, block) in FORMATS {
        let (mut packed, mut weights) = (Vec::new(), Vec::new());
        while weights.len() < ROWS * COLUMNS {
            let (bytes, values) = block(&mut random);
            packed.extend(bytes);
            weights.extend(values);
        }
        let (packed, count) = (rig.stream.upload(&packed)?, weights.len());

        let kernel = format!("dequantize_block_{name}_f32");
        let (mut out, blocks) = (rig.stream.zeros::<f32>(count)?, count as u32 / 256);
        if name == "q6_K" {
            rig.launch(&kernel, LaunchConfig::new(blocks, 64), (&packed, &mut out))?;
        } else {
            let arguments = (&packed, &mut out, count as i32 / 32);
            rig.launch(&kernel, LaunchConfig::new(blocks, 32), arguments)?;
        }
        rig.check(&kernel, &out, weights.iter().copied(), 0.0)?;

        let products = || {
            let dot = |row: &[f64]| row.iter().zip(&y).map(|(x, y)| x * y).sum();
            weights.chunks(COLUMNS).map(dot)
        };
        let floor = products().fold(0.0, |largest: f64, x: f64| largest.max(x.abs()));
        let kernel = format!("mul_mat_vec_{name}_q8_1_cuda1");
        let mut out = rig.stream.zeros::<f32>(ROWS)?;
        let arguments = (&packed, &quantised, &mut out, columns, rows, columns, rows);
        rig.launch(&kernel, LaunchConfig::new(ROWS as u32, [32, 4]), arguments)?;
        rig.check(&kernel, &out, products(), floor)?;
    }
    Ok(())
}
