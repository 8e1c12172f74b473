//! Cooperative launches across devices, on HIP.

use std::ffi::c_int;

use hip_sys::{Hip, hipDeviceAttribute_t, hipFunctionLaunchParams};

use super::Rocm;
use super::call::{call, pointer};
use super::module::parameters;
use super::release::Ability;
use crate::driver::{MultiGridDriver, RawLaunch, RawStream};
use crate::types::{Error, Result};

impl MultiGridDriver for Rocm {
    unsafe fn launch_grids(&self, grids: &[(&RawStream, RawLaunch<'_>)]) -> Result<()> {
        let _current = self.make_current()?;
        if !self.release.has(Ability::GridsOnAnyDevices) {
            self.check_devices_are_the_first(grids)?;
        }
        let mut arguments: Vec<_> = grids.iter().map(|grid| parameters(&grid.1)).collect();
        let entry = |((stream, launch), arguments): (&(&RawStream, RawLaunch<'_>), &mut Vec<_>)| {
            hipFunctionLaunchParams {
                function: pointer(launch.function.0),
                gridDimX: launch.grid[0],
                gridDimY: launch.grid[1],
                gridDimZ: launch.grid[2],
                blockDimX: launch.block[0],
                blockDimY: launch.block[1],
                blockDimZ: launch.block[2],
                sharedMemBytes: launch.shared_bytes,
                hStream: pointer(stream.0),
                kernelParams: arguments.as_mut_ptr(),
            }
        };
        let mut entries: Vec<_> = grids.iter().zip(&mut arguments).map(entry).collect();
        let (count, entries) = (entries.len() as u32, entries.as_mut_ptr());
        // The flag against waiting beforehand would also let a kernel overtake its stream.
        let flags = hip_sys::hipCooperativeLaunchMultiDeviceNoPostSync;
        // SAFETY: there are `count` entries, each with a pointer to each of its arguments; the
        // rest is the caller's.
        unsafe {
            call!(
                self.hip,
                hipModuleLaunchCooperativeKernelMultiDevice(entries, count, flags)
            )
        }
        .map_err(|refusal| grids[0].1.explain(refusal))
    }
}

impl Rocm {
    fn check_devices_are_the_first(&self, grids: &[(&RawStream, RawLaunch<'_>)]) -> Result<()> {
        for (rank, (stream, launch)) in (0..).zip(grids) {
            let mut device = 0;
            // SAFETY: the stream is live, and `device` is valid for a write.
            unsafe { call!(self.hip, hipStreamGetDevice(pointer(stream.0), &mut device)) }?;
            if device != rank {
                return Err(Error::Unlaunchable {
                    kernel: launch.kernel.name.clone(),
                    reason: format!(
                        "HIP {} launches cooperatively only across its first devices, and this \
                         launch uses device {device} but not device {rank}; choose the devices \
                         with HIP_VISIBLE_DEVICES",
                        self.release.0
                    ),
                });
            }
        }
        Ok(())
    }
}

pub(super) fn is_supported(hip: &Hip, ordinal: c_int) -> bool {
    let (mut value, attribute) = (
        0,
        hipDeviceAttribute_t::hipDeviceAttributeCooperativeMultiDeviceLaunch,
    );
    // SAFETY: `value` is valid for a write, and the runtime checks the rest.
    let asked = unsafe { call!(hip, hipDeviceGetAttribute(&mut value, attribute, ordinal)) };
    asked.is_ok() && value != 0 && hip.has("hipModuleLaunchCooperativeKernelMultiDevice")
}
