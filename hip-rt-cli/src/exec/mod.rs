//! `hip-rt exec`: becomes a program that has our library in libamdhip64's place.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Result;

#[derive(clap::Args)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Options {
    /// Write every call to this trace, as HIP_RT_TRACE does
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Save each launch in this folder for `hip-rt replay`, as HIP_RT_RECORD does
    #[arg(long, value_name = "FOLDER")]
    record: Option<PathBuf>,
    /// Use the devices of the server that this shell command leads to, as in "ssh box hip-rt serve"
    #[arg(long, value_name = "COMMAND")]
    remote: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: &Options) -> Result<()> {
    Err("`hip-rt exec` needs Linux".into())
}

/// Returns only if the program could not be prepared.
#[cfg(target_os = "linux")]
pub fn run(options: &Options) -> Result<()> {
    use std::io::ErrorKind;
    use std::os::unix::process::CommandExt;
    use std::path;
    use std::process::{self, Command};

    let mut program = Command::new(&options.command[0]);
    program.args(&options.command[1..]);
    loader::substitute_library(&mut program)?;
    // Absolute, since the program may change its folder before its first call.
    for (name, place) in [
        ("HIP_RT_TRACE", &options.trace),
        ("HIP_RT_RECORD", &options.record),
    ] {
        program.envs(
            place
                .as_ref()
                .map(path::absolute)
                .transpose()?
                .map(|place| (name, place)),
        );
    }
    if let Some(server) = &options.remote {
        program.envs([("HIP_RT_BACKEND", "remote"), ("HIP_RT_REMOTE", server)]);
    }

    let error = program.exec();
    let name = options.command[0].to_string_lossy();
    eprintln!(
        "error: cannot run `{}`: {error}",
        crate::text::printable(&name)
    );
    // As a shell does.
    process::exit(if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    })
}

#[cfg(target_os = "linux")]
mod loader;
