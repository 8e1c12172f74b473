//! Raw bindings to AMD's HIP runtime and hiprtc, loaded at run time.
//!
//! Building needs neither ROCm nor libclang, and one binary serves HIP 5.2 to 7.x. Each C function
//! is a method of [`Hip`] or [`Hiprtc`] that returns [`MissingSymbol`] where the installed release
//! lacks it.
//!
//! ```no_run
//! use hip_sys::{Hip, hipError_t};
//!
//! let hip = Hip::load()?;
//! println!("HIP {} from {}", hip.version()?, hip.path().display());
//!
//! let mut count = 0;
//! // SAFETY: `count` is valid for a write.
//! if unsafe { hip.hipGetDeviceCount(&mut count) }? == hipError_t::hipSuccess {
//!     println!("{count} devices");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where the declarations come from
//!
//! | Part | Source |
//! |---|---|
//! | Types, constants and 493 functions | `hip_runtime_api.h` of HIP 7.1 |
//! | The two `R0000` functions and their struct | `hip_deprecated.h` of HIP 7.1 |
//! | 11 hiprtc functions | `hiprtc.h` of HIP 5.2 |
//! | 7 later hiprtc functions, `hipExtModuleLaunchKernel` | `dev/xtask/headers/hip.h` in this repository |
//!
//! C enums are open newtypes over 32 bits, so a value from a newer release is still valid. The
//! types are those of HIP 7.1; [`legacy`] has the ones that older releases lay out differently.

#[macro_use]
mod functions;

mod constants;
mod error;
mod hip;
mod hiprtc;
pub mod legacy;
mod library;
mod properties;
mod search;

#[allow(missing_docs, missing_debug_implementations, nonstandard_style)]
#[allow(unsafe_code, unsafe_op_in_unsafe_fn, unnecessary_transmutes)]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    pub(crate) mod hip;
    pub(crate) mod hiprtc;
    pub(crate) mod types;
}

pub use constants::*;
pub use error::{Attempt, CallError, LoadError, MissingSymbol};
pub use generated::types::*;
pub use hip::{Hip, Version};
pub use hiprtc::Hiprtc;
