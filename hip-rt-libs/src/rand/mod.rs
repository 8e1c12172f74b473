//! Random numbers from Philox 4×32-10, which a seed and an offset determine.
//!
//! ```
//! use hip_rt_libs::rand::Generator;
//!
//! let device = hip_rt::Device::new(0)?;
//! let (stream, generator) = (device.stream()?, Generator::new(&device, 42)?);
//! let (mut first, mut again) = (stream.alloc::<f32>(100)?, stream.alloc::<f32>(100)?);
//!
//! generator.uniform(&stream, &mut first)?;
//! generator.set_offset(0);
//! generator.uniform(&stream, &mut again)?;
//! assert_eq!(stream.download(&first)?, stream.download(&again)?);
//! # Ok::<(), hip_rt::Error>(())
//! ```
//!
//! # Where the numbers are the same
//!
//! On one backend, the same seed, offset, type and length give the same numbers, on any stream and
//! in any slice. Between backends:
//!
//! | | ROCm and the emulator | CUDA and either |
//! |---|---|---|
//! | [`integers`](Generator::integers), [`uniform`](Generator::uniform) | the same bits | different |
//! | [`normal`](Generator::normal) | the same but for the rounding of a logarithm and a sine | different |
//!
//! On ROCm and the emulator, word `i` of a seed's sequence is word `i % 4` of Philox's block for
//! the counter `i / 4`. cuRAND draws its words from many such sequences in turn.

#![allow(unsafe_code)]

#[cfg(feature = "emulator")]
mod host;
mod vendor;

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hip_rt::library::Call;
use hip_rt::{Backend, Device, DeviceSlice, Error, LaunchTarget, Result};

use crate::element::Type;
use crate::engine::{Engine, Work, lazily};
use crate::{Element, Real};

/// A sequence of random 32-bit words, and a position in it. One serves any number of streams and
/// threads.
///
/// Each call takes the next words when it is made, so every replay of a graph gives the same
/// numbers. It takes as many words as it fills, and [`normal`](Self::normal) fills whole pairs.
///
/// cuRAND waits for the whole device in its first call, and in one that follows `set_offset` or a
/// draw of `f64`. A graph's numbers it draws at once, into memory that the graph keeps.
#[doc(alias("rocrand_generator", "curandGenerator_t", "hiprandGenerator_t"))]
pub struct Generator {
    device: Device,
    engine: Engine<Draw>,
    seed: u64,
    offset: AtomicU64,
}

/// A type whose every value [`Generator::integers`] gives equally often.
pub trait Integer: Element {}

impl Integer for i8 {}
impl Integer for u8 {}
impl Integer for i32 {}
impl Integer for u32 {}
impl Integer for i64 {}
impl Integer for u64 {}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Distribution {
    Words,
    Uniform(Type),
    Normal(Type, [f64; 2]),
}

/// The filling of some bytes, of which there is at least one.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Draw {
    distribution: Distribution,
    seed: u64,
    offset: u64,
    address: u64,
    bytes: usize,
}

impl Distribution {
    /// How many bytes it fills with one number, and how many at a time.
    fn sizes(self) -> [usize; 2] {
        match self {
            Self::Words => [4, 4],
            Self::Uniform(element) => [element.size(); 2],
            Self::Normal(element, _) => [element.size(), 2 * element.size()],
        }
    }

    /// How many bytes of the sequence it takes to fill `bytes`.
    fn takes(self, bytes: usize) -> usize {
        bytes.next_multiple_of(self.sizes()[1])
    }
}

impl Generator {
    /// At the start of `seed`'s sequence. This loads rocRAND or cuRAND if need be.
    ///
    /// # Errors
    /// Fails if the library is missing or has no kernels for the device, or the device is remote.
    pub fn new(device: &Device, seed: u64) -> Result<Self> {
        let (rocm, cuda) = (|| vendor::rocm::open(device), || vendor::cuda::open(device));
        Ok(Self {
            device: device.clone(),
            engine: Engine::open(device, "random numbers", rocm, cuda)?,
            seed,
            offset: AtomicU64::new(0),
        })
    }

    /// The seed that it was made with.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The position in words, from which the next call draws.
    pub fn offset(&self) -> u64 {
        self.offset.load(Relaxed)
    }

    /// Moves to a position. A far one costs no more than a near one.
    pub fn set_offset(&self, words: u64) {
        self.offset.store(words, Relaxed);
    }

    /// Queues the filling of `output` with random bits.
    ///
    /// # Errors
    /// Fails if `target` or `output` is another device's, or the offset would pass `u64::MAX`.
    #[doc(alias("rocrand_generate", "curandGenerate"))]
    pub fn integers<I: Integer, T: LaunchTarget>(
        &self,
        target: &T,
        output: &mut DeviceSlice<I>,
    ) -> Result<T::Output> {
        self.draw(target, "random integers", Distribution::Words, output)
    }

    /// Queues the filling of `output` with numbers above 0 and up to 1, which they may equal.
    ///
    /// # Errors
    /// Fails as [`integers`](Self::integers) does.
    #[doc(alias("rocrand_generate_uniform", "curandGenerateUniform"))]
    pub fn uniform<R: Real, T: LaunchTarget>(
        &self,
        target: &T,
        output: &mut DeviceSlice<R>,
    ) -> Result<T::Output> {
        self.draw(
            target,
            "random uniform",
            Distribution::Uniform(R::TYPE),
            output,
        )
    }

    /// Queues the filling of `output` with normally distributed numbers.
    ///
    /// # Errors
    /// Also fails unless both numbers are finite, and `standard_deviation` is not negative.
    #[doc(alias("rocrand_generate_normal", "curandGenerateNormal"))]
    pub fn normal<R: Real, T: LaunchTarget>(
        &self,
        target: &T,
        mean: R,
        standard_deviation: R,
        output: &mut DeviceSlice<R>,
    ) -> Result<T::Output> {
        let (name, [mean, spread]) = ("random normal", [mean.into(), standard_deviation.into()]);
        if !(mean.is_finite() && spread.is_finite() && spread >= 0.0) {
            let reason = format!(
                "the mean is {mean} and the standard deviation {spread}; both must be finite, and \
                 the second not negative"
            );
            return Err(Error::invalid(name, reason));
        }
        self.draw(
            target,
            name,
            Distribution::Normal(R::TYPE, [mean, spread]),
            output,
        )
    }

    fn draw<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        name: &'static str,
        distribution: Distribution,
        output: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        let (len, address, bytes) = (output.len(), output.address(), output.byte_len());
        let words = distribution.takes(bytes) as u64 / 4;
        let advance = |offset: u64| offset.checked_add(words);
        let offset = (self.offset.fetch_update(Relaxed, Relaxed, advance)).map_err(|offset| {
            let reason = format!("{words} words from {offset} pass the end; use another seed");
            Error::invalid(name, reason)
        })?;
        let shape = lazily(|f| write!(f, "{} [{len}] from {offset}", E::TYPE));
        let call = Call::new(&self.device, name).shape(&shape);
        if bytes == 0 {
            return call.skip(target);
        }
        let draw = Draw {
            distribution,
            seed: self.seed,
            offset,
            address,
            bytes,
        };
        let queued = if self.device.backend() == Backend::Cuda && target.as_stream().is_none() {
            self.draw_ahead(target, call, draw, output)
        } else {
            // SAFETY: the draw is of exactly the bytes of `output`.
            unsafe { self.engine.submit(target, call.writes(output, ..), draw) }
        };
        // A refused call gives its words back, unless another thread has drawn since.
        queued.inspect_err(|_| {
            _ = (self.offset).compare_exchange(offset + words, offset, Relaxed, Relaxed)
        })
    }

    /// cuRAND cannot be given an offset in a graph. So it draws now, and the graph copies.
    fn draw_ahead<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        call: Call<'_>,
        draw: Draw,
        output: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        call.check(target)?;
        let stream = self.device.stream()?;
        let mut numbers = stream.alloc::<E>(output.len())?;
        let address = numbers.address();
        let call = call.writes(&mut numbers, ..);
        // SAFETY: the draw is of exactly the bytes of `numbers`.
        unsafe { self.engine.submit(&stream, call, Draw { address, ..draw }) }?;
        target.copy(&numbers, output)
    }
}

impl Work for Draw {
    #[cfg(feature = "emulator")]
    fn emulate(&self, memory: &hip_rt::library::Memory<'_>) -> Result<()> {
        memory.write(self.address, &host::draw(self)[..self.bytes])
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generator")
            .field("device", &self.device)
            .field("seed", &self.seed)
            .field("offset", &self.offset())
            .finish()
    }
}
