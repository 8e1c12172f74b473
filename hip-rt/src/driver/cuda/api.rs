//! CUDA's driver API, from `cuda.h` of CUDA 13. `cargo xtask bindings` declares each function, type
//! and constant that a file of this folder names.
//!
//! A function has the name that the driver exports, with the suffix that the header's macros would
//! add. That name fixes its signature and the layout of its structs, on older drivers too. Handles
//! are integers here, which are passed just as pointers are.

#![allow(dead_code, nonstandard_style, clippy::undocumented_unsafe_blocks)]

use crate::driver::functions::functions;

include!("generated/cuda.rs");
