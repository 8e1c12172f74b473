//! What a source file holds.

use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    /// HIP or CUDA.
    Cpp,
    Assembly,
    LlvmIr,
}

impl Language {
    pub fn of(source: &Path) -> Self {
        match source.extension().and_then(|ending| ending.to_str()) {
            Some("s") => Self::Assembly,
            Some("ll") => Self::LlvmIr,
            _ => Self::Cpp,
        }
    }
}

pub(crate) fn is_named_as_cuda(source: &Path) -> bool {
    source.extension().is_some_and(|ending| ending == "cu")
}

/// Whether including `header` makes a `.cu` file HIP. Clang itself includes `hip_version.h`.
pub(crate) fn is_hip_header(header: &Path) -> bool {
    let name = header.file_name().unwrap_or_default().to_string_lossy();
    let is_in_hip = header
        .parent()
        .is_some_and(|folder| folder.ends_with("hip"));
    is_in_hip && name.starts_with("hip_") && name != "hip_version.h"
}
