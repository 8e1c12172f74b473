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
/// Wrappers that keep the build's definitions from ROCm's headers.
pub(crate) const SHIELD_FOLDER: &str = "include-shield";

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

/// Wraps each of HIP's headers in `rocm`, which use `T` and `N` as names of their own. A name with
/// an underscore may be one of their switches, so it still reaches them.
pub(crate) fn write_shields(folder: &Path, rocm: &Path, build: &Build) -> Result<()> {
    let defined = build.defines.iter().map(|(name, _)| &**name);
    let plain: Vec<_> = defined.filter(|name| !name.contains('_')).collect();
    if plain.is_empty() {
        return Ok(());
    }
    let public = files::entries(&rocm.join("hip")).filter(|path| path.is_file());
    let public = public.filter_map(|path| Some(format!("hip/{}", path.file_name()?.to_str()?)));
    for name in public.chain(["__clang_hip_runtime_wrapper.h".to_owned()]) {
        let text = shielded(&format!("#include_next <{name}>\n"), plain.iter().copied());
        files::write(&folder.join(name), text.as_bytes())?;
    }
    Ok(())
}

/// Changes whenever a header does.
pub(crate) fn fingerprint() -> String {
    format!("{:x}", md5::compute(all_texts()))
}
