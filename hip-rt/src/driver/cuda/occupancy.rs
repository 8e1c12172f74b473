//! Occupancy on CUDA.

use std::ffi::c_int;

use super::Cuda;
use super::call::call;
use crate::driver::{Blocks, OccupancyDriver};
use crate::types::Result;

impl OccupancyDriver for Cuda {
    fn resident(&self, blocks: Blocks<'_>) -> Result<u32> {
        let _current = self.make_current()?;
        let (mut count, threads, shared) =
            (0, blocks.threads as c_int, blocks.shared_bytes as usize);
        // SAFETY: the function is live, and `count` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &mut count,
                    blocks.function.0,
                    threads,
                    shared
                )
            )
        }?;
        Ok(count.try_into().unwrap_or(0))
    }

    fn best_threads(&self, largest: Blocks<'_>) -> Result<u32> {
        let _current = self.make_current()?;
        let (function, limit) = (largest.function.0, largest.threads as c_int);
        let (mut grid, mut threads, shared) = (0, 0, largest.shared_bytes as usize);
        // SAFETY: the function is live, and both results are valid for a write.
        unsafe {
            call!(
                self.api,
                cuOccupancyMaxPotentialBlockSize(
                    &mut grid,
                    &mut threads,
                    function,
                    None,
                    shared,
                    limit
                )
            )
        }?;
        Ok(threads.try_into().unwrap_or(0))
    }
}
