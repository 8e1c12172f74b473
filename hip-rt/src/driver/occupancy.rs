//! The part of a driver that knows how many blocks fit a compute unit.

use hip_rt_codeobj::Kernel;

use super::RawFunction;
use crate::types::Result;

/// Blocks of some size that the kernel and the device accept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks<'a> {
    pub function: &'a RawFunction,
    #[cfg_attr(not(feature = "emulator"), allow(dead_code))]
    pub kernel: &'a Kernel,
    pub threads: u32,
    /// Dynamic shared memory.
    pub shared_bytes: u32,
}

pub(crate) trait OccupancyDriver {
    /// How many one compute unit holds at a time.
    fn resident(&self, blocks: Blocks<'_>) -> Result<u32>;
    /// The size that keeps the most threads resident. It may be rounded up past `largest`.
    fn best_threads(&self, largest: Blocks<'_>) -> Result<u32>;
}
