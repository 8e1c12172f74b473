//! Transforms on the emulator, by RustFFT.

use bytemuck::{Pod, Zeroable};
use hip_rt::Result;
use hip_rt::library::Memory;
use num_complex::Complex;
use rustfft::{FftDirection, FftNum, FftPlanner};

use super::plan::{Direction, Transform};
use crate::element::Type;

pub(super) fn run(transform: &Transform, memory: &Memory<'_>) -> Result<()> {
    match transform.shape.precision {
        Type::F32 => Host::<f32>::new(transform, memory).run(),
        _ => Host::<f64>::new(transform, memory).run(),
    }
}

struct Host<'a, R: FftNum> {
    transform: &'a Transform,
    memory: &'a Memory<'a>,
    planner: FftPlanner<R>,
}

impl<'a, R: FftNum + Pod> Host<'a, R> {
    fn new(transform: &'a Transform, memory: &'a Memory<'a>) -> Self {
        Self {
            transform,
            memory,
            planner: FftPlanner::new(),
        }
    }

    fn run(mut self) -> Result<()> {
        let (
            memory,
            Transform {
                shape,
                input,
                output,
                ..
            },
        ) = (self.memory, *self.transform);
        let (width, half) = (shape.sides[2], shape.spectrum_width());
        let mut spectrum = vec![Complex::<R>::zeroed(); shape.spectrum_len()];
        let mut row = vec![R::zero(); width];
        let pitch = if self.transform.is_in_place() {
            2 * half
        } else {
            width
        };
        let rows = (0..).map(|index: usize| (index * pitch * size_of::<R>()) as u64);

        if shape.is_real && self.transform.direction == Direction::Forward {
            for (kept, offset) in spectrum.chunks_mut(half).zip(rows) {
                memory.read(input + offset, &mut row)?;
                let mut whole: Vec<Complex<R>> = row.iter().map(Complex::from).collect();
                self.along(&mut whole, width, 1);
                kept.copy_from_slice(&whole[..half]);
            }
            self.across_rows(&mut spectrum);
            return memory.write(output, &spectrum);
        }
        memory.read(input, &mut spectrum)?;
        self.across_rows(&mut spectrum);
        if !shape.is_real {
            self.along(&mut spectrum, width, 1);
            return memory.write(output, &spectrum);
        }
        // The libraries spoil this input, so a program that reads it again must not pass here.
        memory.write(input, &spectrum.iter().map(|x| -x).collect::<Vec<_>>())?;
        for (kept, offset) in spectrum.chunks(half).zip(rows) {
            let mirrored = (half..width).map(|index| kept[width - index].conj());
            let mut whole: Vec<_> = kept.iter().copied().chain(mirrored).collect();
            self.along(&mut whole, width, 1);
            (row.iter_mut().zip(whole)).for_each(|(real, complex)| *real = complex.re);
            memory.write(output + offset, &row)?;
        }
        Ok(())
    }

    /// Transforms every axis but the last.
    fn across_rows(&mut self, data: &mut [Complex<R>]) {
        let shape = self.transform.shape;
        let ([depth, height, _], width) = (shape.sides, shape.spectrum_width());
        self.along(data, height, width);
        self.along(data, depth, height * width);
    }

    /// Transforms every line of `len` points that are `step` apart.
    fn along(&mut self, data: &mut [Complex<R>], len: usize, step: usize) {
        let direction = match self.transform.direction {
            Direction::Forward => FftDirection::Forward,
            Direction::Inverse => FftDirection::Inverse,
        };
        if len == 1 {
            return;
        }
        let fft = self.planner.plan_fft(len, direction);
        if step == 1 {
            return fft.process(data);
        }
        for block in data.chunks_mut(len * step) {
            let place = |index: usize| index % len * step + index / len;
            let mut lines: Vec<_> = (0..block.len()).map(|index| block[place(index)]).collect();
            fft.process(&mut lines);
            (lines.into_iter().enumerate()).for_each(|(index, value)| block[place(index)] = value);
        }
    }
}
