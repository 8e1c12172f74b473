//! The files of kernels that rocBLAS and hipBLASLt read at their first product. If the device has
//! none, rocBLAS ends the process, so we look first.

use std::path::{Path, PathBuf};
use std::{env, fs};

use hip_rt::{Device, Result};

/// `file` is the library, `name` its folder beside it, and `variable` what names another.
pub(super) fn check_kernels(
    device: &Device,
    file: &Path,
    name: &str,
    variable: &str,
) -> Result<()> {
    let target = device
        .properties()
        .target
        .split(':')
        .next()
        .unwrap_or_default();
    let folders = match env::var_os(variable) {
        Some(folder) => vec![folder.into()],
        None => usual_folders(file, name),
    };
    if folders.iter().any(|folder| has_index(folder, target)) {
        return Ok(());
    }
    Err(device.unsupported(format!(
        "{}, which has no kernels for {target} in {}; install a release that has, or name their \
         folder in {variable}",
        file.display(),
        folders.first().map_or(file, |folder| folder).display(),
    )))
}

/// AMD's own layout comes first. Debian adds a level for the library's version.
fn usual_folders(file: &Path, name: &str) -> Vec<PathBuf> {
    let real = file.canonicalize().ok();
    let mut folders = Vec::new();
    for beside in [Some(file), real.as_deref()]
        .into_iter()
        .flatten()
        .filter_map(Path::parent)
    {
        let versions = fs::read_dir(beside.join(name))
            .into_iter()
            .flatten()
            .flatten();
        let roots = [
            beside.join(name),
            beside.join("..").join(name),
            beside.into(),
        ];
        let roots = roots.into_iter().chain(versions.map(|entry| entry.path()));
        folders.extend(roots.map(|root| root.join("library")));
    }
    folders.sort_by_key(|folder| !folder.is_dir());
    folders
}

fn has_index(folder: &Path, target: &str) -> bool {
    let stems = ["_lazy_", "_"].map(|kind| format!("TensileLibrary{kind}{target}"));
    let mut files = (stems.iter().map(String::as_str).chain(["TensileLibrary"]))
        .flat_map(|stem| ["dat", "dat.zlib", "yaml"].map(|ending| format!("{stem}.{ending}")));
    files.any(|file| folder.join(&file).is_file() || folder.join(target).join(&file).is_file())
}
