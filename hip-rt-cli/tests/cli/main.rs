//! Tests of the `hip-rt` command, run as a user runs it.

mod bindgen;
mod info;
mod inspect;
mod lean_program;
mod replay;
mod run;
#[cfg(unix)]
mod serve;
mod trace;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hip_rt_testkit::{fixture, repository, skip};

/// The command, with no setting inherited from the repository or the user.
fn hip_rt() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hip-rt"));
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"HIP_RT_"))
    {
        command.env_remove(name);
    }
    command
}

#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Asserts that the command prints nothing but an error with these words.
#[track_caller]
fn assert_fails(command: &mut Command, status: i32, words: &[&str]) {
    let output = command.output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), words);
    assert_eq!(
        (output.status.code(), &*output.stdout),
        (Some(status), &[][..]),
        "{command:?}"
    );
}

/// The valid images in a folder of fixtures.
fn images(folder: &str) -> Vec<PathBuf> {
    let is_image = |path: &PathBuf| {
        ["co", "hsaco", "so", "ptx", "cubin", "fatbin"]
            .iter()
            .any(|known| path.extension() == Some(known.as_ref()))
    };
    let mut paths: Vec<_> = fixture(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(is_image)
        .collect();
    paths.sort();
    paths
}

/// Debian's rocRAND.
fn rocrand_or_skip() -> Option<&'static Path> {
    let library = Path::new("/usr/lib/x86_64-linux-gnu/librocrand.so.1");
    if !library.exists() {
        skip("librocrand1 is not installed; `cargo xtask setup` installs it");
    }
    library.exists().then_some(library)
}

/// The folder of a package outside the workspace.
fn user_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name} user"));
    fs::create_dir_all(folder.join("src")).unwrap();
    folder
}

/// Where all such packages are built, so that they share their dependencies.
fn user_target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("user target")
}

/// Writes a package that depends on hip-rt, and gives its folder.
fn user_package(name: &str, features: &[&str], main: &str) -> PathBuf {
    let package = user_folder(name);
    let manifest = format!(
        "[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]\n[profile.dev]\ndebug = false\n\
         [dependencies]\nhip-rt = {{ path = {:?}, features = {features:?} }}\n",
        repository().join("hip-rt")
    );
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(repository().join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    fs::write(package.join("src/main.rs"), main).unwrap();
    package
}

fn cargo_in(package: &Path, subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args([subcommand, "--offline", "--quiet", "--target-dir"])
        .arg(user_target())
        .current_dir(package);
    cargo
}
