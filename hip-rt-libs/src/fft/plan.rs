//! The checks of a transform, and the library's plan for each kind of call.

#![allow(unsafe_code)]

use std::fmt;
use std::sync::OnceLock;

use hip_rt::library::Call;
use hip_rt::{Backend, Device, DeviceSlice, Error, LaunchTarget, Pod, Result};

use super::{cufft, rocfft};
use crate::Real;
use crate::bindings::CUFFT;
use crate::element::Type;
use crate::engine::{Engine, Work, get_or_make, unsupported};

const WHAT: &str = "FFTs";

pub(super) struct Plan {
    device: Device,
    pub shape: Shape,
    /// By direction, and then by whether it works in place.
    engines: [[OnceLock<Engine<Transform>>; 2]; 2],
}

/// The size of a batch in bytes fits in an `isize`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape {
    /// Padded in front with ones.
    pub sides: [usize; 3],
    rank: usize,
    pub batch: usize,
    /// `F32` or `F64`.
    pub precision: Type,
    pub is_real: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Inverse,
}

/// Its shape is not empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Transform {
    pub shape: Shape,
    pub direction: Direction,
    pub input: u64,
    pub output: u64,
}

impl Shape {
    pub fn axes(&self) -> &[usize] {
        &self.sides[3 - self.rank..]
    }

    /// The length of a spectrum's last axis.
    pub fn spectrum_width(&self) -> usize {
        match self.sides[2] {
            width @ 1.. if self.is_real => width / 2 + 1,
            width => width,
        }
    }

    pub fn signal_len(&self) -> usize {
        self.len(self.sides[2])
    }

    pub fn spectrum_len(&self) -> usize {
        self.len(self.spectrum_width())
    }

    fn len(&self, width: usize) -> usize {
        // This wraps only on the way to a product of 0.
        let factors = [self.batch, self.sides[0], self.sides[1], width];
        factors.into_iter().fold(1, usize::wrapping_mul)
    }
}

/// As in `real f32 3 × [8, 8]`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_real { "real" } else { "complex" };
        write!(
            f,
            "{kind} {} {} × {:?}",
            self.precision,
            self.batch,
            self.axes()
        )
    }
}

impl Transform {
    pub fn is_in_place(&self) -> bool {
        self.input == self.output
    }
}

impl Work for Transform {
    #[cfg(feature = "emulator")]
    fn emulate(&self, memory: &hip_rt::library::Memory<'_>) -> Result<()> {
        super::host::run(self, memory)
    }
}

impl Plan {
    pub fn new<R: Real>(
        call: &'static str,
        device: &Device,
        axes: &[usize],
        batch: usize,
        is_real: bool,
    ) -> Result<Self> {
        check_size(call, axes, batch, 2 * size_of::<R>())?;
        match device.backend() {
            Backend::Rocm => _ = rocfft::load(device)?,
            Backend::Cuda => _ = CUFFT.load(device)?,
            Backend::Emulator if cfg!(feature = "emulator") => {}
            _ => return Err(unsupported(device, WHAT)),
        }
        let mut sides = [1; 3];
        sides[3 - axes.len()..].copy_from_slice(axes);
        let shape = Shape {
            sides,
            rank: axes.len(),
            batch,
            precision: R::TYPE,
            is_real,
        };
        Ok(Self {
            device: device.clone(),
            shape,
            engines: Default::default(),
        })
    }

    /// The elements must be of the transform's types, and it must not be a real inverse.
    pub fn keeping_input<I: Pod, O: Pod, T: LaunchTarget>(
        &self,
        target: &T,
        direction: Direction,
        input: &DeviceSlice<I>,
        output: &mut DeviceSlice<O>,
    ) -> Result<T::Output> {
        let addresses = [
            self.check(direction, "input", input, self.shape.signal_len())?,
            self.check(direction, "output", output, self.shape.spectrum_len())?,
        ];
        let call = self.call(direction).reads(input, ..).writes(output, ..);
        // SAFETY: both have their lengths, and the libraries leave such an input alone.
        unsafe { self.submit(target, call, direction, addresses) }
    }

    /// A real inverse. The elements must be of its types.
    pub fn spoiling_input<I: Pod, O: Pod, T: LaunchTarget>(
        &self,
        target: &T,
        input: &mut DeviceSlice<I>,
        output: &mut DeviceSlice<O>,
    ) -> Result<T::Output> {
        let direction = Direction::Inverse;
        let addresses = [
            self.check(direction, "input", input, self.shape.spectrum_len())?,
            self.check(direction, "output", output, self.shape.signal_len())?,
        ];
        let call = self.call(direction).writes(input, ..).writes(output, ..);
        // SAFETY: both have their lengths.
        unsafe { self.submit(target, call, direction, addresses) }
    }

    /// The elements must be the transform's complex numbers.
    pub fn in_place<C: Pod, T: LaunchTarget>(
        &self,
        target: &T,
        direction: Direction,
        data: &mut DeviceSlice<C>,
    ) -> Result<T::Output> {
        let address = self.check(direction, "data", data, self.shape.spectrum_len())?;
        let call = self.call(direction).writes(data, ..);
        // SAFETY: it has the length of a spectrum, which is that of a padded signal.
        unsafe { self.submit(target, call, direction, [address; 2]) }
    }

    fn call(&self, direction: Direction) -> Call<'_> {
        Call::new(&self.device, direction.name()).shape(&self.shape)
    }

    /// Returns the slice's address.
    fn check<E>(
        &self,
        direction: Direction,
        role: &str,
        slice: &DeviceSlice<E>,
        len: usize,
    ) -> Result<u64> {
        let (shape, address, given) = (&self.shape, slice.address(), slice.len());
        // Kernels read real numbers in pairs too.
        let alignment = 2 * shape.precision.size() as u64;
        let problem = if given != len {
            format!("has {given} elements, but {shape} takes {len}; slice it")
        } else if len != 0 && !address.is_multiple_of(alignment) {
            format!("is not aligned to {alignment} bytes; start it at an even real number")
        } else {
            return Ok(address);
        };
        Err(Error::invalid(
            direction.name(),
            format!("the {role} {problem}"),
        ))
    }

    /// # Safety
    /// `call` must name the input and the output at these addresses, as the library uses them.
    unsafe fn submit<'a, T: LaunchTarget>(
        &'a self,
        target: &T,
        call: Call<'a>,
        direction: Direction,
        [input, output]: [u64; 2],
    ) -> Result<T::Output> {
        let (device, shape) = (&self.device, self.shape);
        if shape.signal_len() == 0 {
            return call.skip(target);
        }
        let transform = Transform {
            shape,
            direction,
            input,
            output,
        };
        let slot = &self.engines[direction as usize][usize::from(transform.is_in_place())];
        let rocm = || rocfft::open(device, &transform);
        let cuda = || cufft::open(device, &transform);
        let engine = get_or_make(slot, || Engine::open(device, WHAT, rocm, cuda))?;
        // SAFETY: the engine is planned for this kind of transform, and the rest is the caller's.
        unsafe { engine.submit(target, call, transform) }
    }
}

impl Direction {
    fn name(self) -> &'static str {
        match self {
            Self::Forward => "fft forward",
            Self::Inverse => "fft inverse",
        }
    }
}

fn check_size(call: &'static str, axes: &[usize], batch: usize, point_bytes: usize) -> Result<()> {
    let most = i32::MAX as u128;
    let points = (axes.iter()).fold(1u128, |points, &side| points.saturating_mul(side as u128));
    let bytes = points.saturating_mul(batch as u128 * point_bytes as u128);
    let reason = if !(1..=3).contains(&axes.len()) {
        format!("the shape has {} axes; give one to three", axes.len())
    } else if bytes != 0 && (points.max(batch as u128) > most || bytes > isize::MAX as u128) {
        format!(
            "{batch} signals of {axes:?} are too large; each may have {most} points, and a batch \
             as many signals, as far as memory can be addressed"
        )
    } else {
        return Ok(());
    };
    Err(Error::invalid(call, reason))
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.shape, self.device)
    }
}
