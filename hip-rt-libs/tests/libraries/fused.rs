//! Biases, activations and fp8.

use fastrand::Rng;
use hip_rt::{
    Backend, Device, Emulator, Error, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Result, bf16, f16,
};
use hip_rt_libs::blas::{Activation, Blas, Epilogue, Matrix, MatrixMut, Multiply, Product};

use crate::support::{Guarded, Place, Rig, Value, assert_refused, placed, side};

fn activate(activation: Option<Activation>, x: f64) -> f64 {
    match activation {
        None => x,
        Some(Activation::Relu) => x.max(0.0),
        // The same function as with `tanh`, since (1 + tanh y) / 2 is the logistic of 2 y.
        Some(_) => x / (1.0 + (-1.595_769_121_605_731 * (x + 0.044715 * x * x * x)).exp()),
    }
}

/// Runs one product, whose output is row-major, and compares it with loops.
fn check<A, B, C>(blas: &Blas, rng: &mut Rng, [at, bt, ct]: [Place; 3], offset: usize) -> Result<()>
where
    A: Value + Multiply<B, C>,
    B: Value,
    C: Value + Product<Scalar = f32>,
{
    fn draw<T: Value>(rng: &mut Rng, len: usize) -> Vec<T> {
        (0..len).map(|_| T::draw(rng)).collect()
    }
    let stream = &blas.device().stream()?;
    let a = Guarded::<A>::holding(stream, offset, draw(rng, at.len()))?;
    let b = Guarded::<B>::holding(stream, offset, draw(rng, bt.len()))?;
    let mut c = Guarded::<C>::holding(stream, offset, draw(rng, ct.len()))?;
    let bias = Guarded::<C>::holding(stream, offset, draw(rng, ct.shape[1]))?;
    let activation = [None, Some(Activation::Relu), Some(Activation::Gelu)][rng.usize(..3)];
    let (has_bias, alpha, beta) = (rng.u8(..4) != 0, 0.125, [0.0, 0.5][rng.usize(..2)]);
    let case = (at, bt, ct, offset, has_bias, activation, beta);

    let (a_view, b_view, bias_view, mut c_view) = (a.view(), b.view(), bias.view(), c.view_mut());
    let epilogue = activation.map_or(Epilogue::new(), |it| Epilogue::new().activation(it));
    let epilogue = if has_bias {
        epilogue.bias(&bias_view)
    } else {
        epilogue
    };
    let factors = (placed!(Matrix, &a_view, at)?, placed!(Matrix, &b_view, bt)?);
    let output = placed!(MatrixMut, &mut c_view, ct)?;
    (blas.gemm_fused(stream, alpha, factors.0, factors.1, beta, output, epilogue))
        .inspect_err(|_| eprintln!("{case:?}"))?;

    for [index, i, j] in ct.elements() {
        let term =
            |l| a.expected[at.at(index, i, l)].wide().re * b.expected[bt.at(index, l, j)].wide().re;
        let old = &mut c.expected[ct.at(index, i, j)];
        let sum = f64::from(alpha) * (0..at.shape[1]).map(term).sum::<f64>()
            + f64::from(beta) * old.wide().re
            + if has_bias {
                bias.expected[j].wide().re
            } else {
                0.0
            };
        *old = C::real(activate(activation, sum));
    }
    // A last bit of a result below 16, or the error of a fast `tanh`.
    let tolerance = match activation {
        Some(Activation::Gelu) if size_of::<C>() == 2 => 0.07,
        Some(Activation::Gelu) => 0.005,
        _ => 0.0,
    };
    c.assert_close(stream, tolerance, case);
    Ok(())
}

fn epilogues_agree_with_loops<T: Value + Multiply<T, T> + Product<Scalar = f32>>() -> Result<()> {
    let rig = Rig::new()?;
    let blas = Blas::new(&rig.device)?;
    for (_, ref mut rng) in rig.cases(60) {
        let ([m, n, k], count) = ([(); 3].map(|()| side(rng)), rng.usize(1..3));
        let [a, b] = [[m, k], [k, n]].map(|shape| Place::draw(rng, shape, count, 1));
        let row_major = std::iter::repeat_with(|| Place::draw(rng, [m, n], count, 1));
        let c = { row_major }.find(|place| place.steps[1] == 1).unwrap();
        let offset = rng.usize(..2);
        check::<T, T, T>(&blas, rng, [a, b, c], offset)?;
    }
    Ok(())
}

#[test]
fn epilogues_of_f32() -> Result<()> {
    epilogues_agree_with_loops::<f32>()
}

#[test]
fn epilogues_of_f16() -> Result<()> {
    epilogues_agree_with_loops::<f16>()
}

#[test]
fn epilogues_of_bf16() -> Result<()> {
    epilogues_agree_with_loops::<bf16>()
}

#[test]
fn a_bias_must_fit_the_rows_of_the_output() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let (x, mut y) = (stream.zeros::<f32>(4)?, stream.zeros::<f32>(4)?);
    let (a, pair) = (Matrix::new(&x, [2, 2])?, x.slice(..2));

    let c = MatrixMut::new(&mut y, [2, 2])?;
    let too_long = blas.gemm_fused(stream, 1.0, a, a, 0.0, c, Epilogue::new().bias(&x));
    assert_refused(too_long, &["bias", "has 4"]);
    let c = MatrixMut::new(&mut y, [2, 2])?.t();
    let by_columns = blas.gemm_fused(stream, 1.0, a, a, 0.0, c, Epilogue::new().bias(&pair));
    assert_refused(by_columns, &["row-major", "[1, 2]"]);
    Ok(())
}

/// Whether the device multiplies these. It does so in the layout that every GPU takes.
fn multiplies<A, B>(device: &Device) -> Result<bool>
where
    A: Value + Multiply<B, f16> + Multiply<B, bf16>,
    B: Value,
{
    let (blas, rng) = (Blas::new(device)?, &mut Rng::with_seed(8));
    let packed = |shape: [usize; 2], steps| Place {
        shape,
        steps,
        count: 1,
        batch_step: 0,
    };
    let places = [
        packed([32, 48], [48, 1]),
        packed([48, 16], [1, 48]),
        packed([32, 16], [16, 1]),
    ];
    let mut both = |_| {
        check::<A, B, f16>(&blas, rng, places, 0)?;
        check::<A, B, bf16>(&blas, rng, places, 0)
    };
    match (0..4).try_for_each(&mut both) {
        Err(Error::Unsupported { feature, .. }) if feature.contains("which need") => Ok(false),
        result => result.map(|()| true),
    }
}

#[test]
fn a_device_multiplies_the_fp8_of_its_target() -> Result<()> {
    let rig = Rig::new()?;
    let devices = match rig.is(Backend::Emulator) {
        true => Emulator::new()
            .targets(["gfx90a", "gfx942", "gfx1201"])
            .devices()?,
        false => vec![rig.device.clone()],
    };
    for device in &devices {
        let open = [
            multiplies::<F8E4M3, F8E4M3>(device)?,
            multiplies::<F8E4M3, F8E5M2>(device)?,
            multiplies::<F8E5M2, F8E4M3>(device)?,
        ];
        let own = [
            multiplies::<F8E4M3Fnuz, F8E4M3Fnuz>(device)?,
            multiplies::<F8E4M3Fnuz, F8E5M2Fnuz>(device)?,
            multiplies::<F8E5M2Fnuz, F8E4M3Fnuz>(device)?,
        ];
        let expected = match device.properties().target.split(':').next().unwrap() {
            "gfx90a" | "gfx1100" => [false, false],
            "gfx942" => [false, true],
            "gfx950" | "gfx1201" | "sm_90" => [true, false],
            _ => [open[0], own[0]],
        };
        assert_eq!([open, own], expected.map(|has| [has; 3]), "{device}");
    }
    Ok(())
}
