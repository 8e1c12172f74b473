//! Builds the released examples, unedited, against today's crates, and runs them on the emulator.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hip_rt_testkit::repository;

use super::files_in;
use crate::process::{self, user_command};

/// Those that, at the release too, say that they were skipped on the emulator.
const SKIPPED: [&str; 2] = ["execution_context", "texture_management"];

/// The release's own manifest, without what only its tests and benchmarks needed.
fn manifest() -> String {
    let path = |folder| serde_json::Value::from(repository().join(folder).to_string_lossy());
    let [runtime, builder] = ["hip-rt", "hip-rt-build"].map(path);
    format!(
        r#"
        [workspace]
        package = {{ version = "0.1.0", edition = "2024", rust-version = "1.88", license = "MIT" }}
        dependencies.hip-rt.path = {runtime}

        [package]
        name = "hip-rt-examples"
        edition.workspace = true
        rust-version.workspace = true

        [dependencies]
        anyhow = "1"
        fastrand = "2"
        hip-rt = {{ workspace = true, features = ["dlpack", "emulator", "half", "remote", "tracing"] }}
        hip-rt-example-library.path = "examples/static_host_library/library"

        [build-dependencies]
        hip-rt-build.path = {builder}

        [profile.dev]
        debug = false
        incremental = false
        package.hip-rt-emu = {{ opt-level = 1, debug-assertions = false }}
        "#
    )
}

pub fn check(release: &Path) -> Result<()> {
    fs::write(release.join("Cargo.toml"), manifest())?;
    fs::copy(repository().join("Cargo.lock"), release.join("Cargo.lock"))?;
    let target = release.with_file_name("target");
    let mut cargo = user_command(process::cargo().get_program());
    // So that today's hip-rt-build must also accept the prebuilt kernels of the release.
    cargo.env("HIP_RT_BUILD", "prebuilt").current_dir(release);
    cargo.args(["build", "--quiet", "--examples", "--target-dir"]);
    process::run(cargo.arg(&target))?;

    let folder = release.join("examples");
    for name in files_in(&folder)? {
        let is_example = name.ends_with(".rs") || folder.join(&name).join("main.rs").is_file();
        if is_example {
            let name = name.trim_end_matches(".rs");
            run(&target, name).with_context(|| format!("the example `{name}`"))?;
        }
    }
    Ok(())
}

/// Each example checks its own results.
fn run(target: &Path, name: &str) -> Result<()> {
    let mut example = user_command("timeout");
    example
        .arg("120")
        .arg(target.join("debug/examples").join(name));
    example.envs([
        ("HIP_RT_BACKEND", "emulator"),
        ("HIP_RT_EMULATOR", "gfx90a,gfx90a"),
    ]);
    let scratch = tempfile::tempdir()?;
    let output = process::stdout(example.env("TMPDIR", scratch.path()))?;
    let says = |start| output.lines().any(|line| line.starts_with(start));
    ensure!(
        says("Validation passed") || says("Skipped: ") && SKIPPED.contains(&name),
        "it did not pass:\n{output}"
    );
    Ok(())
}
