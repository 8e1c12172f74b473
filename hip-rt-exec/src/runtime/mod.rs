//! What HIP keeps between calls, over hip-rt's handles.

pub mod allocations;
mod backend;
pub mod capture;
pub mod code;
pub mod event;
pub mod gpu;
mod image;
pub mod launch;
pub mod mirrors;
pub mod queue;
pub mod table;
pub mod transfer;
pub mod work;
