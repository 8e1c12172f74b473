//! Builds the programs to take to a GPU machine that has no Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use hip_rt_testkit::repository;
use serde_json::Value;

use crate::process::{cargo, run as run_command, stdout};

const DEFAULT_TARGETS: [&str; 8] = [
    "--release",
    "--test=conformance",
    "--test=libraries",
    "--benches",
    "--example=all_reduce",
    "--example=linear_layer",
    "--example=low_pass",
    "--example=random_weights",
];

/// `arguments` choose the profile and the targets, as they do for `cargo build`.
pub fn run(arguments: &[String]) -> Result<()> {
    let mut build = cargo();
    build.current_dir(repository());
    build.args([
        "build",
        "--package=hip-rt-examples",
        "--package=hip-rt-libs",
        "--message-format=json-render-diagnostics",
    ]);
    match arguments {
        [] => build.args(DEFAULT_TARGETS),
        _ => build.args(arguments),
    };
    let messages = stdout(&mut build)?;

    let bundle = repository().join("target/gpu-bundle");
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    let mut bytes = copy(&repository().join("fixtures"), &bundle.join("fixtures"))?;
    bytes += copy(
        &repository().join("dev/xtask/gpu-bundle.sh"),
        &bundle.join("run"),
    )?;
    for (executable, name) in messages.lines().filter_map(program) {
        let stripped = bundle.join(name);
        copy(&executable, &stripped)?;
        run_command(Command::new("strip").arg(&stripped))?;
        bytes += stripped.metadata()?.len();
    }
    println!(
        "{} holds {} MiB; copy it over and start `run`",
        bundle.display(),
        bytes.div_ceil(1 << 20)
    );
    Ok(())
}

/// The program that one of Cargo's messages announces, and its place in the bundle.
fn program(message: &str) -> Option<(PathBuf, PathBuf)> {
    let message: Value = serde_json::from_str(message).ok()?;
    let (kind, name) = (
        message["target"]["kind"][0].as_str()?,
        message["target"]["name"].as_str()?,
    );
    // The tests look for it there, on a machine that has AMD's runtime.
    if name == "hsa_standin" {
        let mut files = message["filenames"]
            .as_array()?
            .iter()
            .filter_map(Value::as_str);
        let library = files.find(|file| file.ends_with(".so"))?;
        return Some((library.into(), "deps/libhsa_standin.so".into()));
    }
    let folder = match kind {
        "test" => "tests",
        "bench" => "benches",
        "example" => "examples",
        _ => return None,
    };
    Some((
        message["executable"].as_str()?.into(),
        Path::new(folder).join(name),
    ))
}

/// Copies a file or a folder, and returns its size.
fn copy(from: &Path, to: &Path) -> Result<u64> {
    if from.is_dir() {
        let entries = fs::read_dir(from)?.flatten();
        return entries
            .map(|entry| copy(&entry.path(), &to.join(entry.file_name())))
            .sum();
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))
}
