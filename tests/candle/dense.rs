//! The kernels of plain tensors, launched as candle launches them.

use std::f64::consts::SQRT_2;

use half::{bf16, f16};
use hip_rt::{DeviceBuffer, LaunchConfig, Result};

use crate::rig::{Real, Rig, numbers};

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
}

const ROWS: usize = 6;
const COLUMNS: usize = 200;
const COUNT: usize = ROWS * COLUMNS;

pub fn check(rig: &Rig) -> Result<()> {
    check_type::<f64>(rig)?;
    check_type::<f32>(rig)?;
    check_type::<f16>(rig)?;
    check_type::<bf16>(rig)?;
    fp8(rig)
}

fn check_type<T: Real>(rig: &Rig) -> Result<()> {
    unary::<T>(rig)?;
    binary::<T>(rig)?;
    reductions::<T>(rig)?;
    softmax::<T>(rig)?;
    normalisation::<T>(rig)?;
    indexing::<T>(rig)
}

fn cover(count: usize) -> LaunchConfig {
    LaunchConfig::cover(count as u32, 256)
}

/// The dimensions, and then each operand's strides.
fn layout(rig: &Rig, strides: &[[usize; 2]]) -> Result<DeviceBuffer<usize>> {
    rig.stream
        .upload(&[&[ROWS, COLUMNS], strides.as_flattened()].concat())
}

fn unary<T: Real>(rig: &Rig) -> Result<()> {
    type Case = (&'static str, fn(f64) -> f64);
    let cases: [Case; 14] = [
        ("neg", |x| -x),
        ("recip", f64::recip),
        ("exp", f64::exp),
        ("log", f64::ln),
        ("sqrt", f64::sqrt),
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("tanh", f64::tanh),
        ("round", f64::round),
        ("abs", f64::abs),
        ("relu", |x| x.max(0.0)),
        ("erf", |x| erf(x)),
        ("silu", |x| x / (1.0 + (-x).exp())),
        ("gelu_erf", |x| x * (1.0 + erf(x / SQRT_2)) / 2.0),
    ];
    let (info, mut out) = (layout(rig, &[[COLUMNS, 1]])?, rig.stream.zeros::<T>(COUNT)?);
    for (name, function) in cases {
        let is_partial = matches!(name, "log" | "sqrt");
        let mut x = numbers(1, COUNT);
        x.iter_mut()
            .filter(|_| is_partial)
            .for_each(|x| *x = x.abs());
        let (kernel, input) = (format!("u{name}_{}", T::NAME), rig.upload::<T>(&x)?);
        rig.launch(
            &kernel,
            cover(COUNT),
            (COUNT, 2usize, &info, &input, &mut out),
        )?;
        rig.check(&kernel, &out, x.into_iter().map(function), 0.1)?;
    }
    Ok(())
}

/// The right operand is whole, and then one row that is repeated.
fn binary<T: Real>(rig: &Rig) -> Result<()> {
    type Case = (&'static str, fn(f64, f64) -> f64);
    let cases: [Case; 5] = [
        ("add", |x, y| x + y),
        ("sub", |x, y| x - y),
        ("mul", |x, y| x * y),
        ("div", |x, y| x / y),
        ("maximum", f64::max),
    ];
    let (x, y) = (numbers(2, COUNT), numbers(3, COUNT));
    let (left, right) = (rig.upload::<T>(&x)?, rig.upload::<T>(&y)?);
    let mut out = rig.stream.zeros::<T>(COUNT)?;
    for (step, period) in [(COLUMNS, COUNT), (0, COLUMNS)] {
        let info = layout(rig, &[[COLUMNS, 1], [step, 1]])?;
        for (name, function) in cases {
            let kernel = format!("b{name}_{}", T::NAME);
            let arguments = (COUNT, 2usize, &info, &left, &right, &mut out);
            rig.launch(&kernel, cover(COUNT), arguments)?;
            let expected = (0..COUNT).map(|i| function(x[i], y[i % period]));
            rig.check(&kernel, &out, expected, 0.0)?;
        }
    }
    Ok(())
}

fn reductions<T: Real>(rig: &Rig) -> Result<()> {
    // Every partial sum of these is exact.
    let x: Vec<_> = numbers(4, COUNT)
        .iter()
        .map(|x| (x / 2.0).round())
        .collect();
    let (input, info) = (rig.upload::<T>(&x)?, layout(rig, &[[COLUMNS, 1]])?);
    let mut out = rig.stream.zeros::<T>(ROWS)?;
    type Case = (&'static str, fn(f64, f64) -> f64);
    let cases: [Case; 3] = [("sum", |x, y| x + y), ("min", f64::min), ("max", f64::max)];
    let rows = |function| {
        (x.chunks(COLUMNS)).map(move |row| row.iter().copied().reduce(function).unwrap())
    };
    for (name, function) in cases {
        let kernel = format!("fast_{name}_{}", T::NAME);
        let arguments = (COUNT, COLUMNS, 2usize, &info, &input, &mut out);
        rig.launch(&kernel, LaunchConfig::new(ROWS as u32, 128), arguments)?;
        rig.check(&kernel, &out, rows(function), 0.0)?;
    }

    // This one adds atomically. Its layout ends with the summed dimension's length and stride.
    let (kernel, info) = (format!("sum_{}", T::NAME), layout(rig, &[[COLUMNS, 1]; 2])?);
    let mut out = rig.stream.zeros::<T>(ROWS)?;
    rig.launch(
        &kernel,
        cover(COUNT),
        (COUNT, 2usize, 1usize, &info, &input, &mut out),
    )?;
    rig.check(&kernel, &out, rows(cases[0].1), 0.0)
}

fn softmax<T: Real>(rig: &Rig) -> Result<()> {
    let (kernel, x) = (format!("softmax_{}", T::NAME), numbers(5, COUNT));
    let mut out = rig.stream.zeros::<T>(COUNT)?;
    let config = LaunchConfig::new(ROWS as u32, [1, 32]);
    rig.launch(
        &kernel,
        config,
        (&rig.upload::<T>(&x)?, &mut out, COLUMNS as i32),
    )?;
    let expected = x.chunks(COLUMNS).flat_map(|row| {
        let sum: f64 = row.iter().map(|x| x.exp()).sum();
        row.iter().map(move |x| x.exp() / sum)
    });
    rig.check(&kernel, &out, expected, 1e-3)
}

/// With one warp for a row, and with 32 that meet in shared memory.
fn normalisation<T: Real>(rig: &Rig) -> Result<()> {
    const EPSILON: f32 = 1e-5;
    let (x, scales, shifts) = (numbers(6, COUNT), numbers(7, COLUMNS), numbers(8, COLUMNS));
    let (input, alpha, beta) = (
        rig.upload::<T>(&x)?,
        rig.upload::<T>(&scales)?,
        rig.upload::<T>(&shifts)?,
    );
    let normalised = |is_layer: bool| {
        let (scales, shifts, weight) = (&scales, &shifts, f64::from(is_layer));
        x.chunks(COLUMNS).flat_map(move |row| {
            let mean = weight * row.iter().sum::<f64>() / COLUMNS as f64;
            let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / COLUMNS as f64;
            let deviation = (variance + f64::from(EPSILON)).sqrt();
            (0..COLUMNS).map(move |n| (row[n] - mean) / deviation * scales[n] + weight * shifts[n])
        })
    };
    // These kernels compute in single precision whatever their type.
    let floor = 4.0 * (f32::TOLERANCE / T::TOLERANCE).max(0.1);
    let (mut out, columns) = (rig.stream.zeros::<T>(COUNT)?, COLUMNS as i32);
    for block in [32, 1024] {
        let config = LaunchConfig::new(ROWS as u32, block as u32);
        let kernel = format!("rmsnorm_{}", T::NAME);
        rig.launch(
            &kernel,
            config,
            (&input, &mut out, &alpha, columns, block, EPSILON),
        )?;
        rig.check(&kernel, &out, normalised(false), floor)?;
        let kernel = format!("layernorm_{}", T::NAME);
        rig.launch(
            &kernel,
            config,
            (&input, &mut out, &alpha, &beta, columns, block, EPSILON),
        )?;
        rig.check(&kernel, &out, normalised(true), floor)?;
    }
    Ok(())
}

fn indexing<T: Real>(rig: &Rig) -> Result<()> {
    let (x, rows) = (numbers(9, COUNT), [4u32, 0, 4, 5, 1, 4]);
    let (input, info) = (rig.upload::<T>(&x)?, layout(rig, &[[COLUMNS, 1]])?);
    let (ids, mut out) = (rig.stream.upload(&rows)?, rig.stream.zeros::<T>(COUNT)?);
    let row_of = |i: usize| rows[i / COLUMNS] as usize * COLUMNS + i % COLUMNS;

    let kernel = format!("ia_u32_{}", T::NAME);
    let arguments = (&ids, ROWS, &input, &mut out, 1usize, ROWS, ROWS, COLUMNS);
    rig.launch(&kernel, cover(COLUMNS), arguments)?;
    let mut sums = vec![0.0; COUNT];
    (0..COUNT).for_each(|i| sums[row_of(i)] += x[i]);
    rig.check(&kernel, &out, sums, 4.0)?;

    let kernel = format!("is_u32_{}", T::NAME);
    let arguments = (
        COUNT, 2usize, &info, &ids, &input, &mut out, 1usize, ROWS, ROWS, COLUMNS,
    );
    rig.launch(&kernel, cover(COUNT), arguments)?;
    rig.check(&kernel, &out, (0..COUNT).map(|i| x[row_of(i)]), 0.0)?;

    let kernel = format!("gather_u32_{}", T::NAME);
    let columns: Vec<_> = (0..COUNT).map(|i| (i * 7 % COLUMNS) as u32).collect();
    let ids = rig.stream.upload(&columns)?;
    let arguments = (
        COUNT, &ids, &input, &mut out, ROWS, COLUMNS, COLUMNS, 1usize,
    );
    rig.launch(&kernel, cover(COUNT), arguments)?;
    let expected = (0..COUNT).map(|i| x[i / COLUMNS * COLUMNS + columns[i] as usize]);
    rig.check(&kernel, &out, expected, 0.0)
}

/// To E4M3, squared there, and back. gfx942's own fp8 would give other values.
fn fp8(rig: &Rig) -> Result<()> {
    let x = rig.stream.upload(&[1.0f32, -1.5, 0.125, 20.0, 30.0, 1e6])?;
    let (info, config) = (rig.stream.upload(&[6usize, 1])?, cover(6));
    let (mut bytes, mut squares) = (rig.stream.zeros::<u8>(6)?, rig.stream.zeros::<u8>(6)?);
    let mut out = rig.stream.zeros::<f32>(6)?;
    rig.launch(
        "cast_f32_f8_e4m3",
        config,
        (6usize, 1usize, &info, &x, &mut bytes),
    )?;
    rig.launch(
        "usqr_fp8_e4m3",
        config,
        (6usize, 1usize, &info, &bytes, &mut squares),
    )?;
    rig.launch(
        "cast_f8_e4m3_f32",
        config,
        (6usize, 1usize, &info, &squares, &mut out),
    )?;
    assert_eq!(
        rig.stream.download(&bytes)?,
        [0x38, 0xbc, 0x20, 0x5a, 0x5f, 0x7e]
    );
    assert_eq!(
        rig.stream.download(&out)?,
        [1.0, 2.25, 0.015625, 384.0, 448.0, 448.0]
    );
    Ok(())
}
