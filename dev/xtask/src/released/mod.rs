//! `cargo xtask released`: what worked with the release still works.
//!
//! The release's files come from a committed archive, so a checkout with no history will do.

mod api;
#[cfg(test)]
mod api_tests;
mod examples;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use hip_rt_testkit::{fixture, repository};

use crate::process::{self, stdout, timed};
#[cfg(feature = "packages")]
pub use api::split_impl;

const COMMIT: &str = "e4491311aa60cce048fa5e879b1e3445849deead";

/// What `git archive --format=tar.gz -9` writes for [`COMMIT`] and [`PATHS`].
const ARCHIVE: &str = "release-0.1.0.tar.gz";

const PATHS: [&str; 8] = [
    "api",
    "hip-sys/src/generated",
    "fixtures/formats",
    // The examples, their helper, and the build script with the two files that it includes.
    "examples",
    "src/lib.rs",
    "build.rs",
    "testkit/src/toolchains.rs",
    "xtask/src/catalog.rs",
];

pub fn run(arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "`released` takes no options");
    let release = unpack()?;
    timed("the archive", || check_archive(&release))?;
    timed("the released API", || api::check(&release))?;
    timed("the released files", || check_formats(&release))?;
    timed("the released examples", || examples::check(&release))
}

/// Fails if the listings in `api/` have lost something that was released.
#[cfg(feature = "packages")]
pub fn check_api() -> Result<()> {
    api::check(&unpack()?)
}

/// Always to one folder and with the commit's dates, so that Cargo need not build twice.
fn unpack() -> Result<PathBuf> {
    let folder = process::target_folder()?.join("released/source");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let mut tar = Command::new("tar");
    tar.current_dir(&folder).args(["--extract", "--file"]);
    process::run(tar.arg(fixture(ARCHIVE)))?;
    Ok(folder)
}

/// Where Git has the release's commit, the archive must hold that commit's files.
fn check_archive(release: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(repository());
        git.env("GIT_INDEX_FILE", scratch.path().join("index"));
        git
    };
    let read = (git().args(["read-tree", COMMIT]).stderr(Stdio::null())).status();
    if !read.is_ok_and(|status| status.success()) {
        println!("this checkout lacks {COMMIT}, so the archive is not compared with it");
        return Ok(());
    }
    let mut diff = git();
    diff.arg("--work-tree").arg(release);
    let changed = stdout(diff.args(["diff", "--name-only", "--"]).args(PATHS))?;
    ensure!(
        changed.is_empty(),
        "fixtures/{ARCHIVE} differs from {COMMIT} in:\n{changed}"
    );
    Ok(())
}

/// The tests of each format open its sample in `fixtures/formats`, which must be the release's.
fn check_formats(release: &Path) -> Result<()> {
    for name in files_in(&release.join("fixtures/formats"))? {
        let path = Path::new("fixtures/formats").join(name);
        ensure!(
            fs::read(repository().join(&path)).ok() == Some(fs::read(release.join(&path))?),
            "{} is not the file that was released; restore it, and give a new version of the \
             format a sample of its own",
            path.display()
        );
    }
    Ok(())
}

/// The names in a folder, in order.
fn files_in(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).with_context(|| format!("no {}", folder.display()))?;
    let mut names = entries
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}
