//! Runs other programs.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// The cargo that started this program.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// A command that inherits none of hip-rt's variables.
pub fn user_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"HIP_RT_") {
            command.env_remove(name);
        }
    }
    command
}

/// The target folder, in whose `debug` folder this program is.
pub fn target_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let folder = program.ancestors().nth(2).context("no target folder")?;
    Ok(folder.to_owned())
}

/// Runs `command` to its end, and fails unless it succeeds.
pub fn run(command: &mut Command) -> Result<()> {
    stdout(command.stdout(Stdio::inherit())).map(drop)
}

/// Like [`run`], and returns what the command printed.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output = (command.stderr(Stdio::inherit()).output()).with_context(|| no_start(command))?;
    let program = command.get_program().display();
    ensure!(
        output.status.success(),
        "`{program}` failed ({})",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs `command` and exits as it did. Returns only with an error.
pub fn hand_over(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| no_start(command))?;
    let program = command.get_program().display();
    process::exit((status.code()).with_context(|| format!("`{program}` was killed ({status})"))?)
}

/// Does one part of a long check, and says how long it took.
pub fn timed<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let value = work().with_context(|| what.to_owned())?;
    println!("{what}: ok in {} s", start.elapsed().as_secs());
    Ok(value)
}

fn no_start(command: &Command) -> String {
    format!("cannot start `{}`", command.get_program().display())
}
