//! Does what a new user does: builds the README's program, and installs the command.

use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use hip_rt_testkit::{fixture, repository};

use super::sandbox::{Sandbox, VERSION, lock};
use super::{INSTALLED, read};
use crate::markdown::code_blocks;
use crate::process::{run, stdout, user_command};

/// Where the crates come from.
pub enum Origin {
    Packages,
    Git { url: String },
}

impl Origin {
    /// A repository whose only commit is the working tree.
    pub fn git(sandbox: &Sandbox) -> Result<Self> {
        // Cargo keeps a clone for each URL, so this one is always the same.
        let folder = sandbox.target().join("hip-rt.git");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let git = || {
            let mut git = Command::new("git");
            git.current_dir(repository()).env("GIT_DIR", &folder);
            git.args(["-c", "user.name=xtask", "-c", "user.email="]);
            git.env("GIT_CONFIG_GLOBAL", "/dev/null");
            git
        };
        run(git().args(["init", "--quiet", "--bare"]))?;
        run(git().args(["--work-tree=.", "add", "--all"]))?;
        run(git().args(["--work-tree=.", "commit", "--quiet", "--message=Snapshot"]))?;
        let url = format!("file://{}", folder.display());
        Ok(Self::Git { url })
    }

    /// An empty folder. Only the one for packages is below the settings that supply them.
    fn folder(&self, sandbox: &Sandbox) -> Result<tempfile::TempDir> {
        Ok(match self {
            Self::Packages => tempfile::tempdir_in(sandbox.path("")),
            Self::Git { .. } => tempfile::tempdir(),
        }?)
    }

    /// `line` of a manifest, with this origin in place of any path or version.
    fn redirect(&self, line: &str) -> String {
        let parts = (line.split_once("path = \""))
            .or_else(|| line.split_once("version = \""))
            .and_then(|(before, value)| Some((before, value.split_once('"')?.1)));
        match (parts, self) {
            (None, _) => format!("{line}\n"),
            (Some((before, after)), Self::Packages) => {
                format!("{before}version = {VERSION:?}{after}\n")
            }
            (Some((before, after)), Self::Git { url }) => format!("{before}git = {url:?}{after}\n"),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Packages => "the packages",
            Self::Git { .. } => "Git",
        })
    }
}

/// Makes a crate of the README's blocks, and runs it. The program checks its own result.
pub fn follow_readme(sandbox: &Sandbox, origin: &Origin) -> Result<()> {
    let readme = read("README.md")?;
    let blocks = code_blocks(&readme);
    let block = |start: &str| {
        let found = blocks.iter().find(|block| block.code.starts_with(start));
        (found.map(|block| block.code.as_str()))
            .with_context(|| format!("README.md has no block that starts with `{start}`"))
    };
    let mut manifest = "[package]\nname = \"newcomer\"\nedition = \"2024\"\n\n".to_owned();
    manifest.extend((block("# Cargo.toml")?.lines()).map(|line| origin.redirect(line)));

    let folder = origin.folder(sandbox)?;
    let folder = folder.path();
    fs::create_dir(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("src/main.rs"), block("use hip_rt::")?)?;
    fs::write(folder.join("build.rs"), block("// build.rs")?)?;
    fs::write(folder.join("saxpy.hip"), block("// saxpy.hip")?)?;
    lock(folder)?;
    run(on_emulator(&mut sandbox.cargo(folder)).arg("run"))
}

/// Installs the command, and has it run a kernel and a C++ program.
pub fn install_command(sandbox: &Sandbox, origin: &Origin) -> Result<()> {
    let folder = origin.folder(sandbox)?;
    let folder = folder.path();
    for package in INSTALLED {
        let mut cargo = sandbox.cargo(folder);
        cargo.args(["install", "--debug", "--root=."]);
        match origin {
            Origin::Packages => cargo.arg("--path").arg(locked(sandbox, package)?),
            Origin::Git { url } => cargo.args(["--git", url, package]),
        };
        run(cargo.arg("--locked"))?;
    }

    let floats = |value: f32| value.to_le_bytes().repeat(100);
    fs::write(folder.join("x"), floats(2.0))?;
    fs::write(folder.join("y"), floats(1.0))?;
    let mut command = user_command(folder.join("bin/hip-rt"));
    command.current_dir(folder).arg("run");
    command.arg(fixture("code-objects/axpy_v4_xnack.co"));
    command.args("axpy --grid 2 --block 64 f32:3 in:x inout:y u32:100".split(' '));
    run(on_emulator(&mut command))?;
    ensure!(
        fs::read(folder.join("y"))? == floats(7.0),
        "the kernel's result is wrong"
    );

    let mut hipcc = Command::new("hipcc");
    hipcc.current_dir(folder).env("HIP_PLATFORM", "amd");
    hipcc.args([
        "--offload-arch=gfx90a",
        "-std=c++17",
        "-pthread",
        "-o",
        "program",
    ]);
    run(hipcc.arg(repository().join("hip-rt-exec/tests/programs/scenarios.cpp")))?;
    let mut command = user_command(folder.join("bin/hip-rt"));
    command.current_dir(folder).env("XDG_CACHE_HOME", folder);
    let printed = stdout(on_emulator(command.args(["exec", "./program", "observed"])))?;
    ensure!(printed.contains("-3 179"), "the program printed {printed}");
    Ok(())
}

/// A package to install, with a lock file that names the unpacked libraries and not a registry's.
fn locked(sandbox: &Sandbox, package: &str) -> Result<PathBuf> {
    let package = sandbox.path(package);
    run(sandbox.cargo(&package).args(["update", "--workspace"]))?;
    Ok(package)
}

fn on_emulator(command: &mut Command) -> &mut Command {
    command.envs([
        ("HIP_RT_BACKEND", "emulator"),
        ("HIP_RT_EMULATOR", "gfx90a"),
    ])
}
