//! Runs programs and tests on AMD's real libamdhip64, over the HSA stand-in.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fmt, fs, thread};

use crate::skip::{self, installed_or_skip};
use crate::toolchains;

const STANDIN_FILE: &str = "libhsa_standin.so";

/// How long a rerun may take before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(600);

/// A release of libamdhip64, running over the stand-in.
///
/// A package that uses one needs `hsa-standin` among its dev-dependencies, which makes cargo build
/// the library and keep it current.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stack {
    /// Debian's 5.2.3. It takes code object v4 only, and no target newer than gfx1030.
    Hip5_2,
    /// conda-forge's 6.3.3.
    Hip6_3,
    /// The 6.4 of a newer Debian.
    Hip6_4,
    /// The newest 7 of a newer Debian. It is the main stack.
    Hip7,
}

impl Stack {
    /// Every stack, oldest first.
    pub const ALL: [Self; 4] = [Self::Hip5_2, Self::Hip6_3, Self::Hip6_4, Self::Hip7];

    /// The installed stacks. Each of the others is reported as a [`skip`](crate::skip).
    pub fn installed() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter_map(Self::or_skip)
    }

    /// This stack if it is installed; otherwise [`skip`](crate::skip)s.
    #[track_caller]
    pub fn or_skip(self) -> Option<Self> {
        if let Some(why) = self.why_unobtainable() {
            skip::announce(why);
            return None;
        }
        installed_or_skip(self.library().is_file(), self).then_some(self)
    }

    /// The stack for a test that needs only one: the newest that is installed.
    #[track_caller]
    pub fn newest_or_skip() -> Option<Self> {
        Self::ALL.into_iter().rev().find_map(Self::or_skip)
    }

    /// Whether `cargo xtask setup --libraries` has put rocBLAS and its kin beside this release.
    pub fn has_libraries(self) -> bool {
        self == Self::Hip7 && self.library().with_file_name("librocblas.so").is_file()
    }

    /// The file in which `cargo xtask setup` says why it could not install this release.
    pub fn note_of_absence(self) -> PathBuf {
        toolchains::root().join(format!("hip-{}.absent", self.release()))
    }

    /// Why this release cannot be had, if `cargo xtask setup` found that.
    pub fn why_unobtainable(self) -> Option<String> {
        let why = fs::read_to_string(self.note_of_absence()).ok()?;
        Some(format!("{self} cannot be had: {why}"))
    }

    /// The stack that this process was started on, if any.
    pub fn current() -> Option<Self> {
        Self::named(&env::var("HIP_RT_STACK").ok()?)
    }

    /// The stack whose [`release`](Self::release) is `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|stack| stack.release() == name)
    }

    /// `5.2`, `6.3`, `6.4` or `7`.
    pub fn release(self) -> &'static str {
        match self {
            Self::Hip5_2 => "5.2",
            Self::Hip6_3 => "6.3",
            Self::Hip6_4 => "6.4",
            Self::Hip7 => "7",
        }
    }

    /// Where this stack's libamdhip64 is once installed.
    pub fn library(self) -> PathBuf {
        match self {
            Self::Hip5_2 => "/usr/lib/x86_64-linux-gnu/libamdhip64.so.5".into(),
            Self::Hip6_3 => toolchains::hip_6_3().join("lib/libamdhip64.so.6"),
            Self::Hip6_4 => toolchains::debian_hip("6.4").join("lib/libamdhip64.so.6"),
            Self::Hip7 => toolchains::debian_hip("7").join("lib/libamdhip64.so.7"),
        }
    }

    /// Makes `command` run on this stack, with a GPU for each target in `devices`, as in
    /// `"gfx90a,gfx1030"`.
    #[track_caller]
    pub fn configure<'a>(self, command: &'a mut Command, devices: &str) -> &'a mut Command {
        self.configure_with(command, devices, &built_standin())
    }

    /// Like [`configure`](Self::configure), with the stand-in from the file `standin`.
    pub fn configure_with<'a>(
        self,
        command: &'a mut Command,
        devices: &str,
        standin: &Path,
    ) -> &'a mut Command {
        command
            .env("HIP_RT_STACK", self.release())
            .env("HIP_RT_BACKEND", "rocm")
            .env("HIP_RT_LIBRARY", self.library())
            .env("HSA_STANDIN_DEVICES", devices)
            // RCCL then asks the stand-in about the GPUs, and keeps its sockets on loopback.
            .env("RCCL_USE_ROCM_SMI_LIB", "1")
            .env("NCCL_SOCKET_IFNAME", "lo")
            .env("NCCL_IB_DISABLE", "1");
        // conda's RPATH would beat a search path, so the stand-in has to be preloaded.
        if !standin.to_string_lossy().contains(' ') {
            return command.env("LD_PRELOAD", standin);
        }
        // `LD_PRELOAD` splits at spaces, which `LD_LIBRARY_PATH` does not.
        let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = (standin.parent().map(Path::to_owned).into_iter())
            .chain(env::split_paths(&inherited).filter(|folder| folder.is_absolute()));
        let folders = env::join_paths(folders).expect("the stand-in's path has no colon");
        (command.env("LD_LIBRARY_PATH", folders))
            .env("LD_PRELOAD", standin.file_name().unwrap_or_default())
    }

    /// Runs this test binary again on the stack. `arguments` go to its harness: none for all tests,
    /// or filters, `--exact` and `--skip`. Does nothing in a process that is on a stack already.
    ///
    /// # Panics
    /// With the rerun's output, if a test fails, the process hangs, or no test matches.
    #[track_caller]
    pub fn rerun(self, devices: &str, arguments: &[&str]) {
        if Self::current().is_none() {
            self.run_tests(devices, this_binary(arguments));
        }
    }

    #[track_caller]
    fn run_tests(self, devices: &str, mut command: Command) {
        self.configure(&mut command, devices);
        run_tests(self, command);
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "libamdhip64 {}", self.release())
    }
}

/// Runs `body` on each installed stack, in a process that runs only the calling test. In a process
/// that was started on one stack, it uses that stack alone.
///
/// Call it once, from the test's own thread.
#[track_caller]
pub fn on_each_stack(devices: &str, body: impl FnOnce(Stack)) {
    const ONLY_TEST: &str = "HIP_RT_ONLY_TEST";

    let thread = thread::current();
    let test = thread.name().expect("the harness names a test's thread");
    let backend = env::var("HIP_RT_BACKEND").unwrap_or_default();
    let stacks = match Stack::current() {
        Some(stack) if env::var(ONLY_TEST).is_ok_and(|only| only == test) => return body(stack),
        Some(stack) => vec![stack],
        // The run that started this one has been through the stacks.
        None if backend == "remote" => vec![],
        // A pass would be taken for the GPU's.
        None if backend == "rocm" || backend == "cuda" => {
            return skip::skip_gpu("it needs the stand-in, and this run is on a GPU");
        }
        None => Stack::installed().collect(),
    };
    for stack in stacks {
        let mut command = this_binary(&["--exact", test, "--include-ignored", "--nocapture"]);
        command.env(ONLY_TEST, test);
        stack.run_tests(devices, command);
    }
}

/// Runs this test binary again, in surroundings that `configure` sets up and messages call `place`.
///
/// # Panics
/// As [`Stack::rerun`] does.
#[track_caller]
pub fn rerun(place: &str, arguments: &[&str], configure: impl FnOnce(&mut Command)) {
    let mut command = this_binary(arguments);
    configure(&mut command);
    run_tests(place, command);
}

#[track_caller]
fn run_tests(place: impl fmt::Display, command: Command) {
    let description = format!("{:?}", command.get_args().collect::<Vec<_>>());
    let (status, output) = run_patiently(command).expect("the test binary starts");
    assert!(status.success(), "on {place}: {status}\n{output}");
    assert!(
        output.contains("test result: ok.") && !output.contains("ok. 0 passed"),
        "on {place}, no test matches {description}\n{output}"
    );
    for line in output.lines() {
        if let Some((_, why)) = line.split_once(skip::SKIP_PREFIX) {
            skip::print_uncaptured(&format!("{}on {place}: {why}", skip::SKIP_PREFIX));
        }
    }
}

fn this_binary(arguments: &[&str]) -> Command {
    let mut command = Command::new(env::current_exe().expect("the test binary has a path"));
    command.args(arguments);
    command
}

/// The stand-in that cargo built along with the running test, benchmark or example.
#[track_caller]
fn built_standin() -> PathBuf {
    let program = env::current_exe().expect("the running program has a path");
    (program.ancestors().skip(1).take(2))
        .map(|folder| folder.join("deps").join(STANDIN_FILE))
        .find(|file| file.is_file())
        .expect("the stand-in is not built; add `hsa-standin` to this package's dev-dependencies")
}

/// Returns the command's status, with its stdout and stderr as they were interleaved.
fn run_patiently(mut command: Command) -> io::Result<(ExitStatus, String)> {
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null());
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the pipe's writing end, which must close for the reader to finish.
    drop(command);

    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        let _ = reader.read_to_end(&mut output);
        sender.send(String::from_utf8_lossy(&output).into_owned())
    });
    let output = match receiver.recv_timeout(PATIENCE) {
        Ok(output) => output,
        Err(_) => {
            child.kill()?;
            let output = receiver.recv_timeout(Duration::from_secs(5));
            format!("killed after {PATIENCE:?}\n{}", output.unwrap_or_default())
        }
    };
    Ok((child.wait()?, output))
}
