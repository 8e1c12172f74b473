//! Telling the system's loader to take our library for libamdhip64.
//!
//! Links with each of that library's names satisfy a program where no ROCm is installed. Preloading
//! puts our functions first even where an `RPATH` leads to AMD's.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hip_sys::Hip;

use crate::Result;

const LIBRARY: &str = "hip-rt-exec";
const PRELOADED: &str = "libhip-rt-exec.so";
const NAMES: [&str; 5] = [
    PRELOADED,
    "libamdhip64.so",
    "libamdhip64.so.5",
    "libamdhip64.so.6",
    "libamdhip64.so.7",
];

pub fn substitute_library(program: &mut Command) -> Result<()> {
    let folder = folder_of_links(&library()?)?;
    let mut preloads = vec![folder.join(PRELOADED)];
    // `LD_PRELOAD` splits at spaces, and `LD_LIBRARY_PATH` finds a bare name.
    if has_space(&folder) {
        preloads[0] = PRELOADED.into();
    }

    // From inside the program, a search for AMD's runtime would find only the links.
    match Hip::load() {
        Ok(hip) => {
            program.env("HIP_RT_LIBRARY", hip.path());
            // A runtime that brings its own needs that one, and the program would load another.
            let cpp = hip.path().with_file_name("libstdc++.so.6");
            let is_systems = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"]
                .iter()
                .any(|root| cpp.starts_with(root));
            preloads.extend(Some(cpp).filter(|cpp| cpp.exists() && !is_systems && !has_space(cpp)));
        }
        Err(error) if asks_for_rocm() => return Err(error.into()),
        Err(_) => _ = program.env_remove("HIP_RT_LIBRARY"),
    }
    for (name, ours) in [("LD_LIBRARY_PATH", vec![folder]), ("LD_PRELOAD", preloads)] {
        let mut value = env::join_paths(ours).map_err(
            |_| "the loader takes no path with a colon; set XDG_CACHE_HOME to a folder without one",
        )?;
        if let Some(inherited) = variable(name) {
            value.extend([":".into(), inherited]);
        }
        program.env(name, value);
    }
    Ok(())
}

fn library() -> Result<PathBuf> {
    let library = env::current_exe()?.with_file_name(LIBRARY);
    if !library.is_file() {
        return Err(format!(
            "{} is missing; build or install the package `{LIBRARY}` as you did this command",
            library.display()
        )
        .into());
    }
    Ok(library)
}

/// One for each copy of the library. It outlasts the command, which the program replaces, and is
/// never in a shared temporary folder, where another user could plant code.
fn folder_of_links(library: &Path) -> Result<PathBuf> {
    let caches = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = (caches.filter(|folder| folder.is_absolute()))
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .ok_or("there is no home folder; set XDG_CACHE_HOME")?;
    let mut hasher = DefaultHasher::new();
    library.hash(&mut hasher);
    let folder = caches.join(format!("hip-rt/exec/{:016x}", hasher.finish()));

    let link = |name| match symlink(library, folder.join(name)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked,
    };
    let linked = fs::create_dir_all(&folder).and_then(|()| NAMES.into_iter().try_for_each(link));
    linked.map_err(|error| {
        let remedy = "set XDG_CACHE_HOME to a folder that you may write";
        format!(
            "cannot make links in {}: {error}; {remedy}",
            folder.display()
        )
    })?;
    Ok(folder)
}

fn asks_for_rocm() -> bool {
    env::var("HIP_RT_BACKEND").is_ok_and(|name| name.trim().eq_ignore_ascii_case("rocm"))
}

fn has_space(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().contains(&b' ')
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
