//! A safe runtime for AMD's HIP: typed kernel launches and self-ordering streams.
//!
//! ```
//! use hip_rt::{Device, LaunchConfig};
//!
//! // The one promise: under `requires`, the kernel stays inside its arguments and leaves `x` alone.
//! # #[hip_rt::kernels(Blas, image = "../fixtures/code-objects/axpy_v4_xnack.co")]
//! # /*
//! #[hip_rt::kernels(Blas, image = "kernels/blas.co")]
//! # */
//! unsafe extern "C" {
//!     #[requires(n <= x.len(), n <= y.len())]
//!     safe fn axpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
//! }
//!
//! fn main() -> hip_rt::Result<()> {
//!     let device = Device::new(0)?;
//!     let stream = device.stream()?;
//!     let blas = Blas::load(&device)?;
//!     let x = stream.upload(&[1.0f32; 1000])?;
//!     let mut y = stream.zeros::<f32>(1000)?;
//!     blas.axpy(&stream, LaunchConfig::cover(1000, 256), 2.0, &x, &mut y, 1000)?;
//!     assert_eq!(stream.download(&y)?, [2.0; 1000]);
//!     Ok(())
//! }
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | find a GPU | [`Device`], [`Backend`] |
//! | move data and queue work | [`Stream`], [`DeviceSlice`], [`PinnedBuffer`] |
//! | declare kernels, checked while compiling | [`kernels`], [`KernelArg`](trait@KernelArg) |
//! | load or compile code at run time | [`Module`], [`Function::launch`] |
//! | wait, time or `await` | [`Event`] |
//! | replay a sequence of work | [`Graph`] |
//! | wrap a vendor's library | [`library`]; `hip-rt-libs` has BLAS, FFTs and more |
//! | see what happened | [`trace`], [`Recording`] |
//!
//! Searching these pages for a HIP function's name finds what stands for it.
//!
//! # Features
//!
//! All are off by default. HIP and CUDA need none, and are loaded at run time.
//!
//! | Feature | Adds |
//! |---|---|
//! | `emulator` | devices that run AMD machine code on the CPU, and check what it does |
//! | `remote` | devices in another machine |
//! | `half` | `f16` and `bf16` |
//! | `fp8` | 8-bit floats, in the Open Compute Project's encodings and in gfx942's |
//! | `dlpack` | DLPack export and import |
//! | `tracing` | a bridge to the `tracing` crate |

#![cfg_attr(docsrs, feature(doc_cfg))]

// The tests name this crate as its users do.
#[cfg(test)]
extern crate self as hip_rt;

// The layers, lowest first. Each imports only from those before it: see `docs/architecture.md`.
mod base;

mod types;

mod driver;

mod order;

mod work;

mod api;

mod tools;

pub use api::*;
pub use bytemuck::{Pod, Zeroable};
#[cfg(feature = "dlpack")]
pub use dlpk;
pub use driver::compile::{Compiled, Source};
#[cfg(feature = "emulator")]
pub use driver::emulator::{Emulator, EmulatorCall, Verdict};
#[cfg(feature = "fp8")]
pub use float8::{F8E4M3, F8E5M2};
#[cfg(feature = "half")]
pub use half::{bf16, f16};
pub use hip_rt_codeobj as codeobj;
pub use order::{CacheStats, MemoryStats};
#[cfg(feature = "remote")]
pub use tools::remote;
pub use tools::{Difference, Replayed};
pub use types::{
    Attribute, Axis, Backend, Condition, Dimensions, Error, ErrorKind, Feature, GeometryError,
    HostFlags, LaunchConfig, PeerLink, PoolStats, Priority, Properties, Rejected, Result,
    placement, settings,
};
pub use work::trace;
