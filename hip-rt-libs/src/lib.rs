//! Matrix products, FFTs, random numbers and collectives for [`hip_rt`], with no `unsafe`.
//!
//! ```
//! use hip_rt_libs::blas::{Blas, Matrix, MatrixMut};
//!
//! let device = hip_rt::Device::new(0)?;
//! let (stream, blas) = (device.stream()?, Blas::new(&device)?);
//! let a = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let mut c = stream.alloc::<f32>(4)?;
//!
//! let a = Matrix::new(&a, [2, 3])?;
//! blas.gemm(&stream, 1.0, a, a.t(), 0.0, MatrixMut::new(&mut c, [2, 2])?)?;
//! assert_eq!(stream.download(&c)?, [14.0, 32.0, 32.0, 77.0]);
//! # Ok::<(), hip_rt::Error>(())
//! ```
//!
//! | Module | ROCm | CUDA |
//! |---|---|---|
//! | [`blas`] | rocBLAS, hipBLASLt | cuBLAS, cuBLASLt |
//! | [`fft`] | rocFFT | cuFFT |
//! | [`rand`] | rocRAND | cuRAND |
//! | [`collective`] | RCCL | NCCL |
//!
//! Each library is loaded when it is first needed. With the default feature `emulator`, host code
//! does the same work on emulated devices. A remote device has none of this.
//!
//! Every call is checked against its slices, and then ordered and traced like a kernel's launch.
//! It goes to a [`LaunchTarget`](hip_rt::LaunchTarget), such as a stream or a graph's builder.
//! Errors are [`hip_rt::Error`]s, and a call that fails has queued nothing.

mod bindings;
pub mod blas;
pub mod collective;
mod element;
mod engine;
pub mod fft;
pub mod rand;

pub use element::{Element, Real};
pub use num_complex::Complex;
