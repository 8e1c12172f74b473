//! Tests of `hip-rt exec`, with the programs in `tests/programs`.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod command;
mod libraries;
mod like_amd;
mod rig;
mod tools;
