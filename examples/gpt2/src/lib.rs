//! GPT-2 on hip-rt. Its layers are written once, for a stream, and also make each token's graph.

#![deny(unsafe_code)]

mod checkpoint;
mod generate;
#[cfg(feature = "hub")]
mod hub;
mod kernels;
mod model;

pub use checkpoint::{Checkpoint, Config};
pub use generate::Generator;
pub use model::{Cache, Element, Model};
