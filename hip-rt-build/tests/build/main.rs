//! Builds kernels as a user's build script does, and reads the results with other tools.

mod cargo;
mod cuda;
#[cfg(target_os = "linux")]
mod machine;
mod prebuilt;
mod sources;
mod toolchains;

use std::fs;
use std::path::{Path, PathBuf};

use hip_rt_build::{Build, Mode, Output, Result, Toolchain};
use hip_rt_codeobj::{Image, Program};
use hip_rt_testkit::program_or_skip;
use tempfile::TempDir;

/// Needs no header, which makes it quick to compile.
const SET: &str = "extern \"C\" __global__ void set(int* x) { *x = 7; }\n";

/// A crate's folder, whose name would break any unquoted command.
struct Project {
    _parent: TempDir,
    root: PathBuf,
}

impl Project {
    fn new() -> Self {
        let parent = tempfile::tempdir().unwrap();
        let root = parent.path().join("Zoë's 核 $HOME #1 (copy)");
        Self {
            _parent: parent,
            root,
        }
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    #[cfg(unix)]
    fn script(&self, name: &str, commands: &str) {
        use std::os::unix::fs::PermissionsExt;

        // A file that this process writes may be open in a child that another test is starting,
        // and could not be run then.
        self.write("draft", format!("#!/bin/sh\n{commands}\n"))
            .write(name, "");
        let mut copy = std::process::Command::new("cp");
        copy.args(["--remove-destination", "draft", name])
            .current_dir(&self.root)
            .status()
            .unwrap();
        fs::set_permissions(self.root.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn build(&self, build: &Build) -> Result<Output> {
        build.compile_in(&self.root, self.root.join("out"))
    }

    #[track_caller]
    fn built(&self, build: &Build) -> Output {
        self.build(build).unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    fn error(&self, build: &Build) -> String {
        self.build(build).unwrap_err().to_string()
    }
}

/// A build named `k`, unaffected by `HIP_RT_BUILD`.
fn build_of(source: &str, targets: &[&str]) -> Build {
    Build::new("k")
        .file(source)
        .targets(targets.iter().copied())
        .mode(Mode::Auto)
}

/// The quickest toolchain.
fn standalone() -> Option<Toolchain> {
    Some(Toolchain::new(program_or_skip("clang++-22")?).standalone())
}

fn programs(file: impl AsRef<Path>) -> Vec<Program> {
    Image::open(file).unwrap().programs().unwrap()
}

fn targets(file: impl AsRef<Path>) -> Vec<String> {
    programs(file)
        .iter()
        .map(|p| p.target().to_string())
        .collect()
}

/// The kernels of the first AMD target.
fn kernels(output: &Output) -> Vec<String> {
    let program = programs(output.code_object.as_ref().unwrap()).remove(0);
    let mut names: Vec<_> = program.kernels().map(|k| k.name.clone()).collect();
    names.sort();
    names
}

fn ptx(output: &Output) -> String {
    fs::read_to_string(output.ptx.as_ref().unwrap()).unwrap()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
