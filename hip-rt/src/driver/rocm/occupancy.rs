//! Occupancy on HIP.

use std::ffi::c_int;

use super::Rocm;
use super::call::{call, pointer};
use crate::driver::{Blocks, OccupancyDriver};
use crate::types::Result;

impl OccupancyDriver for Rocm {
    fn resident(&self, blocks: Blocks<'_>) -> Result<u32> {
        let _current = self.make_current()?;
        let (function, threads) = (pointer(blocks.function.0), blocks.threads as c_int);
        let (mut count, shared) = (0, blocks.shared_bytes as usize);
        // SAFETY: the function is live, and `count` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
                    &mut count, function, threads, shared
                )
            )
        }?;
        Ok(count.try_into().unwrap_or(0))
    }

    fn best_threads(&self, largest: Blocks<'_>) -> Result<u32> {
        let _current = self.make_current()?;
        let (function, limit) = (pointer(largest.function.0), largest.threads as c_int);
        let (mut grid, mut threads, shared) = (0, 0, largest.shared_bytes as usize);
        // SAFETY: the function is live, and both results are valid for a write.
        unsafe {
            call!(
                self.hip,
                hipModuleOccupancyMaxPotentialBlockSize(
                    &mut grid,
                    &mut threads,
                    function,
                    shared,
                    limit
                )
            )
        }?;
        Ok(threads.try_into().unwrap_or(0))
    }
}
