//! Tests of the `hip-rt` command, run as a user runs it.

mod bindgen;
mod info;
mod inspect;
mod replay;
mod run;
#[cfg(unix)]
mod serve;
mod trace;

use std::path::{Path, PathBuf};
use std::process::Command;

use hip_rt_testkit::{fixture, skip};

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
