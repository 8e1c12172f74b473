//! Compiles programs against the hip-rt that cargo has already built.
//!
//! Calling rustc directly takes a fraction of a second, where a cargo project of its own would
//! build every dependency again.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

/// A rustc command for a program that uses hip-rt and whose manifest would be in `folder`.
pub fn command(folder: &Path) -> Command {
    command_for("2024", folder)
}

pub fn command_for(edition: &str, folder: &Path) -> Command {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(find_library);
    let mut command = with_library(&LIBRARY, edition);
    command
        .current_dir(folder)
        .env("CARGO_MANIFEST_DIR", folder);
    command.env("OUT_DIR", env!("OUT_DIR"));
    command
}

/// Runs `command`, which must succeed, and returns what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().expect("the program starts");
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{stdout}{stderr}",
        output.status
    );
    stdout.into_owned()
}

fn with_library(library: &Path, edition: &str) -> Command {
    let mut command = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let folder = library.parent().expect("a file has a folder");
    command.args(["--edition", edition]);
    command.arg(format!("--extern=hip_rt={}", library.display()));
    command.arg(format!("-Ldependency={}", folder.display()));
    command
}

/// The newest build of hip-rt that has our features and our compiler. The one that this test
/// links is such a build and is up to date, so anything newer is too.
fn find_library() -> PathBuf {
    let test = env::current_exe().expect("the test has a path");
    let is_hip_rt = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("libhip_rt-") && name.ends_with(".rlib")
    };
    let files = fs::read_dir(test.parent().expect("a file has a folder")).unwrap();
    let mut builds: Vec<_> = files
        .map(|file| file.unwrap().path())
        .filter(is_hip_rt)
        .collect();
    builds.sort_by_key(|path| path.metadata().and_then(|file| file.modified()).ok());

    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("probe.rs"), "pub use hip_rt::f16;").unwrap();
    let is_usable = |library: &PathBuf| {
        let mut rustc = with_library(library, "2024");
        rustc.args(["--crate-type=lib", "--emit=metadata", "probe.rs"]);
        let status = rustc.current_dir(&scratch).stderr(Stdio::null()).status();
        status.expect("rustc starts").success()
    };
    builds
        .into_iter()
        .rfind(is_usable)
        .expect("hip-rt is built beside the test")
}
