//! What a slice may be taken for.

use std::collections::HashSet;

use fastrand::Rng;
use hip_rt::Result;
use hip_rt_libs::blas::{Blas, Matrix, MatrixMut, Vector, VectorMut};

use crate::support::{Place, Rig, assert_refused, placed};

#[test]
fn any_steps_are_refused_exactly_if_they_leave_the_slice_or_an_output_overlaps() -> Result<()> {
    let rig = Rig::new()?;
    let mut memory = rig.stream.alloc::<f32>(200)?;
    let (mut rng, mut verdicts) = (Rng::with_seed(0), HashSet::new());
    for _ in 0..20_000 {
        let place = Place {
            shape: [rng.usize(..6), rng.usize(..6)],
            steps: [rng.usize(..14), rng.usize(..14)],
            count: rng.usize(1..5),
            batch_step: rng.usize(..14),
        };
        let len = (place.len() + rng.usize(..3)).saturating_sub(1);
        let mut seen = HashSet::new();
        let is_distinct = place
            .elements()
            .all(|[b, i, j]| seen.insert(place.at(b, i, j)));
        let fits = place.len() <= len;

        let mut slice = memory.slice_mut(..len);
        assert_eq!(
            placed!(Matrix, &slice, place).is_ok(),
            fits,
            "{place:?} in {len}"
        );
        let is_output = placed!(MatrixMut, &mut slice, place).is_ok();
        assert_eq!(is_output, fits && is_distinct, "{place:?} in {len}");
        verdicts.insert((fits, is_distinct));
    }
    assert_eq!(verdicts.len(), 4);
    Ok(())
}

#[test]
fn a_refusal_gives_the_numbers() -> Result<()> {
    let rig = Rig::new()?;
    let mut x = rig.stream.zeros::<f32>(12)?;
    assert_refused(Matrix::new(&x, [3, 5]), &["[3, 5]", "needs 15", "has 12"]);
    assert_refused(MatrixMut::new(&mut x, [13, 1]), &["needs 13"]);
    assert_refused(
        MatrixMut::strided(&mut x, [3, 4], [2, 1]),
        &["[2, 1]", "overlap"],
    );
    assert_refused(MatrixMut::new(&mut x, [2, 2])?.batched(2, 0), &["overlap"]);
    assert_refused(
        Matrix::new(&x, [2, 2])?.batched(2, 4)?.batched(1, 0),
        &["already"],
    );
    assert_refused(Vector::strided(&x, 4, 4), &["need 13", "has 12"]);
    assert_refused(VectorMut::strided(&mut x, 2, 0), &["step of 0"]);
    Ok(())
}

#[test]
fn sizes_that_overflow_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    let (x, most) = (rig.stream.zeros::<f32>(4)?, usize::MAX);
    assert_refused(
        Matrix::new(&x, [1 << 32, 1 << 32]),
        &["18446744073709551616"],
    );
    assert_refused(Matrix::strided(&x, [most; 2], [most; 2]), &["has 4"]);
    assert_refused(Matrix::new(&x, [2, 2])?.batched(most, most), &["has 4"]);
    assert_refused(Vector::strided(&x, most, most), &["has 4"]);
    Matrix::strided(&x, [0, most], [most; 2])?.batched(most, most)?;
    Ok(())
}

#[test]
fn what_blas_cannot_express_is_refused_and_nothing_is_written() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream) = (Blas::new(&rig.device)?, &rig.stream);
    let (x, mut y) = (stream.upload(&[1.0f32; 16])?, stream.upload(&[7.0f32; 4])?);
    let square = Matrix::new(&x, [2, 2])?;
    let mut multiply = |a, b| blas.gemm(stream, 1.0, a, b, 0.0, MatrixMut::new(&mut y, [2, 2])?);

    for steps in [[8, 2], [1, 1], [0, 1]] {
        let scattered = Matrix::strided(&x, [2, 2], steps)?;
        assert_refused(multiply(square, scattered), &["`b`", &format!("{steps:?}")]);
    }
    let wide = Matrix::new(&x, [2, 3])?;
    assert_refused(multiply(wide, square), &["`a` is [2, 3]", "`b` is [2, 2]"]);
    assert_refused(multiply(square, wide), &["`c` is [2, 2]"]);
    assert_refused(
        multiply(square.batched(3, 4)?, square),
        &["3 × [2, 2]", "one size"],
    );
    assert_eq!(stream.download(&y)?, [7.0; 4]);
    Ok(())
}

#[test]
fn a_step_beyond_32_bits_is_refused() -> Result<()> {
    let rig = Rig::new()?;
    let (blas, stream, step) = (Blas::new(&rig.device)?, &rig.stream, 1 << 31);
    let (huge, small) = (stream.alloc::<i8>(step + 8)?, stream.zeros::<i8>(8)?);
    let mut c = stream.zeros::<i32>(4)?;

    let (a, b) = (
        Matrix::strided(&huge, [2, 4], [step, 1])?,
        Matrix::new(&small, [4, 2])?,
    );
    let product = blas.gemm(stream, 1, a, b, 0, MatrixMut::new(&mut c, [2, 2])?);
    assert_refused(product, &["2147483648", "2147483647"]);
    drop(huge);
    rig.device.trim()
}
