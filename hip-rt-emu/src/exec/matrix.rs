//! Multiplies a wave's tiles, as the host would multiply any small matrices.

use std::array;

use super::packed::{self, Numbers, Workspace};
use super::{Executor, Wave};
use crate::gpu::Family;
use crate::instruction::{Matrix, Operand, Packed};
use crate::ops::{Element, Float, Overflow};
use crate::simd::widest;

/// Rows of a result that are summed together, so that each value of `b` is loaded once for all.
const ROWS: usize = 4;

/// Terms that share a scale.
const SCALED_TERMS: usize = 32;

impl Executor<'_> {
    /// Every lane takes part, active or not.
    #[inline(never)]
    pub(super) fn matrix(&mut self, matrix: &Matrix, wave: &mut Wave) {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        fn vectorised(matrix: &Matrix, wave: &mut Wave, work: &mut Workspace, family: Family) {
            run::<true>(matrix, wave, work, family);
        }
        let work = self.packed.get_or_insert_with(Workspace::new);
        let family = self.launch.family();
        widest!(vectorised(matrix, wave, work, family), else run::<false>(matrix, wave, work, family));
    }
}

fn is_replicated(factor: &Packed, wave: &Wave) -> bool {
    let Operand::Vector(first) = factor.operand else {
        return true;
    };
    let lanes = wave.lanes.count_ones() as usize;
    let rows = &wave.vgprs[first.into()..][..factor.bit(factor.items) / 32];
    rows.iter().all(|row| row[16..lanes] == row[..lanes - 16])
}

/// `FMA` says that the host has an instruction for it.
#[inline(always)]
fn run<const FMA: bool>(matrix: &Matrix, wave: &mut Wave, work: &mut Workspace, family: Family) {
    let Workspace([a, b, sums]) = work;
    let (element, addend) = (matrix.factors[0].element, &matrix.addend);
    let lanes = wave.lanes.count_ones() as usize;
    let alike = matrix.replicated && matrix.factors.iter().all(|it| is_replicated(it, wave));
    let factor_lanes = if alike { 16 } else { lanes };
    let (a, b) = (
        &mut a[..matrix.factors[0].items],
        &mut b[..matrix.factors[1].items],
    );
    let sums = &mut sums[..addend.items];
    for (source, lanes, numbers) in [
        (&matrix.factors[0], factor_lanes, &mut *a),
        (&matrix.factors[1], factor_lanes, &mut *b),
        (addend, lanes, &mut *sums),
    ] {
        packed::unpack(source, wave, lanes, numbers);
    }

    match (matrix.replicated, lanes) {
        (true, 32) => share_out::<2>(a, b, alike),
        (true, _) => share_out::<4>(a, b, alike),
        (false, _) => {}
    }

    // gfx90a has no denormals in products of 16-bit floats, and those of `f32` follow the mode.
    let least_single = f64::from(f32::MIN_POSITIVE);
    let (least_factor, flushes_sums) = match element {
        Element::Small(format) if family == Family::Cdna2 => (Some(format.least_normal()), true),
        Element::F32 if wave.denormal_mode(32) & 1 == 0 => (Some(least_single), false),
        _ => (None, false),
    };
    if let Some(least) = least_factor {
        packed::flush(a, least);
        packed::flush(b, least);
    }
    if let Some(groups) = matrix.b_groups {
        for numbers in &mut *b {
            let old = *numbers;
            *numbers = array::from_fn(|lane| old[groups[lane / 16] * 16 + lane % 16]);
        }
    }
    if matrix.scales.is_some() {
        apply_scales(matrix, wave, [a, b]);
    }

    let operands = (a.as_flattened(), b.as_flattened(), sums.as_flattened_mut());
    // Products of narrower types are exact, so fusing them changes nothing.
    let fused = |a: f64, b: f64, sum: f64| match FMA || element == Element::F64 {
        true => a.mul_add(b, sum),
        false => a * b + sum,
    };
    match (element, matrix.side) {
        (Element::F32, 4) => multiply::<4, f32>(matrix, operands, f32::mul_add),
        (Element::F32, _) => multiply::<16, f32>(matrix, operands, f32::mul_add),
        (_, 4) => multiply::<4, f64>(matrix, operands, fused),
        _ => multiply::<8, f64>(matrix, operands, fused),
    }

    if flushes_sums {
        packed::flush(sums, least_single);
    }
    let overflow = match matrix.clamp {
        true => Overflow::Saturate,
        false => packed::overflow(addend.element, wave, family),
    };
    let (active, rows) = (wave.lanes, packed::registers(wave, matrix.destination));
    for (item, sums) in sums.iter().enumerate() {
        let rounding = (addend.element, overflow);
        packed::pack_item(sums, rounding, active, rows, addend.bit(item));
    }
}

/// The `GROUPS` of 16 lanes take turns at the rows. This gathers the rows of `a` group by group,
/// each from its own group's copy. Of factors that are `alike`, only the first copy was read.
#[inline(always)]
fn share_out<const GROUPS: usize>(a: &mut [Numbers], b: &mut [Numbers], alike: bool) {
    for (a, b) in a.iter_mut().zip(b) {
        if alike {
            for group in 1..GROUPS {
                a.copy_within(..16, group * 16);
                b.copy_within(..16, group * 16);
            }
        }
        let rows: [f64; 16] = array::from_fn(|index| {
            let (group, item) = (index / (16 / GROUPS), index % (16 / GROUPS));
            a[group * 16 + item * GROUPS + group]
        });
        a[..16].copy_from_slice(&rows);
    }
}

#[inline(never)]
fn apply_scales(matrix: &Matrix, wave: &Wave, factors: [&mut [Numbers]; 2]) {
    let scales = matrix.scales.into_iter().flatten();
    for (index, ((register, bit), numbers)) in scales.zip(factors).enumerate() {
        let scales = wave
            .row(register)
            .map(|it| packed::scale((it >> bit) as u8));
        let runs = matrix.terms.chunks(SCALED_TERMS);
        for (terms, scales) in runs.zip(scales.chunks(matrix.side)) {
            for term in terms {
                let numbers = &mut numbers.as_flattened_mut()[term[index]..];
                (numbers.iter_mut().zip(scales)).for_each(|(number, scale)| *number *= scale);
            }
        }
    }
}

/// Adds the products to `sums`, `WIDTH` columns at a time and in the precision of `T`.
#[inline(always)]
fn multiply<const WIDTH: usize, T: Float>(
    matrix: &Matrix,
    (a, b, sums): (&[f64], &[f64], &mut [f64]),
    fused: impl Fn(T, T, T) -> T,
) {
    #[inline(always)]
    fn load<const N: usize, T: Float>(from: &[f64], at: usize) -> [T; N] {
        let from = &from[at..][..N];
        array::from_fn(|index| T::new(from[index]))
    }
    for block in &matrix.blocks {
        for (band, rows) in block.rows.as_chunks::<ROWS>().0.iter().enumerate() {
            let a = &a[block.offsets[0] + band * ROWS..];
            for column in (0..matrix.side).step_by(WIDTH) {
                let b = &b[block.offsets[1] + column..];
                let mut tile = [[T::new(0.0); WIDTH]; ROWS];
                for (tile, row) in tile.iter_mut().zip(rows) {
                    *tile = load(sums, row + column);
                }
                for &[in_a, in_b] in &matrix.terms {
                    let (a, b) = (load::<ROWS, T>(a, in_a), load::<WIDTH, T>(b, in_b));
                    for row in 0..ROWS {
                        for column in 0..WIDTH {
                            tile[row][column] = fused(a[row], b[column], tile[row][column]);
                        }
                    }
                }
                for (tile, row) in tile.iter().zip(rows) {
                    let sums = &mut sums[row + column..][..WIDTH];
                    (sums.iter_mut().zip(tile)).for_each(|(sum, value)| *sum = value.get());
                }
            }
        }
    }
}
