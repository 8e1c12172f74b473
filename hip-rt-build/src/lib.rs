//! Compiles HIP and CUDA kernels from a build script, for AMD GPUs and to PTX for NVIDIA's.
//!
//! ```no_run
//! // In `main` of build.rs:
//! hip_rt_build::Build::new("blas").file("kernels/blas.hip").compile();
//! ```
//!
//! This writes `$OUT_DIR/hip-rt/blas.co`, `blas.ptx` or both, which
//! `#[hip_rt::kernels(Blas, built = "blas")]` checks and embeds.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `HIP_RT_TARGETS` | targets, where the build script names none: `gfx90a,gfx1100,ptx` |
//! | `HIP_RT_EXTRA_TARGETS` | more targets, for every crate or for one: `gfx1151,some-crate=gfx1030` |
//! | `HIP_RT_BUILD` | `auto`, `compile`, `prebuilt` or `update`: see [`Mode`] |
//! | `HIP_RT_COMPILER` | the hipcc or clang to use |
//! | `HIP_RT_PTX_COMPILER` | the nvcc or clang that makes PTX |
//! | `HIP_RT_HIP_INCLUDE` | the folder that holds `hip/hip_runtime.h` |
//! | `HIP_DEVICE_LIB_PATH` | the folder that holds `ocml.bc` |
//! | `ROCM_PATH`, `HIP_PATH`, `CUDA_PATH` | installations to look in first |

mod amd;
mod builder;
mod bundle;
mod cargo;
mod compile;
mod discover;
mod error;
mod files;
mod gpus;
mod headers;
mod job;
mod language;
mod ptx;
mod record;
mod resolve;
mod rocm;
mod target;
mod toolchain;
mod variable;

pub use builder::{Build, Mode};
pub use error::{Error, Result};
pub use resolve::{Origin, Output};
pub use target::local_targets;
pub use toolchain::Toolchain;
