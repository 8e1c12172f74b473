//! Installs a release of HIP from a newer Debian into a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use hip_rt_testkit::{Stack, repository, toolchains};

use super::older_glibc;
use super::private_apt::PrivateApt;
use crate::process::run;

const RUNTIME: &str = "libamdhip64-dev";

const LIBRARIES: [&str; 6] = [
    "librocblas-dev",
    "libhipblaslt-dev",
    "libhipblas-common-dev",
    "librocfft-dev",
    "librocrand-dev",
    "librccl-dev",
];

/// Those whose kernels of matrix products are kept. The others' would take a gigabyte more.
const TARGETS: [&str; 2] = ["gfx90a", "gfx1100"];

const NEWER_RUNTIME: &str = "libnewer_runtime.so";

/// Replaces what is installed, if anything is.
pub fn install(apt: &PrivateApt, stack: Stack, with_libraries: bool) -> Result<()> {
    let offer = apt.offer(RUNTIME, stack.release())?;
    println!(
        "installing HIP {} from Debian {}",
        offer.version, offer.suite
    );
    let scratch = tempfile::tempdir_in(toolchains::root())?;
    let libraries = if with_libraries { &LIBRARIES[..] } else { &[] };
    let packages = [&[RUNTIME], libraries].concat();
    apt.unpack(&packages, &offer.suite, scratch.path())?;

    let (usr, staged) = (scratch.path().join("usr"), scratch.path().join("staged"));
    fs::create_dir_all(staged.join("llvm/lib"))?;
    fs::rename(usr.join("lib/x86_64-linux-gnu"), staged.join("lib"))?;
    fs::rename(usr.join("include"), staged.join("include"))?;
    for entry in fs::read_dir(usr.join("lib"))? {
        // comgr looks here for the compiler's own headers, such as `stddef.h`.
        let headers = entry?.path().join("lib/clang");
        if headers.is_dir() {
            fs::rename(headers, staged.join("llvm/lib/clang"))?;
        }
    }
    if with_libraries {
        prepare_libraries(&staged.join("lib"))?;
    }
    make_loadable(&staged.join("lib"))?;

    // The folder gets its name last, so that an interrupted run leaves nothing that looks installed.
    let folder = toolchains::debian_hip(stack.release());
    if folder.exists() {
        fs::rename(&folder, scratch.path().join("old"))?;
    }
    Ok(fs::rename(staged, folder)?)
}

fn prepare_libraries(folder: &Path) -> Result<()> {
    let mut compiler = Command::new("cc");
    compiler
        .args(["-O2", "-shared", "-fPIC", "-o"])
        .arg(folder.join(NEWER_RUNTIME));
    run(compiler.arg(repository().join("dev/xtask/src/setup/newer_runtime.c")))?;

    for file in ["rocblas", "hipblaslt", "rocfft"].map(|name| files_below(&folder.join(name))) {
        for file in file? {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
            let target = words.find(|word| word.starts_with("gfx"));
            if target.is_some_and(|target| !TARGETS.contains(&target)) {
                fs::remove_file(&file)?;
            } else if name == "rocfft_rtc_helper" {
                adapt(&file, "$ORIGIN/../..")?;
            }
        }
    }
    Ok(())
}

fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            inner if inner.is_dir() => files.extend(files_below(&inner)?),
            file => files.push(file),
        }
    }
    Ok(files)
}

/// `search` is where `file` finds the other libraries.
fn adapt(file: &Path, search: &str) -> Result<()> {
    // One at a time, since patchelf can spoil a file when it does both.
    if older_glibc::adapt(file)? {
        run(Command::new("patchelf")
            .args(["--add-needed", NEWER_RUNTIME])
            .arg(file))?;
    }
    run(Command::new("patchelf")
        .args(["--set-rpath", search])
        .arg(file))
}

/// Makes the libraries in `folder` find each other, and do with the system's glibc.
fn make_loadable(folder: &Path) -> Result<()> {
    let mut libraries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_file() && entry.file_name().to_string_lossy().contains(".so") {
            let library = entry.path();
            adapt(&library, "$ORIGIN")?;
            libraries.push(library);
        }
    }
    let linked = Command::new("ldd").arg("-r").args(libraries).output()?;
    let report = String::from_utf8_lossy(&[linked.stdout, linked.stderr].concat()).into_owned();
    let missing: Vec<&str> = (report.lines())
        .filter(|line| line.contains("undefined symbol") || line.contains("not found"))
        .collect();
    ensure!(
        missing.is_empty(),
        "this build needs more than Debian 12 has:\n{}",
        missing.join("\n")
    );
    Ok(())
}
