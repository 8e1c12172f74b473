//! Products of every type, in every layout.

use fastrand::Rng;
use hip_rt::{Backend, Error, Result, bf16, f16};
use hip_rt_libs::Complex;
use hip_rt_libs::blas::{Blas, Matrix, MatrixMut, Multiply, Product};

use crate::support::{Guarded, Place, Rig, Value, Wide, placed, side};

/// Each test draws shapes, steps, batches and scalars, and now and then a shape that is wrong.
fn products_agree_with_loops<A, C>() -> Result<()>
where
    A: Value + Multiply<A, C>,
    C: Value + Product<Scalar: Value>,
{
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    // cuBLAS reads bytes in fours.
    let unit = if size_of::<A>() == 1 && rig.is(Backend::Cuda) {
        4
    } else {
        1
    };
    for (seed, ref mut rng) in rig.cases(120) {
        let [m, n, k] = [(); 3].map(|()| side(rng).next_multiple_of(unit));
        let count = [1, 1, 1, 1, 2, 3, 3, 0][rng.usize(..8)];
        let mut shapes = [[m, k], [k, n], [m, n]];
        let is_wrong = rng.u8(..8) == 0;
        if is_wrong {
            shapes[rng.usize(..3)][rng.usize(..2)] += 1;
        }
        let mut places = shapes.map(|shape| Place::draw(rng, shape, count, unit));
        if rng.u8(..4) == 0 {
            places[rng.usize(..2)].batch_step = 0;
        }
        let [at, bt, ct] = places;
        let (a, b) = (
            factor::<A>(&rig, rng, at, unit)?,
            factor::<A>(&rig, rng, bt, unit)?,
        );
        let mut c = Guarded::<C>::new(stream, rng, ct.len())?;
        let [alpha, beta] = [(); 2].map(|()| C::Scalar::draw(rng));
        let case = (seed, places, alpha, beta);

        let (a_view, b_view, mut c_view) = (a.view(), b.view(), c.view_mut());
        let factors = (placed!(Matrix, &a_view, at)?, placed!(Matrix, &b_view, bt)?);
        let output = placed!(MatrixMut, &mut c_view, ct)?;
        let result = match rng.bool() {
            true => blas.gemm(stream, alpha, factors.0, factors.1, beta, output),
            false => blas.gemm(
                stream,
                alpha,
                factors.1.t(),
                factors.0.t(),
                beta,
                output.t(),
            ),
        };
        // For bytes, cuBLAS is sure to have a kernel only if both factors run along `k`.
        let may_lack = unit != 1 && [at.steps[1], bt.steps[0]] != [1, 1];
        let is_wrong = is_wrong || may_lack && matches!(result, Err(Error::Unsupported { .. }));
        assert_eq!(result.is_err(), is_wrong, "{result:?} in {case:?}");

        for [index, i, j] in ct.elements().filter(|_| !is_wrong) {
            let term =
                |l| a.expected[at.at(index, i, l)].wide() * b.expected[bt.at(index, l, j)].wide();
            let old = &mut c.expected[ct.at(index, i, j)];
            *old = C::of(alpha.wide() * (0..k).map(term).sum::<Wide>() + beta.wide() * old.wide());
        }
        c.assert_close(stream, 0.0, case);
        a.assert_close(stream, 0.0, case);
        b.assert_close(stream, 0.0, case);
    }
    Ok(())
}

fn factor<A: Value>(rig: &Rig, rng: &mut Rng, place: Place, unit: usize) -> Result<Guarded<A>> {
    let values = (0..place.len()).map(|_| A::draw(rng)).collect();
    Guarded::holding(&rig.stream, rng.usize(..4) * unit, values)
}

macro_rules! types {
    ($($name:ident: $a:ty => $c:ty,)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            products_agree_with_loops::<$a, $c>()
        }
    )*};
}

types! {
    of_f32: f32 => f32,
    of_f64: f64 => f64,
    of_f16: f16 => f16,
    of_f16_into_f32: f16 => f32,
    of_bf16: bf16 => bf16,
    of_bf16_into_f32: bf16 => f32,
    of_i8: i8 => i32,
    of_complex_f32: Complex<f32> => Complex<f32>,
    of_complex_f64: Complex<f64> => Complex<f64>,
}

#[test]
fn with_a_beta_of_zero_the_old_output_does_not_matter() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let x = stream.upload(&[1.0f32; 6])?;
    for k in [3, 0] {
        let (a, mut c) = (Matrix::new(&x, [2, k])?, stream.upload(&[f32::NAN; 4])?);
        blas.gemm(stream, 1.0, a, a.t(), 0.0, MatrixMut::new(&mut c, [2, 2])?)?;
        assert_eq!(stream.download(&c)?, [k as f32; 4]);
    }
    Ok(())
}

/// Summed in `f16`, ones would stop counting at 2048.
#[test]
fn halves_are_summed_in_f32() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let (ones, mut c) = (stream.upload(&[f16::ONE; 6000])?, stream.alloc::<f16>(4)?);
    let a = Matrix::new(&ones, [2, 3000])?;
    blas.gemm(stream, 1.0, a, a.t(), 0.0, MatrixMut::new(&mut c, [2, 2])?)?;
    assert_eq!(stream.download(&c)?, [f16::from_f32(3000.0); 4]);
    Ok(())
}
