//! BLAS on the emulator. Each operand is gathered into the type of the sums, so only its own
//! elements are touched.

use bytemuck::Pod;
use hip_rt::library::Memory;
use hip_rt::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Result, bf16, f16};
use matrixmultiply::CGemmOption::Standard;
use num_complex::{Complex, ComplexFloat};

use super::Activation;
use super::routine::{Gemm, Number, Operand, Reduction, Routine, Strided};
use crate::Element;
use crate::element::Type;

pub(super) fn run(routine: &Routine, memory: &Memory<'_>) -> Result<()> {
    let scalar = match routine {
        Routine::Gemm(gemm) => gemm.scalar(),
        Routine::Gemv { a, .. } | Routine::Trsm { a, .. } => a.element,
        &(Routine::Axpy(element, ..) | Routine::Scal(element, ..)) => element,
        &Routine::Reduce(element, ..) => element,
    };
    match (scalar, routine) {
        (Type::I32, Routine::Gemm(gemm)) => multiply_integers(gemm, memory),
        (Type::F32, _) => run_in::<f32>(routine, memory),
        (Type::F64, _) => run_in::<f64>(routine, memory),
        (Type::C32, _) => run_in::<Complex<f32>>(routine, memory),
        _ => run_in::<Complex<f64>>(routine, memory),
    }
}

fn run_in<S: Sum>(routine: &Routine, memory: &Memory<'_>) -> Result<()> {
    let row = |vector: Strided| vector.as_row(S::TYPE);
    let load = |vector| load::<S>(memory, &row(vector));
    match *routine {
        Routine::Gemm(ref gemm) => multiply::<S>(gemm, memory),
        #[rustfmt::skip]
        Routine::Gemv { alpha, a, x, beta, y } => {
            let (a, b, c) = (row(x), a.transposed(), row(y));
            multiply::<S>(&Gemm { alpha, a, b, beta, c, count: 1, bias: None, activation: None }, memory)
        }
        #[rustfmt::skip]
        Routine::Trsm { is_left, triangle, alpha, a, b } => {
            // On the right, this solves the transposed system.
            let (meant, solved) = if is_left { (a, b) } else { (a.transposed(), b.transposed()) };
            let triangle = if meant.is_transposed { triangle.transposed() } else { triangle };
            let mut x = self::load::<S>(memory, &b)?;
            solve(alpha.get(), (&self::load(memory, &a)?, &meant), triangle, (&mut x, &solved));
            store(memory, &b, &x)
        }
        Routine::Axpy(_, alpha, x, y) => {
            let sums = (load(x)?.into_iter().zip(load(y)?)).map(|(x, y)| alpha.get::<S>() * x + y);
            store(memory, &row(y), &sums.collect::<Vec<_>>())
        }
        Routine::Scal(_, alpha, x) => {
            let scaled = load(x)?.into_iter().map(|x| alpha.get::<S>() * x);
            store(memory, &row(x), &scaled.collect::<Vec<_>>())
        }
        Routine::Reduce(_, kind, x, result) => {
            let x = load(x)?.into_iter().map(S::widen);
            let real = |value: f64| memory.write(result, &[S::narrow(value.into()).re()]);
            let dot = |x: &mut dyn Iterator<Item = Complex<f64>>, y| {
                let sum = x.zip(load(y)?).map(|(x, y)| x * y.widen()).sum();
                memory.write(result, &[S::narrow(sum)])
            };
            match kind {
                Reduction::Dot(y) => dot(&mut { x }, y),
                Reduction::ConjugateDot(y) => dot(&mut x.map(|x| x.conj()), y),
                Reduction::Norm => real(x.fold(0.0, |norm, x| x.norm().hypot(norm))),
                Reduction::AbsoluteSum => real(x.fold(0.0, |sum, x| sum + x.l1_norm())),
                Reduction::Largest => {
                    let magnitudes = x.map(|x| x.l1_norm()).zip(1u32..);
                    let largest = magnitudes.reduce(|best, x| if x.0 > best.0 { x } else { best });
                    memory.write(result, &[largest.map_or(0, |(_, position)| position)])
                }
            }
        }
    }
}

fn multiply<S: Sum>(gemm: &Gemm, memory: &Memory<'_>) -> Result<()> {
    let (alpha, beta) = (gemm.alpha.get::<S>(), gemm.beta.get::<S>());
    let bias = gemm.bias.map(|address| {
        let (len, step) = (gemm.c.rows, 1);
        load::<S>(
            memory,
            &Strided { address, len, step }.as_row(gemm.c.element),
        )
    });
    let bias = bias.transpose()?.unwrap_or_default();
    for index in 0..gemm.count {
        let c = gemm.c.in_batch(index);
        let mut sums = product::<S>(gemm, index, alpha.is_zero(), memory)?;
        sums.iter_mut().for_each(|sum| *sum = alpha * *sum);
        if !beta.is_zero() {
            let old = load::<S>(memory, &c)?;
            (sums.iter_mut().zip(old)).for_each(|(sum, old)| *sum = *sum + beta * old);
        }
        (sums.iter_mut().zip(bias.iter().cycle())).for_each(|(sum, &bias)| *sum = *sum + bias);
        if let Some(activation) = gemm.activation {
            let apply = |sum: S| S::narrow(activate(activation, sum.widen().re).into());
            sums.iter_mut().for_each(|sum| *sum = apply(*sum));
        }
        store(memory, &c, &sums)?;
    }
    Ok(())
}

/// Sums of up to 2³¹ products of bytes are exact in `f64`.
fn multiply_integers(gemm: &Gemm, memory: &Memory<'_>) -> Result<()> {
    let [alpha, beta] = [&gemm.alpha, &gemm.beta].map(Number::get::<i32>);
    for index in 0..gemm.count {
        let c = gemm.c.in_batch(index);
        let sums = product::<f64>(gemm, index, alpha == 0, memory)?;
        let mut sums: Vec<_> = (sums
            .iter()
            .map(|&sum| alpha.wrapping_mul(sum as i64 as i32)))
        .collect();
        if beta != 0 {
            for (sum, old) in sums.iter_mut().zip(gather::<i32>(memory, &c)?) {
                *sum = sum.wrapping_add(beta.wrapping_mul(old));
            }
        }
        scatter(memory, &c, &sums)?;
    }
    Ok(())
}

/// One matrix of the batch `a b`, packed. Where it `is_unused`, BLAS reads neither factor.
#[allow(unsafe_code)]
fn product<S: Sum>(
    gemm: &Gemm,
    index: i32,
    is_unused: bool,
    memory: &Memory<'_>,
) -> Result<Vec<S>> {
    let [m, n, k] = gemm.sizes().map(|size| size as usize);
    let mut c = vec![S::zero(); m * n];
    if is_unused || k == 0 {
        return Ok(c);
    }
    let a = load::<S>(memory, &gemm.a.in_batch(index))?;
    let b = load::<S>(memory, &gemm.b.in_batch(index))?;
    assert_eq!([a.len(), b.len()], [m * k, k * n]);
    let [a_steps, b_steps] = [gemm.a, gemm.b].map(|x| x.packed_steps().map(|step| step as isize));
    // SAFETY: each vector is a packed matrix of these sizes, with these steps.
    unsafe { S::multiply([m, k, n], (&a, a_steps), (&b, b_steps), &mut c) };
    Ok(c)
}

fn activate(activation: Activation, x: f64) -> f64 {
    use std::f64::consts::FRAC_2_PI;
    match activation {
        Activation::Relu => x.max(0.0),
        Activation::Gelu => {
            x / 2.0 * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
    }
}

/// Substitution, with both matrices packed.
fn solve<S: Sum>(
    alpha: S,
    (a, a_form): (&[S], &Operand),
    triangle: super::Triangle,
    (x, x_form): (&mut [S], &Operand),
) {
    if alpha.is_zero() {
        return x.fill(S::zero());
    }
    let [m, n] = x_form.shape().map(|size| size as usize);
    let ([down, across], [x_down, x_across]) = (a_form.packed_steps(), x_form.packed_steps());
    let nth = |turn| {
        if triangle.is_lower() {
            turn
        } else {
            m - 1 - turn
        }
    };
    for start in (0..n).map(|column| column * x_across) {
        for turn in 0..m {
            let row = nth(turn);
            let known = (0..turn)
                .map(nth)
                .map(|j| a[row * down + j * across] * x[start + j * x_down]);
            let rest = known.fold(alpha * x[start + row * x_down], |rest, term| rest - term);
            x[start + row * x_down] = match triangle.is_unit() {
                true => rest,
                false => rest / a[row * (down + across)],
            };
        }
    }
}

impl Operand {
    fn in_batch(&self, index: i32) -> Self {
        let address =
            self.address + index as u64 * self.batch_step as u64 * self.element.size() as u64;
        Self { address, ..*self }
    }

    /// Those of the matrix that is meant, once the stored one is packed.
    fn packed_steps(&self) -> [usize; 2] {
        match self.is_transposed {
            true => [self.rows as usize, 1],
            false => [1, self.rows as usize],
        }
    }

    /// The length of each contiguous run, and their addresses.
    fn runs(&self) -> (usize, impl Iterator<Item = u64>) {
        let (rows, columns) = (self.rows as usize, self.columns as usize);
        let len = if self.ld == self.rows {
            rows * columns
        } else {
            rows
        };
        let bytes = self.ld as u64 * self.element.size() as u64;
        (len.max(1), (0..).map(move |run| self.address + run * bytes))
    }
}

impl Strided {
    fn as_row(&self, element: Type) -> Operand {
        Operand {
            address: self.address,
            element,
            rows: 1,
            columns: self.len,
            ld: self.step,
            batch_step: 0,
            is_transposed: false,
        }
    }
}

fn gather<T: Pod>(memory: &Memory<'_>, matrix: &Operand) -> Result<Vec<T>> {
    let mut values = vec![T::zeroed(); matrix.rows as usize * matrix.columns as usize];
    let (len, addresses) = matrix.runs();
    (values.chunks_mut(len).zip(addresses)).try_for_each(|(run, at)| memory.read(at, run))?;
    Ok(values)
}

fn scatter<T: Pod>(memory: &Memory<'_>, matrix: &Operand, values: &[T]) -> Result<()> {
    let (len, addresses) = matrix.runs();
    (values.chunks(len).zip(addresses)).try_for_each(|(run, at)| memory.write(at, run))
}

fn load<S: Sum>(memory: &Memory<'_>, matrix: &Operand) -> Result<Vec<S>> {
    fn widened<T: Pod, S: Sum>(values: Vec<T>, widen: impl Fn(T) -> f32) -> Vec<S> {
        let convert = |value| S::narrow(Complex::new(widen(value).into(), 0.0));
        values.into_iter().map(convert).collect()
    }
    Ok(match matrix.element {
        Type::I8 => widened::<i8, S>(gather(memory, matrix)?, Into::into),
        Type::F16 => widened(gather(memory, matrix)?, f16::to_f32),
        Type::Bf16 => widened(gather(memory, matrix)?, bf16::to_f32),
        Type::E4M3 => widened(gather(memory, matrix)?, |x: F8E4M3| x.to_f32()),
        Type::E5M2 => widened(gather(memory, matrix)?, |x: F8E5M2| x.to_f32()),
        Type::E4M3Fnuz => widened(gather(memory, matrix)?, F8E4M3Fnuz::to_f32),
        Type::E5M2Fnuz => widened(gather(memory, matrix)?, F8E5M2Fnuz::to_f32),
        _ => gather(memory, matrix)?,
    })
}

fn store<S: Sum>(memory: &Memory<'_>, matrix: &Operand, values: &[S]) -> Result<()> {
    let reals = values.iter().map(|value| value.widen().re as f32);
    match matrix.element {
        Type::F16 => scatter(
            memory,
            matrix,
            &reals.map(f16::from_f32).collect::<Vec<_>>(),
        ),
        Type::Bf16 => scatter(
            memory,
            matrix,
            &reals.map(bf16::from_f32).collect::<Vec<_>>(),
        ),
        _ => scatter(memory, matrix, values),
    }
}

type Factor<'a, S> = (&'a [S], [isize; 2]);

/// A type in which sums are made.
#[allow(unsafe_code)]
trait Sum: Element + ComplexFloat<Real: Pod> {
    fn narrow(value: Complex<f64>) -> Self;
    fn widen(self) -> Complex<f64>;

    /// # Safety
    /// `a` must hold `[m, k]` and `b` `[k, n]`, with their steps, and `c` `[m, n]`.
    unsafe fn multiply(m_k_n: [usize; 3], a: Factor<'_, Self>, b: Factor<'_, Self>, c: &mut [Self]);
}

macro_rules! sums {
    ($($type:ty: $gemm:ident($($option:expr),*; $one:expr, $zero:expr), $narrow:expr;)*) => {$(
        #[allow(unsafe_code)]
        impl Sum for $type {
            fn narrow(value: Complex<f64>) -> Self {
                $narrow(value.re as _, value.im as _)
            }

            fn widen(self) -> Complex<f64> {
                Complex::new(self.re().into(), self.im().into())
            }

            unsafe fn multiply(
                [m, k, n]: [usize; 3],
                (a, a_steps): Factor<'_, Self>,
                (b, b_steps): Factor<'_, Self>,
                c: &mut [Self],
            ) {
                // SAFETY: passed on to the caller. A `Complex` is laid out as its two parts.
                unsafe {
                    matrixmultiply::$gemm(
                        $($option,)* m, k, n, $one, a.as_ptr().cast(), a_steps[0], a_steps[1],
                        b.as_ptr().cast(), b_steps[0], b_steps[1],
                        $zero, c.as_mut_ptr().cast(), 1, m as isize,
                    );
                }
            }
        }
    )*};
}

sums! {
    f32: sgemm(; 1.0, 0.0), |re, _: f32| re;
    f64: dgemm(; 1.0, 0.0), |re, _: f64| re;
    Complex<f32>: cgemm(Standard, Standard; [1.0, 0.0], [0.0; 2]), Complex::new;
    Complex<f64>: zgemm(Standard, Standard; [1.0, 0.0], [0.0; 2]), Complex::new;
}
