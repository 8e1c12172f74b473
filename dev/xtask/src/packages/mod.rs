//! `cargo xtask packages` and `cargo xtask api`: the published crates, as their users get them.
//!
//! Everything here is compiled by the oldest Rust that the crates claim, which tests the claim and
//! keeps the listing of the API independent of the installed release.

mod api;
mod newcomer;
mod sandbox;

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::process::{run as run_command, stdout, timed};
use newcomer::Origin;
use sandbox::Sandbox;

/// What `cargo install` takes: the command, and the library of `hip-rt exec`.
const INSTALLED: [&str; 2] = ["hip-rt-cli", "hip-rt-exec"];

/// Each published library's package, and its name in Rust.
const LIBRARIES: [(&str, &str); 8] = [
    ("hip-rt", "hip_rt"),
    ("hip-rt-build", "hip_rt_build"),
    ("hip-rt-codeobj", "hip_rt_codeobj"),
    ("hip-rt-emu", "hip_rt_emu"),
    ("hip-rt-libs", "hip_rt_libs"),
    ("hip-rt-macros", "hip_rt_macros"),
    ("hip-rt-sys", "hip_sys"),
    ("hip-rt-toolkit", "hip_rt_toolkit"),
];

pub fn check_all(arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "`packages` takes no options");
    let sandbox = timed("packaging", Sandbox::new)?;
    timed("documentation and API", || api::list(&sandbox, true))?;
    timed("each feature alone", || check_features(&sandbox))?;
    for origin in [Origin::Packages, Origin::git(&sandbox)?] {
        timed(&format!("the README's program, from {origin}"), || {
            newcomer::follow_readme(&sandbox, &origin)
        })?;
        timed(&format!("cargo install, from {origin}"), || {
            newcomer::install_command(&sandbox, &origin)
        })?;
    }
    Ok(())
}

pub fn list_api(arguments: &[String]) -> Result<()> {
    let check = match arguments {
        [] => false,
        [option] if option == "--check" => true,
        _ => bail!("expected `api` or `api --check`"),
    };
    api::list(&Sandbox::new()?, check)
}

/// No other crate has features.
fn check_features(sandbox: &Sandbox) -> Result<()> {
    let folder = sandbox.libraries().join("hip-rt");
    let metadata = ["metadata", "--no-deps", "--format-version=1"];
    let metadata: Value = serde_json::from_str(&stdout(sandbox.cargo(&folder).args(metadata))?)?;
    let features = (metadata["packages"].as_array().into_iter().flatten())
        .find(|package| package["name"] == "hip-rt")
        .and_then(|package| package["features"].as_object())
        .context("Cargo lists no features of hip-rt")?;
    for feature in features.keys().map(String::as_str).chain([""]) {
        let mut cargo = sandbox.cargo(&folder);
        run_command(cargo.args(["check", "--no-default-features", "--features", feature]))
            .with_context(|| format!("with the features [{feature}]"))?;
    }
    Ok(())
}

/// A file of the repository, whatever line endings the checkout has.
fn read(name: &str) -> Result<String> {
    let text = fs::read_to_string(hip_rt_testkit::repository().join(name));
    Ok((text.with_context(|| format!("cannot read {name}"))?).replace("\r\n", "\n"))
}
