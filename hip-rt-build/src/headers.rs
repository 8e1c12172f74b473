//! Our own headers, which serve PTX, CUDA source, and AMD targets where ROCm's are missing.

use std::path::Path;

use hip_rt_toolkit::headers::{
    CUDA, Header, NARROW_FLOATS, OVER_CLANG, OVER_CUDA, all_texts, shielded,
};

use crate::{Build, Result, files};

/// The device side of HIP.
pub(crate) const HIP_FOLDER: &str = "include";
/// CUDA's names, kept apart since they must not hide nvcc's.
pub(crate) const CUDA_FOLDER: &str = "include-cuda";
/// What old releases of ROCm lack.
pub(crate) const SUPPLEMENT_FOLDER: &str = "include-supplement";

const FOLDERS: [(&str, &[&[Header]]); 3] = [
    (HIP_FOLDER, &[OVER_CLANG, OVER_CUDA, NARROW_FLOATS]),
    (CUDA_FOLDER, &[CUDA]),
    (SUPPLEMENT_FOLDER, &[NARROW_FLOATS]),
];

pub(crate) fn write(parent: &Path, build: &Build) -> Result<()> {
    for (folder, sets) in FOLDERS {
        for (name, text) in sets.concat() {
            let text = shielded(text, build.defines.iter().map(|(name, _)| &**name));
            files::write(&parent.join(folder).join(name), text.as_bytes())?;
        }
    }
    Ok(())
}

/// Changes whenever a header does.
pub(crate) fn fingerprint() -> String {
    format!("{:x}", md5::compute(all_texts()))
}
