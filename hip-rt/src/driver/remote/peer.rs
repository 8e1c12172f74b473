//! The child process that leads to a server.

use std::env;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use super::error;
use crate::base::variables::is_off;
use crate::types::{Error, Result};

/// Time enough to type a password.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// How long a child gets to end by itself once the connection is over.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Peer {
    /// The command, as errors name it.
    pub name: String,
    pub input: Box<dyn Read + Send>,
    pub output: Box<dyn Write + Send>,
    pub child: Option<Child>,
    /// How long it may stay silent.
    pub patience: Duration,
}

impl Peer {
    pub(super) fn spawn(command: &mut Command, name: String) -> Result<Self> {
        let patience = patience()?;
        // These are meant for this process. A server on this machine would connect to itself, and
        // overwrite the trace.
        let asks_for_remote =
            env::var("HIP_RT_BACKEND").is_ok_and(|name| name.trim().eq_ignore_ascii_case("remote"));
        let backend = asks_for_remote.then_some("HIP_RT_BACKEND");
        for variable in ["HIP_RT_REMOTE", "HIP_RT_TRACE", "HIP_RT_RECORD"]
            .into_iter()
            .chain(backend)
        {
            if command.get_envs().all(|(set, _)| set != variable) {
                command.env_remove(variable);
            }
        }
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child =
            started.map_err(|cause| error(format_args!("cannot start `{name}`: {cause}")))?;
        let (input, output) = child
            .stdout
            .take()
            .zip(child.stdin.take())
            .expect("both are piped");
        Ok(Self {
            name,
            input: Box::new(input),
            output: Box::new(output),
            child: Some(child),
            patience,
        })
    }
}

fn patience() -> Result<Duration> {
    let name = "HIP_RT_REMOTE_TIMEOUT";
    let value = env::var(name).unwrap_or_default();
    let patience = match value.trim() {
        "" => Some(DEFAULT_PATIENCE),
        text if is_off(text) => Some(Duration::MAX),
        text => text
            .parse()
            .ok()
            .filter(|&seconds| seconds >= 1.0)
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    patience.ok_or(Error::Variable {
        name,
        value,
        expected: "a number of seconds, at least 1".to_owned(),
    })
}

#[cfg(not(windows))]
pub(super) fn in_shell(line: OsString) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(line);
    shell
}

#[cfg(windows)]
pub(super) fn in_shell(line: OsString) -> Command {
    use std::os::windows::process::CommandExt;
    let mut shell = Command::new("cmd");
    shell.arg("/C").raw_arg(line);
    shell
}

/// Waits for a child whose connection is over, and ends it if it lingers.
pub(super) fn reap(mut child: Child) -> Option<ExitStatus> {
    const STEP: Duration = Duration::from_millis(5);
    for _ in 0..GRACE.as_millis() / STEP.as_millis() {
        if let Ok(Some(status)) = child.try_wait() {
            return Some(status);
        }
        std::thread::sleep(STEP);
    }
    _ = child.kill();
    _ = child.wait();
    None
}
