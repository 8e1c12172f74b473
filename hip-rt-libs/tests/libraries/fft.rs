//! Transforms, against the sum that defines them.

use std::f64::consts::TAU;

use fastrand::Rng;
use hip_rt::Result;
use hip_rt_libs::fft::{Fft, RealFft};
use hip_rt_libs::{Complex, Real};

use crate::support::{Guarded, Rig, Value, Wide, assert_close, assert_refused};

/// Each plan takes rocFFT seconds to compile, so the stand-in gets only the shape `one`.
fn shapes(one: usize) -> impl Iterator<Item = (Vec<usize>, usize, Rng)> {
    let chosen: [&[usize]; 6] = [&[4, 3, 5], &[12], &[1], &[7, 6], &[211], &[2, 1, 2]];
    let is_slow = hip_rt_testkit::Stack::current().is_some();
    (if is_slow { one..one + 1 } else { 0..24 }).map(move |seed| {
        let mut rng = Rng::with_seed(seed as u64);
        let drawn = (0..rng.usize(1..=3)).map(|_| rng.usize(1..8)).collect();
        let shape = chosen.get(seed).map_or(drawn, |shape| shape.to_vec());
        (shape, 1 + (seed + 1) % 3, rng)
    })
}

/// `sign` is that of the exponent.
fn transform(shape: &[usize], signals: &[Wide], sign: f64) -> Vec<Wide> {
    let turns = |mut from: usize, mut to: usize| {
        let mut turns = 0.0;
        for &side in shape.iter().rev() {
            turns += (from % side * (to % side)) as f64 / side as f64;
            (from, to) = (from / side, to / side);
        }
        turns
    };
    let point = |signal: &[Wide], to| {
        let term = |(from, x)| x * Wide::cis(sign * TAU * turns(from, to));
        signal.iter().enumerate().map(term).sum::<Wide>()
    };
    (signals.chunks(shape.iter().product()))
        .flat_map(|signal| (0..signal.len()).map(move |to| point(signal, to)))
        .collect()
}

fn wide<T: Value>(values: &[T]) -> Vec<Wide> {
    values.iter().map(|value| value.wide()).collect()
}

fn narrow<T: Value>(values: impl IntoIterator<Item = Wide>) -> Vec<T> {
    values.into_iter().map(T::of).collect()
}

fn complex_transforms<R: Real>(tolerance: f64) -> Result<()>
where
    Complex<R>: Value,
{
    let rig = Rig::new()?;
    let stream = &rig.stream;
    for (shape, batch, ref mut rng) in shapes(usize::from(size_of::<R>() == 4)) {
        let fft = Fft::<R>::new(&rig.device, &shape, batch)?;
        for (is_forward, sign) in [(true, -1.0), (false, 1.0)] {
            let case = (&shape, batch, is_forward);
            let mut x = Guarded::<Complex<R>>::new(stream, rng, fft.len())?;
            let mut y = Guarded::<Complex<R>>::new(stream, rng, fft.len())?;
            y.expected = narrow(transform(&shape, &wide(&x.expected), sign));
            match is_forward {
                true => fft.forward(stream, &x.view(), &mut y.view_mut())?,
                false => fft.inverse(stream, &x.view(), &mut y.view_mut())?,
            }
            y.assert_close(stream, tolerance, case);
            x.assert_close(stream, 0.0, case);
            match is_forward {
                true => fft.forward_in_place(stream, &mut x.view_mut())?,
                false => fft.inverse_in_place(stream, &mut x.view_mut())?,
            }
            assert_close(&x.actual(stream, case), &y.expected, tolerance, case);
        }
    }
    Ok(())
}

fn real_transforms<R: Real + Value>(tolerance: f64) -> Result<()>
where
    Complex<R>: Value,
{
    let rig = Rig::new()?;
    let stream = &rig.stream;
    for (shape, batch, ref mut rng) in shapes(usize::from(size_of::<R>() == 8)) {
        let (fft, case) = (
            RealFft::<R>::new(&rig.device, &shape, batch)?,
            (&shape, batch),
        );
        let (width, points) = (
            shape[shape.len() - 1],
            shape.iter().product::<usize>() as f64,
        );
        let half = width / 2 + 1;
        let values: Vec<_> = (0..fft.signal_len()).map(|_| R::draw(rng)).collect();
        let whole = transform(&shape, &wide(&values), -1.0);
        let scaled: Vec<R> = narrow(wide(&values).into_iter().map(|x| x * points));

        let mut signal = Guarded::holding(stream, 2, values.clone())?;
        let mut spectrum = Guarded::<Complex<R>>::new(stream, rng, fft.spectrum_len())?;
        spectrum.expected = narrow(whole.chunks(width).flat_map(|row| row[..half].to_vec()));
        fft.forward(stream, &signal.view(), &mut spectrum.view_mut())?;
        spectrum.assert_close(stream, tolerance, case);
        signal.assert_close(stream, 0.0, case);
        fft.inverse(stream, &mut spectrum.view_mut(), &mut signal.view_mut())?;
        assert_close(&signal.actual(stream, case), &scaled, tolerance, case);
        spectrum.actual(stream, case);

        let padding = vec![R::real(9); 2 * half - width];
        let padded: Vec<R> = values
            .chunks(width)
            .flat_map(|row| [row, &padding].concat())
            .collect();
        let mut data =
            Guarded::<Complex<R>>::holding(stream, 1, bytemuck::cast_slice(&padded).to_vec())?;
        fft.forward_in_place(stream, &mut data.view_mut())?;
        assert_close(
            &data.actual(stream, case),
            &spectrum.expected,
            tolerance,
            case,
        );
        fft.inverse_in_place(stream, &mut data.view_mut())?;
        let back = data.actual(stream, case);
        let rows = bytemuck::cast_slice::<_, R>(&back).chunks(2 * half);
        assert_close(
            &rows
                .flat_map(|row| row[..width].to_vec())
                .collect::<Vec<_>>(),
            &scaled,
            tolerance,
            case,
        );
    }
    Ok(())
}

#[test]
fn complex_f32() -> Result<()> {
    complex_transforms::<f32>(1e-3)
}

#[test]
fn complex_f64() -> Result<()> {
    complex_transforms::<f64>(1e-9)
}

#[test]
fn real_f32() -> Result<()> {
    real_transforms::<f32>(2e-3)
}

#[test]
fn real_f64() -> Result<()> {
    real_transforms::<f64>(1e-9)
}

#[test]
fn an_empty_shape_succeeds() -> Result<()> {
    let rig = Rig::new()?;
    let (mut signal, mut spectrum) = (rig.stream.alloc(0)?, rig.stream.alloc(0)?);
    for (shape, batch) in [([4, 0], 2), ([0, usize::MAX], 3), ([4, 4], 0)] {
        let real = RealFft::<f32>::new(&rig.device, shape, batch)?;
        assert_eq!([real.signal_len(), real.spectrum_len()], [0, 0]);
        real.inverse(&rig.stream, &mut spectrum, &mut signal)?;
        Fft::<f32>::new(&rig.device, shape, batch)?.forward_in_place(&rig.stream, &mut spectrum)?;
    }
    Ok(())
}

#[test]
fn a_wrong_shape_length_or_alignment_is_refused() -> Result<()> {
    let rig = Rig::new()?;
    let (device, stream) = (&rig.device, &rig.stream);
    assert_refused(Fft::<f32>::new(device, [], 1), &["0 axes"]);
    assert_refused(Fft::<f32>::new(device, [2; 4], 1), &["4 axes"]);
    assert_refused(
        Fft::<f32>::new(device, [1 << 16, 1 << 15], 1),
        &["[65536, 32768]"],
    );
    assert_refused(
        RealFft::<f64>::new(device, [usize::MAX; 3], usize::MAX),
        &["too large"],
    );

    let fft = RealFft::<f32>::new(device, [2, 4], 1)?;
    let (mut signal, mut spectrum) = (stream.zeros(9)?, stream.zeros(7)?);
    assert_refused(
        fft.forward(stream, &signal, &mut spectrum),
        &["input has 9", "takes 8"],
    );
    assert_refused(
        fft.inverse(stream, &mut spectrum, &mut signal),
        &["input has 7", "takes 6"],
    );
    assert_refused(
        fft.forward_in_place(stream, &mut spectrum),
        &["data has 7", "[2, 4]"],
    );
    let odd = fft.forward(stream, &signal.slice(1..), &mut spectrum.slice_mut(..6));
    assert_refused(odd, &["aligned to 8"]);
    Ok(())
}
