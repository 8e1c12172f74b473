//! The kinds of device.

use std::fmt;

use super::Error;

/// A kind of device. One program can hold devices of several at once.
///
/// [`Device::new`] uses [`Backend::selected`]; [`Backend::device`] chooses in code.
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

    pub(crate) fn unavailable(self, reason: impl fmt::Display) -> Error {
        Error::BackendUnavailable {
            backend: self,
            reason: reason.to_string(),
        }
    }
}

/// The name that `HIP_RT_BACKEND` takes.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
