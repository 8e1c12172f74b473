//! The kinds of device.

use std::{env, fmt};

use super::Error;

/// A kind of device. One program can hold devices of several at once.
///
/// [`Device::new`](crate::Device::new) uses [`Backend::selected`]; [`Backend::device`] chooses in
/// code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// AMD GPUs, through `libamdhip64`.
    Rocm,
    /// NVIDIA GPUs, through `libcuda`.
    Cuda,
    /// AMD machine code run on the CPU. Needs the feature `emulator`.
    Emulator,
    /// The devices of the server that `HIP_RT_REMOTE` starts. Needs the feature `remote`.
    Remote,
}

impl Backend {
    /// Every backend, whether or not this machine and this build have it.
    pub const ALL: &[Self] = &[Self::Rocm, Self::Cuda, Self::Emulator, Self::Remote];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rocm => "rocm",
            Self::Cuda => "cuda",
            Self::Emulator => "emulator",
            Self::Remote => "remote",
        }
    }

    /// The end of a message that names each variable which is set and can hide a device.
    pub(crate) fn hiding(self) -> String {
        let names: &[_] = match self {
            Self::Rocm => &[
                "HIP_VISIBLE_DEVICES",
                "CUDA_VISIBLE_DEVICES",
                "ROCR_VISIBLE_DEVICES",
                "GPU_DEVICE_ORDINAL",
            ],
            Self::Cuda => &["CUDA_VISIBLE_DEVICES"],
            Self::Emulator | Self::Remote => &[],
        };
        // AMD's runtime does not start with an override that it cannot read.
        let set = [
            settings(|name| names.contains(&name)),
            self.target_overrides(),
        ]
        .concat();
        match set.is_empty() {
            true => String::new(),
            false => format!("; devices may be hidden by {}", set.join(" and ")),
        }
    }

    /// The variables that are set and make the runtime report another target, with their values.
    pub(crate) fn target_overrides(self) -> Vec<String> {
        settings(|name| self == Self::Rocm && name.starts_with("HSA_OVERRIDE_GFX_VERSION"))
    }

    pub(crate) fn unavailable(self, reason: impl fmt::Display) -> Error {
        Error::BackendUnavailable {
            backend: self,
            reason: reason.to_string(),
        }
    }
}

/// `NAME=value` for each variable that is set and wanted, even if it is empty.
fn settings(is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let set = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&is_wanted));
    let mut settings: Vec<_> = set
        .map(|(name, value)| format!("{}={}", name.display(), value.display()))
        .collect();
    settings.sort();
    settings
}

/// The name that `HIP_RT_BACKEND` takes.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
