//! What hip-rt-build's own headers compute, against the host's maths library and plain Rust.

use std::f64::consts::{FRAC_PI_2, PI};

use hip_rt::{LaunchConfig, Result};

use crate::support::{Rig, cover};

#[hip_rt::kernels(Own, built = "own_headers")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len(), n * 26 <= out.len())]
    safe fn maths(x: &[f64], y: &[f64], out: &mut [f64], n: u32);

    #[requires(threads.x * 11 <= out.len(), block.x == 128)]
    safe fn together(out: &mut [i64]);

    #[requires(counters.len() == 4, reals.len() == 2)]
    safe fn atomics(counters: &mut [u32], reals: &mut [f64]);
}

// Rust's own versions of these are missing, or less exact than C's.
unsafe extern "C" {
    safe fn acosh(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
}

/// The columns of `maths`.
#[rustfmt::skip]
fn on_the_host(a: f64, b: f64) -> [(&'static str, f64); 26] {
    [
        ("acos", a.acos()), ("acosh", acosh(a)), ("asin", a.asin()), ("asinh", asinh(a)),
        ("atan", a.atan()), ("atanh", atanh(a)), ("cbrt", a.cbrt()), ("cos", a.cos()),
        ("cosh", a.cosh()), ("exp", a.exp()), ("exp2", a.exp2()), ("expm1", a.exp_m1()),
        ("log", a.ln()), ("log10", a.log10()), ("log1p", a.ln_1p()), ("log2", a.log2()),
        ("sin", a.sin()), ("sinh", a.sinh()), ("tan", a.tan()), ("tanh", a.tanh()),
        ("erf", erf(a)), ("exp10", 10f64.powf(a)), ("atan2", a.atan2(b)), ("fmod", a % b),
        ("hypot", a.hypot(b)), ("pow", a.powf(b)),
    ]
}

#[test]
fn maths_is_within_a_few_units_in_the_last_place() -> Result<()> {
    let special = [
        0.0,
        0.5,
        1.0,
        2.0,
        3.0,
        FRAC_PI_2,
        PI,
        709.5,
        745.0,
        5e-324,
        f64::MAX,
        f64::INFINITY,
    ];
    let special = special.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]);
    let mut pairs: Vec<_> = (special.clone())
        .flat_map(|a| special.clone().map(move |b| (a, b)))
        .collect();
    let mut random = fastrand::Rng::with_seed(5);
    for largest in [1e-3, 1.0, 4.0, 700.0, 1e10, 1e300] {
        let mut draw = |largest| (random.f64() * 2.0 - 1.0) * largest;
        pairs.extend((0..200).map(|_| (draw(largest), draw(100.0))));
    }

    let rig = Rig::new()?;
    let (x, y): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let (x, y, n) = (
        rig.stream.upload(&x)?,
        rig.stream.upload(&y)?,
        pairs.len() as u32,
    );
    let mut out = rig.stream.zeros(pairs.len() * 26)?;
    Own::load(&rig.device)?.maths(&rig.stream, cover(n), &x, &y, &mut out, n)?;

    let mut wrong = Vec::new();
    for (&(a, b), row) in pairs.iter().zip(rig.stream.download(&out)?.chunks(26)) {
        for ((name, expected), got) in on_the_host(a, b).into_iter().zip(row) {
            let allowed = if name == "erf" { 16 } else { 4 };
            let is_near = got.to_bits().abs_diff(expected.to_bits()) <= allowed;
            if !(is_near || got.is_nan() && expected.is_nan()) {
                wrong.push(format!("{name}({a:e}, {b:e}) is {got:e}, not {expected:e}"));
            }
        }
    }
    assert!(
        wrong.is_empty(),
        "{} are wrong:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    Ok(())
}

#[test]
fn threads_exchange_values() -> Result<()> {
    let rig = Rig::new()?;
    let warp = i64::from(rig.device.properties().warp_size);
    let mut out = rig.stream.zeros(384 * 11)?;
    Own::load(&rig.device)?.together(&rig.stream, LaunchConfig::new(3, 128), &mut out)?;
    for (i, row) in (0..).zip(rig.stream.download(&out)?.chunks(11)) {
        let block = i / 128 * 128..i / 128 * 128 + 128;
        let expected = [
            i / warp * warp + 3,
            if i % warp >= 2 { i - 2 } else { i },
            if i % 16 + 5 < 16 { i + 5 } else { i },
            (i ^ 1) << 33,
            i | 7,
            i % 128 / 8,
            warp / 4,
            block.filter(|thread| thread % 3 == 0).count() as i64,
            3,
            2 * i - 1,
            3 * i + 1,
        ];
        assert_eq!(row, expected, "thread {i}");
    }
    Ok(())
}

#[test]
fn atomics_lose_no_update() -> Result<()> {
    let rig = Rig::new()?;
    let (mut counters, mut reals) = (rig.stream.zeros(4)?, rig.stream.zeros(2)?);
    Own::load(&rig.device)?.atomics(&rig.stream, cover(512), &mut counters, &mut reals)?;
    assert_eq!(rig.stream.download(&counters)?, [511 * 256, 511, 12, 127]);
    assert_eq!(rig.stream.download(&reals)?, [256.0, -511.0]);
    Ok(())
}
