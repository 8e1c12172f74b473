//! The three arrays on the device, and the three numbers that predict them.

use std::iter::Sum;
use std::ops::{Add, Mul};

use hip_rt::{Device, DeviceBuffer, HostFlags, LaunchConfig, PinnedBuffer, Result, Stream};

use crate::options::Kernel;

const BLOCK: usize = 1024;

// The kernels index with `size_t`, so each contract lifts the limit of 2^31 elements.
#[hip_rt::kernels(pub Kernels, built = "babelstream")]
unsafe extern "C" {
    #[instantiate(T = [f32, f64] as Real)]
    #[requires(n == a.len(), n == c.len(), a.len() <= usize::MAX, c.len() <= usize::MAX)]
    safe fn copy<T>(a: &[T], c: &mut [T], n: usize);

    #[instantiate(T = [f32, f64] as Real)]
    #[requires(n == b.len(), n == c.len(), b.len() <= usize::MAX, c.len() <= usize::MAX)]
    safe fn mul<T>(b: &mut [T], c: &[T], n: usize);

    #[instantiate(T = [f32, f64] as Real)]
    #[requires(n == a.len(), n == b.len(), n == c.len())]
    #[requires(a.len() <= usize::MAX, b.len() <= usize::MAX, c.len() <= usize::MAX)]
    safe fn add<T>(a: &[T], b: &[T], c: &mut [T], n: usize);

    #[instantiate(T = [f32, f64] as Real)]
    #[requires(n == a.len(), n == b.len(), n == c.len())]
    #[requires(a.len() <= usize::MAX, b.len() <= usize::MAX, c.len() <= usize::MAX)]
    safe fn triad<T>(a: &mut [T], b: &[T], c: &[T], n: usize);

    #[instantiate(T = [f32, f64] as Real)]
    #[requires(n == a.len(), n == b.len(), n == c.len())]
    #[requires(a.len() <= usize::MAX, b.len() <= usize::MAX, c.len() <= usize::MAX)]
    safe fn nstream<T>(a: &mut [T], b: &[T], c: &[T], n: usize);

    #[instantiate(T = [f32, f64] as Real)]
    #[requires(n == a.len(), n == b.len(), block.x == BLOCK, grid.x <= sums.len())]
    #[requires(a.len() <= usize::MAX, b.len() <= usize::MAX, sums.len() <= usize::MAX)]
    safe fn dot<T>(a: &[T], b: &[T], sums: &mut [T], n: usize);
}

/// What the host needs of an element, beyond its having kernels.
pub trait Float: Real + Add<Output = Self> + Mul<Output = Self> + Sum + Into<f64> {
    const EPSILON: f64;
    fn of(value: f64) -> Self;
}

impl Float for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    const EPSILON: f64 = f64::EPSILON;
    fn of(value: f64) -> Self {
        value
    }
}

pub struct Arrays<T: Float> {
    kernels: Kernels,
    stream: Stream,
    arrays: [DeviceBuffer<T>; 3],
    /// Dot's blocks write straight to the host.
    sums: PinnedBuffer<T>,
    dot: f64,
}

impl<T: Float> Arrays<T> {
    const START: [f64; 3] = [0.1, 0.2, 0.0];
    /// As in the kernels.
    const SCALAR: f64 = 0.4;

    pub fn new(device: &Device, n: usize) -> Result<Self> {
        let stream = device.stream()?;
        let mut arrays = [stream.alloc(n)?, stream.alloc(n)?, stream.alloc(n)?];
        for (array, start) in arrays.iter_mut().zip(Self::START) {
            stream.fill(array, T::of(start))?;
        }
        // Each thread of Dot takes 16 bytes of an array.
        let blocks = n.div_ceil(BLOCK * 16 / size_of::<T>());
        let sums = PinnedBuffer::zeros_with(device, blocks, HostFlags::NonCoherent)?;
        stream.synchronize()?;
        let kernels = Kernels::load(device)?;
        Ok(Self {
            kernels,
            stream,
            arrays,
            sums,
            dot: 0.0,
        })
    }

    /// Runs one kernel to its end.
    pub fn run(&mut self, kernel: Kernel) -> Result<()> {
        let (kernels, stream, [a, b, c]) = (&self.kernels, &self.stream, &mut self.arrays);
        let n = a.len();
        let config = LaunchConfig::cover(n, BLOCK);
        match kernel {
            Kernel::Copy => kernels.copy(stream, config, a, c, n)?,
            Kernel::Mul => kernels.mul(stream, config, b, c, n)?,
            Kernel::Add => kernels.add(stream, config, a, b, c, n)?,
            Kernel::Triad => kernels.triad(stream, config, a, b, c, n)?,
            Kernel::Nstream => kernels.nstream(stream, config, a, b, c, n)?,
            Kernel::Dot => {
                let config = LaunchConfig::new(self.sums.len(), BLOCK);
                kernels.dot(stream, config, a, b, &mut self.sums, n)?;
            }
        }
        stream.synchronize()?;
        if kernel == Kernel::Dot {
            self.dot = self.sums.read()?.iter().copied().sum::<T>().into();
        }
        Ok(())
    }

    /// Replays what has run on three numbers, and describes the first ten results that differ.
    pub fn mistakes(&self, ran: &[Kernel]) -> Result<Vec<String>> {
        let ([mut a, mut b, mut c], scalar) = (Self::START.map(T::of), T::of(Self::SCALAR));
        let mut dot = 0.0;
        for kernel in ran {
            match kernel {
                Kernel::Copy => c = a,
                Kernel::Mul => b = scalar * c,
                Kernel::Add => c = a + b,
                Kernel::Triad => a = b + scalar * c,
                Kernel::Nstream => a = a + (b + scalar * c),
                Kernel::Dot => dot = (a * b).into() * self.arrays[0].len() as f64,
            }
        }

        let agree = |x: f64, y: f64, roundings: usize| {
            x == y || (x - y).abs() <= roundings as f64 * T::EPSILON * x.abs().min(y.abs())
        };
        let mut mistakes = Vec::new();
        // The factors' errors, and one rounding for each block's sum.
        if !agree(self.dot, dot, 300 + self.sums.len()) {
            mistakes.push(format!("Dot is {}, not {dot}", self.dot));
        }
        for (index, (name, expected)) in [("a", a), ("b", b), ("c", c)].into_iter().enumerate() {
            let expected = expected.into();
            let values = self.stream.download(&self.arrays[index])?;
            let values = values.into_iter().map(T::into).enumerate();
            let wrong = values.filter(|&(_, x)| !agree(x, expected, 100));
            let wrong = wrong.map(|(i, x)| format!("{name}[{i}] is {x}, not {expected}"));
            mistakes.extend(wrong.take(10 - mistakes.len()));
        }
        Ok(mistakes)
    }
}
