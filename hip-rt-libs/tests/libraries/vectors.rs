//! Routines on vectors, and triangular systems.

use fastrand::Rng;
use hip_rt::Result;
use hip_rt_libs::Complex;
use hip_rt_libs::blas::{
    Blas, Float, Matrix, MatrixMut, Multiply, Product, Triangle, Vector, VectorMut,
};

use crate::support::{
    Guarded, Place, Rig, Value, Wide, assert_close, assert_refused, placed, side,
};

/// A vector with gaps, and its step.
fn spaced<F: Value>(rig: &Rig, rng: &mut Rng, len: usize) -> Result<(Guarded<F>, usize)> {
    let step = rng.usize(1..4);
    let span = (len * step).saturating_sub(step - 1);
    Ok((Guarded::new(&rig.stream, rng, span)?, step))
}

fn elements<F: Value>((vector, step): &(Guarded<F>, usize)) -> Vec<Wide> {
    (vector.expected.iter().step_by(*step).map(|x| x.wide())).collect()
}

fn sums_agree_with_loops<F: Value + Float<Real: Value>>() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    for (seed, ref mut rng) in rig.cases(24) {
        let len = [0, 1, 2500]
            .get(seed as usize)
            .copied()
            .unwrap_or_else(|| side(rng));
        let (x, mut y) = (spaced::<F>(&rig, rng, len)?, spaced::<F>(&rig, rng, len)?);
        let (xs, ys, case) = (elements(&x), elements(&y), (seed, len, x.1, y.1));
        let (x_view, y_view) = (x.0.view(), y.0.view());
        let (u, v) = (
            Vector::strided(&x_view, len, x.1)?,
            Vector::strided(&y_view, len, y.1)?,
        );

        let dot = |of: fn(&Wide) -> Wide| F::of(xs.iter().zip(&ys).map(|(x, y)| of(x) * y).sum());
        let dots = [blas.dot(stream, u, v)?, blas.dotc(stream, u, v)?];
        assert_close(&dots, &[dot(|x| *x), dot(Wide::conj)], 0.0, case);

        let magnitudes: Vec<_> = xs.iter().map(|x| x.re.abs() + x.im.abs()).collect();
        let norm = xs.iter().map(Wide::norm_sqr).sum::<f64>().sqrt();
        let expected = [norm, magnitudes.iter().sum()].map(F::Real::real);
        assert_close(
            &[blas.nrm2(stream, u)?, blas.asum(stream, u)?],
            &expected,
            1e-4,
            case,
        );
        let largest = magnitudes.iter().copied().fold(0.0, f64::max);
        let first = magnitudes
            .iter()
            .position(|&magnitude| magnitude == largest);
        assert_eq!(blas.iamax(stream, u)?, first, "{case:?}");

        let [alpha, scale] = [(); 2].map(|()| F::draw(rng));
        blas.axpy(
            stream,
            alpha,
            u,
            VectorMut::strided(&mut y.0.view_mut(), len, y.1)?,
        )?;
        blas.scal(
            stream,
            scale,
            VectorMut::strided(&mut y.0.view_mut(), len, y.1)?,
        )?;
        for (y, x) in y.0.expected.iter_mut().step_by(y.1).zip(xs) {
            *y = F::of(scale.wide() * (alpha.wide() * x + y.wide()));
        }
        y.0.assert_close(stream, 0.0, case);
        x.0.assert_close(stream, 0.0, case);
    }
    Ok(())
}

fn gemv_agrees_with_loops<F: Value + Float + Product<Scalar = F> + Multiply<F, F>>() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    for (seed, ref mut rng) in rig.cases(40) {
        let [m, n] = if seed == 0 {
            [5, 0]
        } else {
            [side(rng), side(rng)]
        };
        let place = Place::draw(rng, [m, n], 1, 1);
        let a = Guarded::<F>::new(stream, rng, place.len())?;
        let (x, (mut y, step)) = (spaced::<F>(&rig, rng, n)?, spaced::<F>(&rig, rng, m)?);
        let [alpha, beta] = [(); 2].map(|()| F::draw(rng));

        let (a_view, x_view, mut y_view) = (a.view(), x.0.view(), y.view_mut());
        let (from, to) = (
            Vector::strided(&x_view, n, x.1)?,
            VectorMut::strided(&mut y_view, m, step)?,
        );
        blas.gemv(
            stream,
            alpha,
            placed!(Matrix, &a_view, place)?,
            from,
            beta,
            to,
        )?;
        let xs = elements(&x);
        for (i, y) in y.expected.iter_mut().step_by(step).enumerate() {
            let sum: Wide = (0..n)
                .map(|j| a.expected[place.at(0, i, j)].wide() * xs[j])
                .sum();
            *y = F::of(alpha.wide() * sum + beta.wide() * y.wide());
        }
        y.assert_close(stream, 0.0, (seed, place, x.1, step));
    }
    Ok(())
}

/// The right-hand side is made from a known solution. The diagonal is heavy, so errors stay small.
fn trsm_finds_the_solution<F: Value + Float>() -> Result<()> {
    use Triangle::*;
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    for (seed, ref mut rng) in rig.cases(48) {
        let triangle = [Lower, Upper, UnitLower, UnitUpper][seed as usize % 4];
        let [m, n] = [side(rng), side(rng)];
        let (at, bt) = (
            Place::draw(rng, [m, m], 1, 1),
            Place::draw(rng, [m, n], 1, 1),
        );
        let mut stored: Vec<_> = (0..at.len())
            .map(|_| F::of(F::draw(rng).wide() / 128.0))
            .collect();
        (0..m).for_each(|i| stored[at.at(0, i, i)] = F::real(2));
        let a = Guarded::holding(stream, rng.usize(..4), stored)?;
        let meant = |i: usize, j: usize| match (triangle, i.cmp(&j) as i8) {
            (UnitLower | UnitUpper, 0) => Wide::from(1.0),
            (Lower | UnitLower, -1) | (Upper | UnitUpper, 1) => Wide::from(0.0),
            _ => a.expected[at.at(0, i, j)].wide(),
        };
        let solution: Vec<_> = (0..bt.len()).map(|_| F::draw(rng)).collect();
        let mut sides = solution.clone();
        for [_, i, j] in bt.elements() {
            let sum: Wide = (0..m)
                .map(|l| meant(i, l) * solution[bt.at(0, l, j)].wide())
                .sum();
            sides[bt.at(0, i, j)] = F::of(sum / 4.0);
        }
        let mut b = Guarded::holding(stream, rng.usize(..4), sides)?;

        let (a_view, mut b_view) = (a.view(), b.view_mut());
        let (matrix, output) = (
            placed!(Matrix, &a_view, at)?,
            placed!(MatrixMut, &mut b_view, bt)?,
        );
        blas.trsm(stream, F::real(4), matrix, triangle, output)?;
        b.expected = solution;
        b.assert_close(stream, 1e-4, (seed, triangle, at, bt));
        a.assert_close(stream, 0.0, seed);
    }
    Ok(())
}

macro_rules! types {
    ($($module:ident: $type:ty,)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn sums() -> Result<()> {
                sums_agree_with_loops::<$type>()
            }

            #[test]
            fn gemv() -> Result<()> {
                gemv_agrees_with_loops::<$type>()
            }

            #[test]
            fn trsm() -> Result<()> {
                trsm_finds_the_solution::<$type>()
            }
        }
    )*};
}

types! {
    of_f32: f32,
    of_f64: f64,
    of_complex_f32: Complex<f32>,
    of_complex_f64: Complex<f64>,
}

#[test]
fn a_result_stays_on_the_device_for_later_work() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let x = stream.upload(&[3.0f32, -4.0])?;
    let (mut results, mut position) = (stream.upload(&[9.0f32; 4])?, stream.alloc(1)?);
    blas.dot_into(stream, &x, &x, &mut results.slice_mut(..1))?;
    blas.nrm2_into(stream, &x, &mut results.slice_mut(1..2))?;
    blas.asum_into(stream, &x.slice(..0), &mut results.slice_mut(2..3))?;
    blas.iamax_into(stream, &x, &mut position)?;
    blas.scal(stream, 2.0, &mut results)?;
    assert_close(
        &stream.download(&results)?,
        &[50.0, 10.0, 0.0, 18.0],
        1e-5,
        (),
    );
    assert_eq!(stream.download(&position)?, [2]);
    Ok(())
}

#[test]
fn lengths_that_disagree_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let (x, mut y) = (stream.zeros::<f32>(6)?, stream.upload(&[7.0f32; 4])?);
    let a = Matrix::new(&x, [2, 3])?;
    assert_refused(
        blas.axpy(stream, 1.0, &x, &mut y),
        &["`x` has 6", "`y` has 4"],
    );
    assert_refused(blas.dot(stream, &x, &y), &["`x` has 6", "`y` has 4"]);
    assert_refused(blas.nrm2_into(stream, &x, &mut y), &["`result` has 4"]);
    assert_refused(
        blas.nrm2_into(stream, &x, &mut y.slice_mut(..0)),
        &["`result` has 0"],
    );
    assert_refused(
        blas.gemv(stream, 1.0, a, &x, 0.0, &mut y),
        &["[2, 3]", "[4, 6]"],
    );
    let b = MatrixMut::new(&mut y, [2, 2])?;
    assert_refused(
        blas.trsm(stream, 1.0, a, Triangle::Lower, b),
        &["[2, 3]", "[m, m]"],
    );
    assert_eq!(stream.download(&y)?, [7.0; 4]);
    Ok(())
}
