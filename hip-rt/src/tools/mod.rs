//! What is built on the public types, as a user's program could be.

#[cfg(feature = "remote")]
pub mod remote;
mod replay;
#[cfg(test)]
mod rule_tests;

pub use replay::{Difference, Replayed};
