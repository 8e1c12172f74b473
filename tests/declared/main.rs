//! `#[kernels]` and `#[derive(KernelArg)]`. What must hold on every backend is in the conformance
//! suite instead.

mod bind;
mod contracts;
mod files;
mod hygiene;
mod launch_demands;
mod pod_structs;
mod random;
mod rustc;
mod ui;
