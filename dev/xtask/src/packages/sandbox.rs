//! A folder outside the checkout, with the packages unpacked in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use hip_rt_testkit::{repository, toolchains};
use tempfile::TempDir;

use super::{INSTALLED, LIBRARIES};
use crate::process::{self, run, user_command};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Sandbox {
    folder: TempDir,
    /// Inside the repository's target folder, so that other people's crates are compiled once.
    target: PathBuf,
}

impl Sandbox {
    /// Runs `cargo package`, and unpacks the results.
    pub fn new() -> Result<Self> {
        ensure!(
            toolchains::oldest_rust().is_dir(),
            "Rust {} is not installed; run `cargo xtask setup`",
            toolchains::OLDEST_RUST
        );
        let sandbox = Self {
            folder: tempfile::tempdir()?,
            target: process::target_folder()?.join("packages"),
        };

        // The builds that follow verify more than Cargo's own would.
        let mut cargo = process::cargo();
        cargo.current_dir(repository());
        cargo.args(["package", "--quiet", "--no-verify", "--allow-dirty"]);
        cargo.arg("--target-dir").arg(&sandbox.target);
        cargo.args(LIBRARIES.map(|(package, _)| format!("--package={package}")));
        run(cargo.args(INSTALLED.map(|package| format!("--package={package}"))))?;

        for package in INSTALLED {
            sandbox.unpack(package, &sandbox.path(package))?;
        }
        for (package, _) in LIBRARIES {
            sandbox.unpack(package, &sandbox.libraries().join(package))?;
        }
        let members = LIBRARIES.map(|(package, _)| package);
        let workspace = format!("[workspace]\nresolver = \"3\"\nmembers = {members:?}\n");
        fs::write(sandbox.libraries().join("Cargo.toml"), workspace)?;
        lock(&sandbox.libraries())?;

        // What stands in for the registry, here and in the folders below.
        let patches = members.map(|name| format!("{name}.path = \"libraries/{name}\"\n"));
        let config = format!("[patch.crates-io]\n{}", patches.concat());
        fs::create_dir(sandbox.path(".cargo"))?;
        fs::write(sandbox.path(".cargo/config.toml"), config)?;
        Ok(sandbox)
    }

    fn unpack(&self, package: &str, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let archive = (self.target).join(format!("package/{package}-{VERSION}.crate"));
        // Every file in a package has one date, by which Cargo would take it for unchanged.
        let options = ["--extract", "--touch", "--strip-components=1", "--file"];
        let mut tar = Command::new("tar");
        run(tar.current_dir(folder).args(options).arg(archive))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A workspace of the libraries.
    pub fn libraries(&self) -> PathBuf {
        self.path("libraries")
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The oldest Cargo, started in `folder`, with settings that build quickly.
    pub fn cargo(&self, folder: &Path) -> Command {
        let programs = toolchains::oldest_rust().join("bin");
        let mut cargo = user_command(programs.join("cargo"));
        cargo.current_dir(folder).envs([
            ("RUSTC", programs.join("rustc")),
            ("RUSTDOC", programs.join("rustdoc")),
            ("CARGO_TARGET_DIR", self.target.clone()),
        ]);
        cargo.envs([
            ("CARGO_INCREMENTAL", "0"),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_TERM_QUIET", "true"),
        ]);
        cargo.arg("--config=profile.dev.package.hip-rt-emu.opt-level=0");
        // For rustdoc's JSON. Build scripts watch the variable, so it never changes.
        cargo.env("RUSTC_BOOTSTRAP", LIBRARIES.map(|(_, name)| name).join(","));
        cargo
    }
}

/// Gives a workspace the repository's versions of other people's crates.
pub fn lock(workspace: &Path) -> Result<()> {
    let file = "Cargo.lock";
    fs::copy(repository().join(file), workspace.join(file))?;
    Ok(())
}
