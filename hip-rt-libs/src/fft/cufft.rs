//! Transforms through cuFFT.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::Mutex;

use hip_rt::library::Lent;
use hip_rt::{Device, Result};

use super::plan::{Direction, Transform};
use crate::bindings::CUFFT;
use crate::bindings::cufft::*;
use crate::element::Type;
use crate::engine::{Opened, Vendor, lock, pointer};

struct Cufft {
    api: &'static Functions,
    /// Its stream and workspace are set for each call.
    plan: Mutex<cufftHandle>,
    workspace: usize,
}

pub(super) fn open(device: &Device, transform: &Transform) -> Opened<Transform> {
    let (api, shape) = (CUFFT.load(device)?, &transform.shape);
    let [single, double] = match (shape.is_real, transform.direction) {
        (false, _) => [CUFFT_C2C, CUFFT_Z2Z],
        (true, Direction::Forward) => [CUFFT_R2C, CUFFT_D2Z],
        (true, Direction::Inverse) => [CUFFT_C2R, CUFFT_Z2D],
    };
    let kind = if shape.precision == Type::F32 {
        single
    } else {
        double
    };
    let mut axes: Vec<i64> = shape.axes().iter().map(|&side| side as i64).collect();
    let (rank, axes, packed) = (axes.len() as i32, axes.as_mut_ptr(), ptr::null_mut());
    // SAFETY: `axes` has `rank` lengths, the results have places, and the device is current.
    device.with_current(|| unsafe {
        let mut plan = 0;
        api.cufftCreate(&mut plan)?;
        let mut cufft = Cufft {
            api,
            plan: Mutex::new(plan),
            workspace: 0,
        };
        api.cufftSetAutoAllocation(plan, 0)?;
        let (batch, bytes) = (shape.batch as i64, &mut cufft.workspace);
        api.cufftMakePlanMany64(
            plan, rank, axes, packed, 1, 0, packed, 1, 0, kind, batch, bytes,
        )?;
        Ok(Box::new(cufft) as _)
    })
}

impl Vendor<Transform> for Cufft {
    fn workspace(&self, _: &Device, _: &Transform) -> Result<usize> {
        Ok(self.workspace)
    }

    unsafe fn queue(&self, transform: &Transform, lent: &Lent<'_>) -> Result<()> {
        let (api, plan) = (self.api, lock(&self.plan));
        let (input, output) = (pointer(transform.input), pointer(transform.output));
        let direction = match transform.direction {
            Direction::Forward => cufftForward,
            Direction::Inverse => cufftInverse,
        };
        // SAFETY: the plan is locked and is for this transform, whose memory the caller lends.
        unsafe {
            api.cufftSetStream(*plan, lent.stream().cast())?;
            if self.workspace != 0 {
                api.cufftSetWorkArea(*plan, lent.workspace().0)?;
            }
            api.cufftXtExec(*plan, input, output, direction)
        }
    }
}

impl Drop for Cufft {
    fn drop(&mut self) {
        // SAFETY: a resource is dropped after its work.
        _ = unsafe { self.api.cufftDestroy(*lock(&self.plan)) };
    }
}
