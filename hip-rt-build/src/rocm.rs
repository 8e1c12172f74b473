//! Finding HIP's headers and AMD's device libraries for a compiler.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::files::entries;
use crate::variable::Variable;
use crate::{Error, Result, Toolchain};

/// Where a distribution's packages are.
const SYSTEM: &str = "/usr";

/// HIP's headers and AMD's device libraries.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rocm {
    pub headers: PathBuf,
    /// HIP's major and minor version.
    pub version: (u32, u32),
    pub libraries: PathBuf,
}

impl Rocm {
    pub fn belongs_to(&self, root: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        real(&self.headers) == real(&root.join("include"))
    }
}

pub(crate) enum Parts {
    Both(Rocm),
    /// Says which is missing.
    One(String),
    Neither,
}

/// Looks around the parents of the compilers' `bin` folders, and then in each installation.
pub(crate) fn find(
    toolchain: &Toolchain,
    hipcc_root: Option<PathBuf>,
    clang_root: Option<PathBuf>,
    base: &Path,
) -> Result<Parts> {
    if toolchain.standalone {
        return Ok(Parts::Neither);
    }
    // ROCm keeps clang in `bin`, `llvm/bin` or `lib/llvm/bin`. A distribution's clang belongs to
    // no ROCm, so the one that the runtime will take comes before the distribution's.
    let around_clang = clang_root.iter().flat_map(|root| root.ancestors().take(3));
    let around_clang: Vec<_> = around_clang
        .filter(|root| root.parent().is_some() && *root != Path::new(SYSTEM))
        .map(Path::to_owned)
        .collect();
    let hipcc_root = Vec::from_iter(hipcc_root);
    let installations = hip_rt_toolkit::installations().into_iter();
    let others: Vec<_> = (installations.map(|installation| installation.root))
        .chain([SYSTEM.into()])
        .collect();

    let named = |given: &Option<PathBuf>, variable: Variable| {
        given
            .clone()
            .or_else(|| variable.path())
            .map(|folder| base.join(folder))
    };
    let roots = hipcc_root.iter().chain(&around_clang).chain(&others);
    let headers = folder_with(
        "hip/hip_runtime.h",
        named(&toolchain.headers, Variable::HEADERS),
        roots.map(|root| root.join("include")),
    )?;
    // Bitcode must suit the clang that reads it, wherever hipcc is.
    let roots = around_clang.iter().chain(&hipcc_root).chain(&others);
    let libraries = folder_with(
        "ocml.bc",
        named(&toolchain.device_libraries, Variable::LIBRARIES),
        roots.flat_map(|root| library_folders(root)),
    )?;
    Ok(match (headers, libraries) {
        (Some(headers), Some(libraries)) => Parts::Both(Rocm {
            version: hip_version(&headers).unwrap_or((5, 0)),
            headers,
            libraries,
        }),
        (Some(headers), None) => Parts::One(format!(
            "{} has HIP's headers, but no `ocml.bc` was found; set HIP_DEVICE_LIB_PATH",
            headers.display()
        )),
        (None, Some(libraries)) => Parts::One(format!(
            "{} has the device libraries, but no `hip/hip_runtime.h` was found; set \
             HIP_RT_HIP_INCLUDE",
            libraries.display()
        )),
        (None, None) => Parts::Neither,
    })
}

fn library_folders(root: &Path) -> Vec<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let names = ["", "lib/llvm", "lib", "lib64", &multiarch];
    let mut parents = Vec::from(names.map(|name| root.join(name)));
    for clang in ["lib/clang", "lib64/clang", "lib/llvm/lib/clang"] {
        for resources in entries(&root.join(clang)) {
            parents.extend([resources.join("lib"), resources]);
        }
    }
    parents
        .iter()
        .map(|parent| parent.join("amdgcn/bitcode"))
        .collect()
}

/// The folder that holds `file`: the one that was named, or else the first of `usual`.
fn folder_with(
    file: &str,
    named: Option<PathBuf>,
    mut usual: impl Iterator<Item = PathBuf>,
) -> Result<Option<PathBuf>> {
    match named {
        Some(folder) if folder.join(file).is_file() => Ok(Some(folder)),
        Some(folder) => Err(Error::Options(format!(
            "`{}` has no `{file}`; name the folder that does",
            folder.display()
        ))),
        None => Ok(usual.find(|folder| folder.join(file).is_file())),
    }
}

fn hip_version(headers: &Path) -> Option<(u32, u32)> {
    let text = fs::read_to_string(headers.join("hip/hip_version.h")).ok()?;
    let number = |name| {
        text.split_once(name)?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    Some((number("HIP_VERSION_MAJOR")?, number("HIP_VERSION_MINOR")?))
}
