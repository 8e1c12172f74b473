//! The environment.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// The variables that a build reads.
#[derive(Clone, Copy)]
pub(crate) struct Variable(pub &'static str);

impl Variable {
    pub const TARGETS: Self = Self("HIP_RT_TARGETS");
    pub const EXTRA_TARGETS: Self = Self("HIP_RT_EXTRA_TARGETS");
    pub const EMULATOR: Self = Self("HIP_RT_EMULATOR");
    pub const MODE: Self = Self("HIP_RT_BUILD");
    pub const COMPILER: Self = Self("HIP_RT_COMPILER");
    pub const PTX_COMPILER: Self = Self("HIP_RT_PTX_COMPILER");
    pub const HEADERS: Self = Self("HIP_RT_HIP_INCLUDE");
    pub const LIBRARIES: Self = Self("HIP_DEVICE_LIB_PATH");
    pub const CUDA: Self = Self("CUDA_PATH");
    pub const DOCS_RS: Self = Self("DOCS_RS");

    pub const WATCHED: [Self; 8] = [
        Self::TARGETS,
        Self::EXTRA_TARGETS,
        Self::MODE,
        Self::COMPILER,
        Self::PTX_COMPILER,
        Self::HEADERS,
        Self::LIBRARIES,
        Self::CUDA,
    ];

    /// The value, unless it is empty.
    pub fn get(self) -> Option<OsString> {
        env::var_os(self.0).filter(|value| !value.is_empty())
    }

    pub fn path(self) -> Option<PathBuf> {
        self.get().map(PathBuf::from)
    }

    pub fn text(self) -> Option<String> {
        self.get().map(|value| value.to_string_lossy().into_owned())
    }
}
