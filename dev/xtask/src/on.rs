//! `cargo xtask on`: runs a command on one stack.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use hip_rt_testkit::{Stack, repository};

use crate::process;

const EXPECTED: &str = "expected `on STACK [--devices LIST] [--release] -- COMMAND...`";

pub fn run(arguments: &[String]) -> Result<()> {
    let mut arguments = arguments.iter().map(String::as_str);
    let name = arguments.next().context(EXPECTED)?;
    let mut devices = "gfx90a,gfx90a";
    let mut release = false;
    loop {
        match arguments.next().context(EXPECTED)? {
            "--" => break,
            "--devices" => devices = arguments.next().context(EXPECTED)?,
            "--release" => release = true,
            other => bail!("unknown option `{other}`; {EXPECTED}"),
        }
    }
    let mut command = Command::new(arguments.next().context(EXPECTED)?);
    command.args(arguments);

    if name == "emulator" {
        command.env("HIP_RT_BACKEND", "emulator");
        command.env("HIP_RT_EMULATOR", devices);
    } else {
        let stack = Stack::named(name).with_context(|| {
            format!("unknown stack `{name}`; choose emulator, 5.2, 6.3, 6.4 or 7")
        })?;
        if let Some(why) = stack.why_unobtainable() {
            bail!("{why}; `cargo xtask setup` tries again");
        }
        ensure!(
            stack.library().is_file(),
            "{stack} is not installed; run `cargo xtask setup`"
        );
        let standin = match env::var_os("HIP_RT_STANDIN") {
            Some(file) => (Path::new(&file).canonicalize())
                .with_context(|| format!("HIP_RT_STANDIN names {}", file.display()))?,
            None => build_standin(release)?,
        };
        stack.configure_with(&mut command, devices, &standin);
    }
    process::hand_over(&mut command)
}

fn build_standin(release: bool) -> Result<PathBuf> {
    let mut cargo = process::cargo();
    cargo.current_dir(repository());
    cargo.args(["build", "--quiet", "--package=hsa-standin"]);
    process::run(cargo.args(release.then_some("--release")))?;
    let target = process::target_folder()?;
    let profile = if release { "release" } else { "debug" };
    Ok(target.join(profile).join("libhsa_standin.so"))
}
