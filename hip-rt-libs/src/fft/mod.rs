//! Discrete Fourier transforms in one to three dimensions.
//!
//! ```
//! use hip_rt_libs::Complex;
//! use hip_rt_libs::fft::RealFft;
//!
//! let device = hip_rt::Device::new(0)?;
//! let stream = device.stream()?;
//! let fft = RealFft::<f32>::new(&device, [4], 1)?;
//! let mut signal = stream.upload(&[1.0, 0.0, -1.0, 0.0])?;
//! let mut spectrum = stream.alloc(fft.spectrum_len())?;
//!
//! fft.forward(&stream, &signal, &mut spectrum)?;
//! assert_eq!(stream.download(&spectrum)?[1], Complex::new(2.0, 0.0));
//! fft.inverse(&stream, &mut spectrum, &mut signal)?;
//! assert_eq!(stream.download(&signal)?, [4.0, 0.0, -4.0, 0.0]);
//! # Ok::<(), hip_rt::Error>(())
//! ```
//!
//! Data is row-major and packed, one signal of a batch after another. A forward transform has the
//! exponent's sign negative. Neither direction scales, so there and back multiplies a signal by
//! the number of its points.
//!
//! The library plans each kind of call when it is first made, which can take rocFFT seconds.

mod cufft;
#[cfg(feature = "emulator")]
mod host;
mod plan;
mod rocfft;

use std::marker::PhantomData;

use hip_rt::{Device, DeviceSlice, LaunchTarget, Result};

use crate::{Complex, Real};
use plan::{Direction, Plan};

/// Transforms of complex signals of one shape. One serves any number of streams and threads.
///
/// A call fails, with nothing queued, unless each slice has exactly [`len`](Self::len) elements and
/// is on this device.
#[derive(Debug)]
#[doc(alias("rocfft_plan", "cufftHandle", "hipfftHandle"))]
pub struct Fft<R>(Plan, PhantomData<R>);

/// Transforms of real signals of one shape. One serves any number of streams and threads.
///
/// A spectrum has only the half that is not redundant: where the last axis of a signal has `n`
/// points, it has `n / 2 + 1`.
///
/// A call fails, with nothing queued, unless each slice has exactly its length and is on this
/// device, and a signal is aligned as a pair of its numbers is.
#[derive(Debug)]
pub struct RealFft<R>(Plan, PhantomData<R>);

#[expect(clippy::len_without_is_empty, reason = "it is no collection")]
impl<R: Real> Fft<R> {
    /// For `batch` signals of `shape` at a time. This loads rocFFT or cuFFT if need be.
    ///
    /// # Errors
    /// Fails unless `shape` has one to three axes, if a signal has more than `i32::MAX` points or a
    /// batch more signals, if the library is missing, or if the device is remote.
    pub fn new(device: &Device, shape: impl AsRef<[usize]>, batch: usize) -> Result<Self> {
        let plan = Plan::new::<R>("Fft::new", device, shape.as_ref(), batch, false)?;
        Ok(Self(plan, PhantomData))
    }

    /// The number of points in a whole batch.
    pub fn len(&self) -> usize {
        self.0.shape.signal_len()
    }

    /// Queues the transform of `input` into `output`.
    ///
    /// # Errors
    /// See [`Fft`].
    pub fn forward<T: LaunchTarget>(
        &self,
        target: &T,
        input: &DeviceSlice<Complex<R>>,
        output: &mut DeviceSlice<Complex<R>>,
    ) -> Result<T::Output> {
        (self.0).keeping_input(target, Direction::Forward, input, output)
    }

    /// Queues the inverse transform of `input` into `output`.
    ///
    /// # Errors
    /// See [`Fft`].
    pub fn inverse<T: LaunchTarget>(
        &self,
        target: &T,
        input: &DeviceSlice<Complex<R>>,
        output: &mut DeviceSlice<Complex<R>>,
    ) -> Result<T::Output> {
        (self.0).keeping_input(target, Direction::Inverse, input, output)
    }

    /// Queues the replacing of `data` by its transform.
    ///
    /// # Errors
    /// See [`Fft`].
    pub fn forward_in_place<T: LaunchTarget>(
        &self,
        target: &T,
        data: &mut DeviceSlice<Complex<R>>,
    ) -> Result<T::Output> {
        self.0.in_place(target, Direction::Forward, data)
    }

    /// Queues the replacing of `data` by its inverse transform.
    ///
    /// # Errors
    /// See [`Fft`].
    pub fn inverse_in_place<T: LaunchTarget>(
        &self,
        target: &T,
        data: &mut DeviceSlice<Complex<R>>,
    ) -> Result<T::Output> {
        self.0.in_place(target, Direction::Inverse, data)
    }
}

impl<R: Real> RealFft<R> {
    /// For `batch` signals of `shape` at a time.
    ///
    /// # Errors
    /// Fails as [`Fft::new`] does.
    pub fn new(device: &Device, shape: impl AsRef<[usize]>, batch: usize) -> Result<Self> {
        let plan = Plan::new::<R>("RealFft::new", device, shape.as_ref(), batch, true)?;
        Ok(Self(plan, PhantomData))
    }

    /// The number of real numbers in a whole batch of signals.
    pub fn signal_len(&self) -> usize {
        self.0.shape.signal_len()
    }

    /// The number of complex numbers in a whole batch of spectra.
    pub fn spectrum_len(&self) -> usize {
        self.0.shape.spectrum_len()
    }

    /// Queues the transform of `signal` into `spectrum`.
    ///
    /// # Errors
    /// See [`RealFft`].
    pub fn forward<T: LaunchTarget>(
        &self,
        target: &T,
        signal: &DeviceSlice<R>,
        spectrum: &mut DeviceSlice<Complex<R>>,
    ) -> Result<T::Output> {
        (self.0).keeping_input(target, Direction::Forward, signal, spectrum)
    }

    /// Queues the inverse transform of `spectrum` into `signal`, which leaves `spectrum`
    /// unspecified: the libraries work in it. So is `signal`, if no real one has that spectrum.
    ///
    /// # Errors
    /// See [`RealFft`].
    pub fn inverse<T: LaunchTarget>(
        &self,
        target: &T,
        spectrum: &mut DeviceSlice<Complex<R>>,
        signal: &mut DeviceSlice<R>,
    ) -> Result<T::Output> {
        self.0.spoiling_input(target, spectrum, signal)
    }

    /// Queues the replacing of a signal by its spectrum.
    ///
    /// `data` has the spectrum's length. Seen through [`cast_mut`](DeviceSlice::cast_mut), each
    /// row holds `n` real numbers, and then padding up to `2 * (n / 2 + 1)`.
    ///
    /// # Errors
    /// See [`RealFft`].
    pub fn forward_in_place<T: LaunchTarget>(
        &self,
        target: &T,
        data: &mut DeviceSlice<Complex<R>>,
    ) -> Result<T::Output> {
        self.0.in_place(target, Direction::Forward, data)
    }

    /// Queues the replacing of a spectrum by its signal, which is laid out as
    /// [`forward_in_place`](Self::forward_in_place) takes it. The padding is unspecified.
    ///
    /// # Errors
    /// See [`RealFft`].
    pub fn inverse_in_place<T: LaunchTarget>(
        &self,
        target: &T,
        data: &mut DeviceSlice<Complex<R>>,
    ) -> Result<T::Output> {
        self.0.in_place(target, Direction::Inverse, data)
    }
}
