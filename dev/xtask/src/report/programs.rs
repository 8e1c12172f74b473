//! Builds and starts the programs that a report needs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hip_rt_testkit::repository;
use serde_json::Value;
use tempfile::TempDir;

use super::watchdog;
use crate::process;

pub struct Programs {
    pub backend: &'static str,
    pub is_debug: bool,
    /// Where they run, since a runtime that aborts may leave a large dump behind.
    scratch: TempDir,
}

pub struct Built {
    pub conformance: PathBuf,
    pub overhead: PathBuf,
    /// The build script's, such as that no compiler knows this GPU.
    pub warnings: String,
}

impl Programs {
    pub fn new(backend: &'static str, is_debug: bool) -> Result<Self> {
        Ok(Self {
            backend,
            is_debug,
            scratch: tempfile::tempdir()?,
        })
    }

    /// What `hip-rt info` prints.
    pub fn info(&self) -> Result<String> {
        eprintln!("building the command");
        let (messages, _) = finish(self.cargo().arg("--bin=hip-rt"))?;
        let mut command = self.command(&executable(&messages, "hip-rt")?);
        Ok(watchdog::run(command.arg("info"), Duration::from_secs(120))?.1)
    }

    /// `targets` are what the runtime calls the devices. The kernel's driver, which a build would
    /// ask, differs from it under `HSA_OVERRIDE_GFX_VERSION`.
    pub fn build_for(&self, targets: &[String]) -> Result<Built> {
        let targets = match self.backend {
            "cuda" => "ptx".to_owned(),
            _ => targets.join(","),
        };
        eprintln!("building the tests and the benchmark for {targets}");
        let mut cargo = self.cargo();
        cargo.env("HIP_RT_TARGETS", targets);
        let (messages, log) = finish(cargo.args(["--test=conformance", "--bench=overhead"]))?;
        let mut warnings: Vec<_> = (log.lines())
            .filter_map(|line| {
                line.strip_prefix("warning: hip-rt-examples@")?
                    .split_once(": ")
            })
            .map(|(_, warning)| warning)
            .collect();
        warnings.dedup();
        Ok(Built {
            conformance: executable(&messages, "conformance")?,
            overhead: executable(&messages, "overhead")?,
            warnings: warnings.join("\n"),
        })
    }

    fn cargo(&self) -> Command {
        let mut cargo = process::cargo();
        cargo.current_dir(repository());
        cargo.args(["build", "--workspace", "--color=never"]);
        cargo.arg("--message-format=json-render-diagnostics");
        cargo.args((!self.is_debug).then_some("--release"));
        cargo
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.scratch);
        command.envs([("HIP_RT_BACKEND", self.backend), ("RUST_BACKTRACE", "0")]);
        for name in ["CI", "HIP_RT_EMULATOR", "HIP_RT_REMOTE"] {
            command.env_remove(name);
        }
        command
    }
}

/// Returns Cargo's messages and its log.
fn finish(cargo: &mut Command) -> Result<(String, String)> {
    let output = cargo.output().context("cannot start Cargo")?;
    let [messages, log] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let is_routine = |line: &str| {
        (["Compiling ", "Download", "cargo::"].iter()).any(|start| line.trim().starts_with(start))
    };
    let log: Vec<_> = log.lines().filter(|line| !is_routine(line)).collect();
    let log = log.join("\n");
    ensure!(output.status.success(), "the build failed:\n{log}");
    Ok((messages, log))
}

fn executable(messages: &str, name: &str) -> Result<PathBuf> {
    (messages.lines())
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| Some(message["executable"].as_str()?.into()))
        .with_context(|| format!("Cargo built no `{name}`"))
}
