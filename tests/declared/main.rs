//! `#[kernels]` and `#[derive(KernelArg)]`. What must hold on every backend is in the conformance
//! suite instead.

mod bind;
mod contracts;
mod files;
mod hygiene;
mod random;
mod rustc;
mod ui;
