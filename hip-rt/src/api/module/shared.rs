//! The one instance that a declared type has on each device.

use std::any::TypeId;
use std::sync::Arc;

use hip_rt_codeobj::{Error as ImageError, Image, Program};

use super::{Ownership, best_code, load_inert, wrong_target};
use crate::api::{Device, Module};
use crate::types::Result;

impl Module {
    /// The instance that `owner` has on `device`, loaded from the first of `images` that suits it.
    pub(crate) fn shared(device: &Device, images: &[&[u8]], owner: TypeId) -> Result<Self> {
        device.context().check()?;
        let all = &device.core().shared_modules;
        let slot = Arc::clone(all.lock().entry(owner).or_default());
        let instance = slot.get_or_try_init(|| {
            let program = select_among(images, device)
                .map_err(|cause| wrong_target::explain(cause, device))?;
            load_inert(device, program)
        })?;
        Ok(Self::new(device, Arc::clone(instance), Ownership::Device))
    }
}

/// If none suits the device, the error lists the targets of them all.
fn select_among(images: &[&[u8]], device: &Device) -> Result<Program, ImageError> {
    let (last, others) = images
        .split_last()
        .map_or((&[][..], images), |(last, others)| (*last, others));
    let mut other_targets = Vec::new();
    for image in others {
        match best_code(&Image::parse(image)?, device) {
            Err(ImageError::WrongTarget { available, .. }) => other_targets.extend(available),
            selected => return selected,
        }
    }
    best_code(&Image::parse(last)?, device).map_err(|mut error| {
        if let ImageError::WrongTarget { available, .. } = &mut error {
            available.splice(..0, other_targets);
        }
        error
    })
}
