//! Transforms through rocFFT.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::Mutex;

use hip_rt::library::Lent;
use hip_rt::{Device, Result};

use super::plan::{Direction, Transform};
use crate::bindings::ROCFFT;
use crate::bindings::rocfft::*;
use crate::element::Type;
use crate::engine::{Handle, Opened, Vendor, lock, pointer};

struct Rocfft {
    api: &'static Functions,
    plan: Mutex<Handle>,
    workspace: usize,
}

pub(super) fn load(device: &Device) -> Result<&'static Functions> {
    static IS_SET_UP: Mutex<bool> = Mutex::new(false);
    let api = ROCFFT.load(device)?;
    let mut is_set_up = lock(&IS_SET_UP);
    if !*is_set_up {
        // SAFETY: it comes before any other call, and takes nothing.
        device.with_current(|| unsafe { api.rocfft_setup() })?;
        *is_set_up = true;
    }
    Ok(api)
}

pub(super) fn open(device: &Device, transform: &Transform) -> Opened<Transform> {
    let (api, shape) = (load(device)?, &transform.shape);
    let placement = match transform.is_in_place() {
        true => rocfft_placement_inplace,
        false => rocfft_placement_notinplace,
    };
    let kind = match (shape.is_real, transform.direction) {
        (false, Direction::Forward) => rocfft_transform_type_complex_forward,
        (false, Direction::Inverse) => rocfft_transform_type_complex_inverse,
        (true, Direction::Forward) => rocfft_transform_type_real_forward,
        (true, Direction::Inverse) => rocfft_transform_type_real_inverse,
    };
    let precision = match shape.precision {
        Type::F32 => rocfft_precision_single,
        _ => rocfft_precision_double,
    };
    // The contiguous axis comes first.
    let axes: Vec<usize> = shape.axes().iter().rev().copied().collect();
    let (rank, axes, packed) = (axes.len(), axes.as_ptr(), ptr::null_mut());
    // SAFETY: `axes` has `rank` lengths, the results have places, and the device is current.
    device.with_current(|| unsafe {
        let plan = Handle::new(|new| {
            api.rocfft_plan_create(
                new,
                placement,
                kind,
                precision,
                rank,
                axes,
                shape.batch,
                packed,
            )
        })?;
        let mut rocfft = Rocfft {
            api,
            plan: Mutex::new(plan),
            workspace: 0,
        };
        api.rocfft_plan_get_work_buffer_size(plan.get(), &mut rocfft.workspace)?;
        Ok(Box::new(rocfft) as _)
    })
}

impl Vendor<Transform> for Rocfft {
    fn workspace(&self, _: &Device, _: &Transform) -> Result<usize> {
        Ok(self.workspace)
    }

    unsafe fn queue(&self, transform: &Transform, lent: &Lent<'_>) -> Result<()> {
        let (api, (workspace, bytes)) = (self.api, lent.workspace());
        let (mut input, mut output) = (pointer(transform.input), pointer(transform.output));
        // SAFETY: the plan is locked and is for this transform, whose memory the caller lends.
        // `info` is read only during the call.
        unsafe {
            let info = Handle::new(|new| api.rocfft_execution_info_create(new))?.get();
            let mut execute = || {
                api.rocfft_execution_info_set_stream(info, lent.stream())?;
                if bytes != 0 {
                    api.rocfft_execution_info_set_work_buffer(info, workspace, bytes)?;
                }
                api.rocfft_execute(lock(&self.plan).get(), &mut input, &mut output, info)
            };
            execute().and(api.rocfft_execution_info_destroy(info))
        }
    }
}

impl Drop for Rocfft {
    fn drop(&mut self) {
        // SAFETY: a resource is dropped after its work.
        _ = unsafe { self.api.rocfft_plan_destroy(lock(&self.plan).get()) };
    }
}
