//! Builds the C++ programs, and runs them on AMD's runtime or under the command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, fs};

use hip_rt_testkit::{Compiler, Stack, repository, skip, toolchains};

pub const DEVICES: &str = "gfx90a,gfx90a";
pub const LIBRARY: &str = env!("CARGO_BIN_EXE_hip-rt-exec");

/// Where `hip-rt exec` sends a program's work.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// With both race detectors, and no runtime of AMD's to be found.
    Emulator,
    Stack(Stack),
    /// An emulator, behind `hip-rt serve`.
    Server,
}

/// The `hip-rt` command, which is another package's.
#[track_caller]
pub fn command_or_skip() -> Option<PathBuf> {
    let command = Path::new(LIBRARY).with_file_name("hip-rt");
    if !command.is_file() {
        skip("the command is not built; run `cargo test --workspace`");
    }
    command.is_file().then_some(command)
}

/// With no setting inherited from the repository or the user.
pub fn clean(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    let names = env::vars_os().map(|(name, _)| name);
    for name in names.filter(|name| name.as_encoded_bytes().starts_with(b"HIP_RT_")) {
        command.env_remove(name);
    }
    command.env_remove("LD_PRELOAD");
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// Only with images does the stand-in state an alignment, without which HIP allocates no pitches.
pub fn on_stack(stack: Stack, command: &mut Command) -> &mut Command {
    (stack.configure(command, DEVICES)).env("HSA_STANDIN_IMAGES", "1")
}

impl Place {
    /// `hip-rt exec`, ready for more options and then the program.
    pub fn exec(self, hip_rt: &Path) -> Command {
        let mut command = clean(hip_rt);
        command.arg("exec").env("HIP_RT_EMULATOR", DEVICES);
        match self {
            Self::Emulator => command.envs([
                ("HIP_RT_BACKEND", "emulator"),
                ("HIP_RT_EMULATOR_CHECKER", "races"),
                ("HIP_RT_EMULATOR_SEED", "1"),
                ("HIP_RT_LIBRARY", "/absent"),
            ]),
            Self::Stack(stack) => on_stack(stack, &mut command),
            Self::Server => (command.env("SERVER", hip_rt))
                .args(["--remote", r#"HIP_RT_BACKEND=emulator "$SERVER" serve"#]),
        };
        command
    }
}

pub fn source(name: &str) -> PathBuf {
    repository().join("hip-rt-exec/tests/programs").join(name)
}

/// The program `name`, built once by the compiler and with the headers of `release`.
#[track_caller]
pub fn program_or_skip(name: &str, release: Stack, options: &[&str]) -> Option<PathBuf> {
    static BUILT: Mutex<BTreeMap<PathBuf, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let mut compiler = compiler_or_skip(release.or_skip()?)?;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs");
    let variant = options.concat().replace('/', "_");
    let program = folder.join(format!("{name}-{}{variant}", release.release()));

    let once = Arc::clone(BUILT.lock().unwrap().entry(program.clone()).or_default());
    once.get_or_init(|| {
        let inputs = [source(&format!("{name}.cpp")), source("common.h")];
        let modified = |file: &Path| file.metadata().and_then(|file| file.modified()).ok();
        if inputs
            .iter()
            .any(|input| modified(input) > modified(&program))
        {
            fs::create_dir_all(&folder).unwrap();
            let target = options.iter().all(|option| !option.contains("-arch="));
            compiler.args(target.then_some("--offload-arch=gfx90a"));
            compiler.args(["-O1", "-std=c++17", "-w", "-pthread"]);
            succeed(
                compiler
                    .arg(&inputs[0])
                    .args(options)
                    .arg("-o")
                    .arg(&program),
            );
        }
    });
    Some(program)
}

#[track_caller]
fn compiler_or_skip(release: Stack) -> Option<Command> {
    if release == Stack::Hip5_2 {
        let mut hipcc = Command::new(Compiler::Hipcc5.or_skip()?.program());
        hipcc.env("HIP_PLATFORM", "amd");
        return Some(hipcc);
    }
    let root = toolchains::debian_hip(release.release());
    let (root, bitcode) = (root.display(), toolchains::device_bitcode());
    let mut clang = Command::new(Compiler::Clang22.or_skip()?.program());
    clang.args([
        format!("-isystem{root}/include"),
        format!("-L{root}/lib"),
        format!("-Wl,-rpath,{root}/lib,--allow-shlib-undefined"),
        format!("--rocm-device-lib-path={}", bitcode.display()),
    ]);
    // The headers of 6.4 expect the macro of an older clang.
    clang.args(["-D__AMDGCN_WAVEFRONT_SIZE=64", "--hip-version=7.1.0"]);
    clang.args(["-no-hip-rt", "-lamdhip64", "-xhip"]);
    Some(clang)
}

/// The standard output and error of a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(
        output.status.success(),
        "{command:?}: {}\n{out}{errors}",
        output.status
    );
    (out, errors)
}

/// The program prints in each place what it does on the release that it was built for.
#[track_caller]
pub fn assert_like_amd(program: &Path, arguments: &[PathBuf], release: Stack, places: &[Place]) {
    let Some(hip_rt) = command_or_skip() else {
        return;
    };
    let (expected, _) = succeed(on_stack(release, clean(program).args(arguments)));
    assert!(expected.lines().count() > 3, "{expected}");
    for place in places {
        let (out, errors) = succeed(place.exec(&hip_rt).arg(program).args(arguments));
        // A server's kernels print on standard error. The program's own lines are not there.
        let (spoken, errors): (Vec<_>, Vec<_>) =
            (errors.lines()).partition(|line| line.starts_with("the kernel says"));
        let lines: Vec<_> = out.lines().chain(spoken).collect();
        for (line, expected) in lines.iter().zip(expected.lines()) {
            assert_eq!(*line, expected, "built for {release}, on {place:?}");
        }
        assert_eq!(lines.len(), expected.lines().count(), "on {place:?}");
        assert!(errors.is_empty(), "on {place:?}: {errors:#?}");
    }
}
