//! Runs a program that may crash or hang.

use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Success,
    Failure(ExitStatus),
    Hang(Duration),
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Success => write!(f, "succeeded"),
            Self::Failure(status) => write!(f, "failed ({status})"),
            Self::Hang(patience) => write!(f, "hung, and was killed after {patience:?}"),
        }
    }
}

/// Returns how the program ended, and all that it printed.
pub fn run(command: &mut Command, patience: Duration) -> Result<(End, String)> {
    // A pipe would stay open for as long as any process that the program started.
    let log = tempfile::NamedTempFile::new()?;
    command.stdin(Stdio::null());
    command.stdout(log.as_file().try_clone()?);
    command.stderr(log.as_file().try_clone()?);
    let mut child = (command.spawn())
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let start = Instant::now();
    let end = loop {
        match child.try_wait()? {
            Some(status) if status.success() => break End::Success,
            Some(status) => break End::Failure(status),
            None if start.elapsed() < patience => thread::sleep(Duration::from_millis(10)),
            // With no wait, since a process that is stuck inside a driver outlives the signal.
            None => break child.kill().map(|()| End::Hang(patience))?,
        }
    };
    Ok((end, String::from_utf8_lossy(&fs::read(&log)?).into_owned()))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_hang_is_ended() {
        let patience = Duration::from_millis(50);
        let (end, _) = run(Command::new("sleep").arg("600"), patience).unwrap();
        assert_eq!(end, End::Hang(patience));
    }
}
