//! Launches with their own events on HIP.

use std::ptr;

use super::Rocm;
use super::call::{call, pointer};
use super::module::with_extra;
use crate::driver::{RawEvent, RawLaunch, RawStream, TimedLaunchDriver};
use crate::types::Result;

impl TimedLaunchDriver for Rocm {
    unsafe fn launch_timed(
        &self,
        stream: &RawStream,
        launch: &RawLaunch<'_>,
        events: [&RawEvent; 2],
    ) -> Result<()> {
        let _current = self.make_current()?;
        // This call counts threads, whose number along each axis was checked to fit.
        let [x, y, z] = [0, 1, 2].map(|axis| launch.grid[axis] * launch.block[axis]);
        let ([bx, by, bz], shared) = (launch.block, launch.shared_bytes as usize);
        let (function, stream, params) = (
            pointer(launch.function.0),
            pointer(stream.0),
            ptr::null_mut(),
        );
        let [start, end] = events.map(|event| pointer(event.0));
        // SAFETY: as for a plain launch, and the events are live.
        with_extra(launch.kernarg, |extra| unsafe {
            call!(
                self.hip,
                hipExtModuleLaunchKernel(
                    function, x, y, z, bx, by, bz, shared, stream, params, extra, start, end, 0
                )
            )
        })
    }
}
