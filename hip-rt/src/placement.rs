//! Where managed memory should be, and how device memory is cached.

pub use crate::memory::{Advice, Coherence, Location, Placement};
