//! Cooperative launches across devices, on CUDA.

use std::ffi::c_uint;

use super::Cuda;
use super::api::*;
use super::call::call;
use super::module::argument_pointers;
use crate::driver::{MultiGridDriver, RawLaunch, RawStream};
use crate::types::Result;

/// The streams wait for each other neither before the launch nor after it: the caller sees to that.
const NO_SYNC: c_uint = CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC
    | CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC;

impl MultiGridDriver for Cuda {
    unsafe fn launch_grids(&self, grids: &[(&RawStream, RawLaunch<'_>)]) -> Result<()> {
        let _current = self.make_current()?;
        let mut arguments: Vec<Vec<_>> = (grids.iter())
            .map(|(_, launch)| argument_pointers(launch.kernel, launch.kernarg).collect())
            .collect();
        let mut entries: Vec<_> = (grids.iter().zip(&mut arguments))
            .map(|((stream, launch), arguments)| CUDA_LAUNCH_PARAMS {
                function: launch.function.0,
                gridDimX: launch.grid[0],
                gridDimY: launch.grid[1],
                gridDimZ: launch.grid[2],
                blockDimX: launch.block[0],
                blockDimY: launch.block[1],
                blockDimZ: launch.block[2],
                sharedMemBytes: launch.shared_bytes,
                hStream: stream.0,
                kernelParams: arguments.as_mut_ptr(),
            })
            .collect();
        let (count, entries) = (entries.len() as c_uint, entries.as_mut_ptr());
        // SAFETY: there are `count` entries, each with a pointer to each of its arguments; the
        // rest is the caller's.
        unsafe {
            call!(
                self.api,
                cuLaunchCooperativeKernelMultiDevice(entries, count, NO_SYNC)
            )
        }
        .map_err(|refusal| grids[0].1.explain(refusal))
    }
}
