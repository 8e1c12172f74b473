//! The CUDA files of `candle-kernels`, unchanged, on an emulated GPU of each wave size.
//!
//! It downloads that crate and compiles for minutes, so it runs only when asked for:
//! `cargo test --test candle -- --ignored`.

mod dense;
mod quantised;
mod rig;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use hip_rt::Result;
use hip_rt_build::Toolchain;
use hip_rt_testkit::{Compiler, toolchains};
use serde_json::Value;

use rig::Rig;

const RELEASE: &str = "0.11.1";

/// The files that the crate builds to PTX.
const FILES: [&str; 11] = [
    "affine",
    "binary",
    "cast",
    "conv",
    "fill",
    "indexing",
    "quantized",
    "reduce",
    "sort",
    "ternary",
    "unary",
];

/// The crate's `src`, in Cargo's own cache.
static SOURCES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let manifest = format!(
        "[package]\nname = \"fetch\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
         [dependencies]\ncandle-kernels = \"={RELEASE}\"\n"
    );
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "metadata",
        "--format-version=1",
        "--filter-platform=x86_64-unknown-linux-gnu",
    ]);
    let output = cargo.current_dir(&folder).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages.find(|package| package["name"] == "candle-kernels");
    Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("src")
});

fn check_all(target: &str, toolchain: Toolchain) -> Result<()> {
    let rig = Rig::build(&SOURCES, &FILES, target, toolchain)?;
    dense::check(&rig)?;
    quantised::check(&rig)
}

#[test]
#[ignore = "downloads a crate, and takes minutes"]
fn on_waves_of_64_with_clang_alone() -> Result<()> {
    let Some(clang) = Compiler::Clang22.or_skip() else {
        return Ok(());
    };
    check_all("gfx942", Toolchain::new(clang.program()).standalone())
}

#[test]
#[ignore = "downloads a crate, and takes minutes"]
fn on_waves_of_32_with_rocms_device_libraries() -> Result<()> {
    let Some(clang) = Compiler::Clang22.or_skip() else {
        return Ok(());
    };
    let clang = Toolchain::new(clang.program()).headers(toolchains::hip_include());
    check_all(
        "gfx1100",
        clang.device_libraries(toolchains::device_bitcode()),
    )
}
