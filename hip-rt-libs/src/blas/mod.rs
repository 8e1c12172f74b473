//! Products of matrices, triangular solves, and sums over vectors.
//!
//! ```
//! use hip_rt_libs::blas::{Activation, Blas, Epilogue, Matrix, MatrixMut};
//!
//! let device = hip_rt::Device::new(0)?;
//! let (stream, blas) = (device.stream()?, Blas::new(&device)?);
//! let x = stream.upload(&[1.0f32, 2.0])?;
//! let weights = stream.upload(&[1.0f32, 1.0, 0.0, -1.0, 2.0, 0.0])?;
//! let bias = stream.upload(&[0.5f32; 3])?;
//! let mut y = stream.alloc::<f32>(3)?;
//!
//! let (x, weights) = (Matrix::new(&x, [1, 2])?, Matrix::new(&weights, [3, 2])?);
//! let then = Epilogue::new().bias(&bias).activation(Activation::Relu);
//! blas.gemm_fused(&stream, 1.0, x, weights.t(), 0.0, MatrixMut::new(&mut y, [1, 3])?, then)?;
//!
//! assert_eq!(stream.download(&y)?, [3.5, 0.0, 2.5]);
//! assert_eq!(blas.asum(&stream, &y)?, 6.0);
//! # Ok::<(), hip_rt::Error>(())
//! ```

mod cublas;
mod gemm;
#[cfg(feature = "emulator")]
mod host;
mod layout;
mod lt;
mod matrix;
mod numbers;
mod rocblas;
mod routine;
mod solve;
mod sums;
mod tensile;
mod vector;

use std::fmt;
use std::sync::{Arc, OnceLock};

use hip_rt::library::Call;
use hip_rt::{Device, Result};

pub use gemm::{Activation, Epilogue};
pub use matrix::{Matrix, MatrixMut};
pub use numbers::{Float, Multiply, Product};
pub use solve::Triangle;
pub use vector::{Vector, VectorMut};

use crate::engine::{Engine, Work};
use routine::Routine;

/// What both vendors ask for on their largest GPUs. With less, they choose slower kernels.
const WORKSPACE: usize = 32 << 20;

/// A device's BLAS. One serves any number of streams and threads, and clones share it.
///
/// A call fails, with nothing queued, if shapes disagree, if a size or a step is more than
/// `i32::MAX`, or if its target or a slice is another device's. One with nothing to write succeeds.
#[derive(Clone)]
#[doc(alias("rocblas_handle", "hipblasHandle_t", "cublasHandle_t"))]
pub struct Blas(Arc<Engines>);

struct Engines {
    device: Device,
    classic: Engine<Routine>,
    lt: OnceLock<Engine<Routine>>,
}

impl Blas {
    /// Loads rocBLAS or cuBLAS if need be, and makes a handle.
    ///
    /// # Errors
    /// Fails if the library is missing or has no kernels for the device, or the device is remote.
    pub fn new(device: &Device) -> Result<Self> {
        let (rocm, cuda) = (|| rocblas::open(device), || cublas::open(device));
        Ok(Self(Arc::new(Engines {
            device: device.clone(),
            classic: Engine::open(device, "BLAS", rocm, cuda)?,
            lt: OnceLock::new(),
        })))
    }

    /// The device that it works on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    #[inline]
    fn call<'a>(&'a self, name: &'static str, shape: &'a dyn fmt::Display) -> Call<'a> {
        Call::new(self.device(), name).shape(shape)
    }
}

impl Work for Routine {
    #[cfg(feature = "emulator")]
    fn emulate(&self, memory: &hip_rt::library::Memory<'_>) -> Result<()> {
        host::run(self, memory)
    }
}

impl fmt::Debug for Blas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Blas").field(self.device()).finish()
    }
}
