//! One suite for every backend. `HIP_RT_BACKEND` and `cargo xtask on` choose where it runs.
//!
//! Inputs are small integers wherever that makes a result exact, whatever the order of its sums.

#![allow(unsafe_code)]

mod collective;
mod fft;
mod fused;
mod gemm;
mod layouts;
mod rand;
mod runtime;
mod support;
mod vectors;
mod wrapping;
