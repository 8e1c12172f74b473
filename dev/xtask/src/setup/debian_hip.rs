//! Installs a release of HIP from a newer Debian into a folder of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use hip_rt_testkit::{Stack, toolchains};

use super::older_glibc;
use super::private_apt::PrivateApt;
use crate::process::run;

const RUNTIME: &str = "libamdhip64-dev";

pub fn install(apt: &PrivateApt, stack: Stack) -> Result<()> {
    let offer = apt.offer(RUNTIME, stack.release())?;
    println!(
        "installing HIP {} from Debian {}",
        offer.version, offer.suite
    );
    let scratch = tempfile::tempdir_in(toolchains::root())?;
    apt.unpack(&[RUNTIME], &offer.suite, scratch.path())?;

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
    make_loadable(&staged.join("lib"))?;

    // The folder gets its name last, so that an interrupted run leaves nothing that looks installed.
    Ok(fs::rename(staged, toolchains::debian_hip(stack.release()))?)
}

/// Makes the libraries in `folder` find each other, and do with the system's glibc.
fn make_loadable(folder: &Path) -> Result<()> {
    let mut libraries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_file() && entry.file_name().to_string_lossy().contains(".so") {
            let library = entry.path();
            older_glibc::adapt(&library)?;
            run(Command::new("patchelf")
                .args(["--set-rpath", "$ORIGIN"])
                .arg(&library))?;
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
