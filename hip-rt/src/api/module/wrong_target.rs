//! Other ways out than rebuilding, when an image has no code for a device.

use std::sync::Arc;

use hip_rt_codeobj::{Error as ImageError, Target};

use crate::api::Device;
use crate::types::Error;

/// The error for `cause`, which arose while choosing code for `device`.
pub(super) fn explain(cause: ImageError, device: &Device) -> Error {
    let mut advice = String::new();
    if let ImageError::WrongTarget { available, .. } = &cause {
        let can_run = |target: &str| {
            (target.parse::<Target>())
                .is_ok_and(|target| available.iter().any(|code| code.runs_on(&target)))
        };
        let mut siblings = device.core().family_targets.iter().enumerate();
        if let Some((ordinal, target)) = siblings.find(|(_, target)| can_run(target)) {
            advice += &format!(
                "; device {ordinal} ({target}) can run it as it is, so you can open \
                 `Device::new({ordinal})` instead, and `Device::best()` passes over an integrated GPU"
            );
        }
        for setting in device.backend().target_overrides() {
            advice += &format!("; {setting} is set, which changes the target that HIP reports");
        }
    }
    Error::Image {
        path: None,
        cause: Arc::new(cause),
        advice: advice.into(),
    }
}
