//! A `libhsa-runtime64` for tests. AMD's unmodified libamdhip64 runs on it, with no GPU and no
//! kernel driver, and kernels execute in `hip-rt-emu`. See `docs/stacks.md`.
//!
//! The exported functions are those that libamdhip64 5.2 to 7.2 import, and they trust their
//! caller to keep HSA's rules for pointers and handles. References and `Option`s stand in for C
//! pointers wherever the ABI is the same. Shared state lives in statics and is never destroyed,
//! because libamdhip64 calls in from its exit handlers.
#![cfg(target_os = "linux")]
// Exporting a symbol counts as unsafe code, and nearly every module does that.
#![allow(unsafe_code)]

mod abi;
mod agent;
mod blit;
mod copy;
mod executable;
mod image;
mod memory;
mod observe;
mod pool;
mod queue;
mod shared;
mod signal;
mod sync;
mod system;
mod topology;
mod unsupported;
mod virtual_memory;
mod worker;
