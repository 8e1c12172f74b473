//! What the suite's tests share.

use std::fmt::Debug;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use hip_rt::{
    Backend, Device, DeviceBuffer, DeviceView, DeviceViewMut, F8E4M3, F8E4M3Fnuz, F8E5M2,
    F8E5M2Fnuz, Result, Stream, bf16, f16,
};
use hip_rt_libs::{Complex, Element};

pub type Wide = Complex<f64>;

/// Device 0 with a stream, and no other test running: a library's frees wait for every stream.
pub struct Rig {
    pub device: Device,
    pub stream: Stream,
    _alone: MutexGuard<'static, ()>,
}

impl Rig {
    pub fn new() -> Result<Self> {
        static RUNNING: Mutex<()> = Mutex::new(());
        let _alone = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let device = Device::new(0)?;
        Ok(Self {
            stream: device.stream()?,
            device,
            _alone,
        })
    }

    pub fn is(&self, backend: Backend) -> bool {
        self.device.backend() == backend
    }

    /// A seed for each case of a property test. AMD's kernels are slow over the stand-in.
    pub fn cases(&self, count: u64) -> impl Iterator<Item = (u64, Rng)> + use<> {
        let is_slow = hip_rt_testkit::Stack::current().is_some();
        (0..if is_slow { count.div_ceil(4) } else { count })
            .map(|seed| (seed, Rng::with_seed(seed)))
    }
}

/// A number that the tests convert to and from `f64`s.
pub trait Value: Element + Debug {
    fn of(value: Wide) -> Self;
    fn wide(self) -> Wide;

    fn real(value: impl Into<f64>) -> Self {
        Self::of(value.into().into())
    }

    /// Integers from -3 to 3.
    fn draw(rng: &mut Rng) -> Self {
        Self::of(Wide::new(rng.i8(-3..=3).into(), rng.i8(-3..=3).into()))
    }
}

macro_rules! values {
    ($($type:ty: $of:expr, $wide:expr;)*) => {$(
        impl Value for $type {
            fn of(value: Wide) -> Self {
                let of: fn(Wide) -> Self = $of;
                of(value)
            }

            fn wide(self) -> Wide {
                let wide: fn(Self) -> Wide = $wide;
                wide(self)
            }
        }
    )*};
}

values! {
    i8: |x| x.re as i8, |x| f64::from(x).into();
    u8: |x| x.re.abs() as u8, |x| f64::from(x).into();
    i32: |x| x.re as i32, |x| f64::from(x).into();
    u32: |x| x.re.abs() as u32, |x| f64::from(x).into();
    i64: |x| x.re as i64, |x| (x as f64).into();
    u64: |x| x.re.abs() as u64, |x| (x as f64).into();
    f16: |x| f16::from_f64(x.re), |x| x.to_f64().into();
    bf16: |x| bf16::from_f64(x.re), |x| x.to_f64().into();
    f32: |x| x.re as f32, |x| f64::from(x).into();
    f64: |x| x.re, |x| x.into();
    Complex<f32>: |x| Complex::new(x.re as f32, x.im as f32), |x| Wide::new(x.re.into(), x.im.into());
    Complex<f64>: |x| x, |x| x;
    F8E4M3: |x| F8E4M3::from_f64(x.re), |x| x.to_f64().into();
    F8E5M2: |x| F8E5M2::from_f64(x.re), |x| x.to_f64().into();
    F8E4M3Fnuz: |x| F8E4M3Fnuz::from_f32(x.re as f32), |x| f64::from(x.to_f32()).into();
    F8E5M2Fnuz: |x| F8E5M2Fnuz::from_f32(x.re as f32), |x| f64::from(x.to_f32()).into();
}

/// Random elements between two guards, with the host's idea of what they should be.
pub struct Guarded<T> {
    buffer: DeviceBuffer<T>,
    start: usize,
    guards: [Vec<T>; 2],
    pub expected: Vec<T>,
}

impl<T: Value> Guarded<T> {
    /// They start at any alignment that their type allows.
    pub fn new(stream: &Stream, rng: &mut Rng, len: usize) -> Result<Self> {
        let values = (0..len).map(|_| T::draw(rng)).collect();
        Self::holding(stream, rng.usize(..4), values)
    }

    /// They start `offset` elements after an aligned address.
    pub fn holding(stream: &Stream, offset: usize, values: Vec<T>) -> Result<Self> {
        let guards = [256 + offset, 256].map(|len| vec![T::real(48); len]);
        Ok(Self {
            buffer: stream.upload(&[&guards[0][..], &values, &guards[1]].concat())?,
            start: guards[0].len(),
            guards,
            expected: values,
        })
    }

    pub fn view(&self) -> DeviceView<'_, T> {
        (self.buffer).slice(self.start..self.start + self.expected.len())
    }

    pub fn view_mut(&mut self) -> DeviceViewMut<'_, T> {
        (self.buffer).slice_mut(self.start..self.start + self.expected.len())
    }

    /// What the device has, whose guards must be whole.
    #[track_caller]
    pub fn actual(&self, stream: &Stream, case: impl Debug) -> Vec<T> {
        let all = stream.download(&self.buffer).unwrap();
        let (before, rest) = all.split_at(self.start);
        let (values, after) = rest.split_at(self.expected.len());
        for (guard, expected) in [before, after].into_iter().zip(&self.guards) {
            let is_whole = bytemuck::cast_slice::<T, u8>(guard) == bytemuck::cast_slice(expected);
            assert!(is_whole, "a guard was overwritten in {case:?}");
        }
        values.to_vec()
    }

    #[track_caller]
    pub fn assert_close(&self, stream: &Stream, tolerance: f64, case: impl Debug) {
        assert_close(
            &self.actual(stream, &case),
            &self.expected,
            tolerance,
            &case,
        );
    }
}

#[track_caller]
pub fn assert_close<T: Value>(actual: &[T], expected: &[T], tolerance: f64, case: impl Debug) {
    assert_eq!(actual.len(), expected.len(), "{case:?}");
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let is_close = (actual.wide() - expected.wide()).norm() <= tolerance;
        assert!(
            is_close,
            "element {index} is {actual:?}, not {expected:?}, in {case:?}"
        );
    }
}

/// Where a test puts a matrix, or a batch of them.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub shape: [usize; 2],
    pub steps: [usize; 2],
    pub count: usize,
    pub batch_step: usize,
}

impl Place {
    /// Row-major or column-major, with or without gaps, and with a batch's matrices apart or
    /// interleaved. Steps are multiples of `unit`.
    pub fn draw(rng: &mut Rng, shape: [usize; 2], count: usize, unit: usize) -> Self {
        let (inner, is_interleaved) = (rng.usize(..2), rng.u8(..4) == 0);
        let mut padded =
            |len: usize| (len + rng.usize(..2) * rng.usize(..5)).next_multiple_of(unit);
        let line = padded(shape[inner]);
        let (step, batch_step) = match is_interleaved {
            true => (padded(line * count.max(1)), line),
            false => (line, padded(line * shape[1 - inner])),
        };
        Self {
            shape,
            steps: if inner == 0 { [1, step] } else { [step, 1] },
            count,
            batch_step,
        }
    }

    pub fn at(&self, index: usize, row: usize, column: usize) -> usize {
        index * self.batch_step + row * self.steps[0] + column * self.steps[1]
    }

    pub fn elements(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        let Self {
            shape: [rows, columns],
            count,
            ..
        } = *self;
        (0..count * rows * columns)
            .map(move |i| [i / (rows * columns), i / columns % rows, i % columns])
    }

    /// The shortest slice that holds it, and holds its first matrix if the batch is empty.
    pub fn len(&self) -> usize {
        let first = Self {
            count: self.count.max(1),
            ..*self
        };
        (first.elements().map(|[b, i, j]| self.at(b, i, j) + 1))
            .max()
            .unwrap_or(0)
    }
}

/// A matrix, or a `MatrixMut`, at a [`Place`].
macro_rules! placed {
    ($kind:ident, $slice:expr, $place:expr) => {
        hip_rt_libs::blas::$kind::strided($slice, $place.shape, $place.steps)
            .and_then(|matrix| matrix.batched($place.count, $place.batch_step))
    };
}
pub(crate) use placed;

/// Mostly small, now and then 0, and sometimes larger than a kernel's tile.
pub fn side(rng: &mut Rng) -> usize {
    match rng.u8(..12) {
        0 => 0,
        1 | 2 => 1,
        3 => rng.usize(30..70),
        _ => rng.usize(2..20),
    }
}

/// Makes a stream late, so that work which fails to wait for it runs first.
pub fn delay(stream: &Stream) -> Result<()> {
    stream.add_callback(|| thread::sleep(Duration::from_millis(30)))
}

/// Checks that a call failed, with a message that has all of `words`.
#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, words: &[&str]) {
    let message = result.expect_err("the call should fail").to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is not in: {message}");
    }
}
