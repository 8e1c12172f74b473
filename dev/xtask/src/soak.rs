//! `cargo xtask soak`: runs `tests/soak` on several stacks at once.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use hip_rt_testkit::{Stack, repository};

use crate::process;

const EXPECTED: &str = "expected `soak [--seconds N] [--release] [STACK...]`";

pub fn run(arguments: &[String]) -> Result<()> {
    let (mut seconds, mut release, mut stacks) = ("1200", None, Vec::new());
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        match argument {
            "--seconds" => seconds = arguments.next().context(EXPECTED)?,
            "--release" => release = Some(argument),
            other if other.starts_with('-') => bail!("unknown option `{other}`; {EXPECTED}"),
            stack => stacks.push(stack),
        }
    }
    ensure!(
        seconds.parse::<u32>().is_ok(),
        "`{seconds}` is no whole number of seconds"
    );
    if stacks.is_empty() {
        let mut installed = Stack::ALL.into_iter().filter(|it| it.library().is_file());
        let newest = installed.next_back();
        let newest = newest.context("no HIP is installed; run `cargo xtask setup`")?;
        stacks = vec!["emulator", newest.release()];
    }

    // The whole workspace has the features that the other tests were built with.
    let mut test = vec!["test", "--quiet", "--workspace", "--test=soak"];
    test.extend(release);
    let mut build = process::cargo();
    process::run(build.current_dir(repository()).args(&test).arg("--no-run"))?;
    let start = |stack| -> Result<_> {
        let mut on = Command::new(env::current_exe()?);
        on.current_dir(repository()).args(["on", stack]);
        on.args(release).arg("--").arg(build.get_program());
        Ok((stack, on.args(&test).args(["--", seconds]).spawn()?))
    };
    let mut failed = Vec::new();
    for started in stacks.into_iter().map(start).collect::<Vec<_>>() {
        let (stack, mut child) = started?;
        if !child.wait()?.success() {
            failed.push(stack);
        }
    }
    ensure!(failed.is_empty(), "it failed on {}", failed.join(" and "));
    Ok(())
}
