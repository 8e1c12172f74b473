//! Builds and runs programs on the host.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};
use tempfile::TempDir;

/// An executable, which is deleted on drop.
#[derive(Debug)]
pub struct HostProgram(TempDir);

impl HostProgram {
    /// Runs `compiler`, which lacks only the name of its output.
    pub fn build(compiler: &mut Command) -> Result<Self> {
        let program = Self(tempfile::tempdir()?);
        output(compiler.args(["-w", "-o"]).arg(program.path()))?;
        Ok(program)
    }

    /// Runs it as `configure` says, and returns its standard output if it succeeds.
    pub fn run(&self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<u8>> {
        output(configure(&mut Command::new(self.path())))
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("program")
    }
}

/// The standard output of a command that succeeds.
pub(crate) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        bail!(
            "{}: {}\n{messages}",
            command.get_program().display(),
            output.status
        );
    }
    Ok(output.stdout)
}
