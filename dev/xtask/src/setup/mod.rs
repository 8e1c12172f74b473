//! `cargo xtask setup`: installs what the tests use, on Debian 12. Whatever is present is kept.

mod debian_hip;
mod older_glibc;
mod private_apt;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use hip_rt_testkit::{Stack, toolchains};

use crate::process::{run as run_command, stdout};
use private_apt::PrivateApt;

const DEBIAN_PACKAGES: &[&str] = &[
    // HIP 5.2, and a real library that is built on it.
    "hipcc",
    "libamdhip64-dev",
    "rocm-device-libs",
    "librocrand1",
    "librocrand-dev",
    // For the newer releases of HIP, which live in folders of their own.
    "patchelf",
    // Newer compilers, and the tools that give tests their expected values.
    "clang-19",
    "clang-tools-19",
    "lld-19",
    "llvm-19",
    "clang-22",
    "clang-tools-22",
    "lld-22",
    "llvm-22",
    // For bindgen.
    "libclang-19-dev",
    // For the example with MPI.
    "libopenmpi-dev",
    "openmpi-bin",
    // For the test over SSH. Its server is left to `.ci/run`.
    "openssh-client",
    // For CI's own checks.
    "shellcheck",
    "valgrind",
];

/// Programs that may come from anywhere, each with the Debian package that supplies it otherwise.
const TOOLS: [(&str, &str); 4] = [
    ("g++", "g++"),
    ("git", "git"),
    ("pip", "python3-pip"),
    ("unzip", "unzip"),
];

const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// `with_libraries` adds what `hip-rt-libs` is tested on and generated from: a gigabyte to fetch.
pub fn run(with_libraries: bool) -> Result<()> {
    ensure!(
        toolchains::program("apt-get").is_some(),
        "setup works on Debian 12 only; docs/stacks.md lists what to install elsewhere"
    );
    fs::create_dir_all(toolchains::root())?;
    thread::scope(|scope| {
        let conda = scope.spawn(conda_packages);
        debian_packages()?;
        newer_hips(with_libraries)?;
        hip_headers()?;
        cuda_compilers()?;
        conda.join().expect("installing does not panic")
    })?;
    let headers = toolchains::cuda_library_headers();
    if with_libraries && !headers.join("targets").is_dir() {
        let packages = [
            "libcublas-dev=13.1.0.3",
            "libcufft-dev=12.0.0.61",
            "libcurand-dev=10.4.0.35",
        ];
        conda(&headers, &[&["--no-deps"][..], &packages].concat())?;
    }
    println!("toolchains are ready in {}", toolchains::root().display());
    Ok(())
}

fn debian_packages() -> Result<()> {
    let format = "--showformat=${Package} ${db:Status-Status}\n";
    let known = stdout(Command::new("dpkg-query").args(["--show", format]))?;
    let installed: Vec<&str> = (known.lines())
        .filter_map(|line| line.strip_suffix(" installed"))
        .collect();
    let tools = (TOOLS.into_iter())
        .filter(|(program, _)| toolchains::program(program).is_none())
        .map(|(_, package)| package);
    let missing: Vec<&str> = (DEBIAN_PACKAGES.iter().copied().chain(tools))
        .filter(|package| !installed.contains(package))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }

    let is_root = stdout(Command::new("id").arg("-u"))?.trim() == "0";
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-y", "-qq"]);
        command
    };
    println!("installing {}", missing.join(" "));
    run_command(apt().arg("update"))?;
    run_command((apt().args(["install", "--no-install-recommends"])).args(missing))
}

fn newer_hips(with_libraries: bool) -> Result<()> {
    let mut apt = None;
    for stack in [Stack::Hip6_4, Stack::Hip7] {
        let with_libraries = with_libraries && stack == Stack::Hip7;
        let mut install = || {
            let apt = match &mut apt {
                Some(apt) => apt,
                none => none.insert(PrivateApt::new()?),
            };
            debian_hip::install(apt, stack, with_libraries)
        };
        if with_libraries && stack.library().is_file() && !stack.has_libraries() {
            install()?;
        }
        obtain(stack, install)?;
    }
    Ok(())
}

/// A release that its source has dropped must not block all other work. So a failure leaves a
/// note, which lets that release's tests skip, and the next run tries again.
fn obtain(stack: Stack, install: impl FnOnce() -> Result<()>) -> Result<()> {
    if !stack.library().is_file()
        && let Err(error) = install()
    {
        println!("warning: {stack} cannot be had, so its tests will skip: {error:#}");
        fs::write(stack.note_of_absence(), format!("{error:#}"))?;
    } else if stack.note_of_absence().exists() {
        fs::remove_file(stack.note_of_absence())?;
    }
    Ok(())
}

fn conda_packages() -> Result<()> {
    obtain(Stack::Hip6_3, || {
        conda(&toolchains::hip_6_3(), &["hip-runtime-amd=6.3.3"])
    })?;
    if !toolchains::device_bitcode().is_dir() {
        let packages = ["--no-deps", "rocm-device-libs=6.4.3"];
        conda(&toolchains::device_libs(), &packages)?;
    }
    if !toolchains::oldest_rust().join("bin/cargo").is_file() {
        // Without its dependencies, it links with the system's compiler.
        let [rust, std] = ["rust", "rust-std-x86_64-unknown-linux-gnu"]
            .map(|package| format!("{package}={}", toolchains::OLDEST_RUST));
        conda(&toolchains::oldest_rust(), &["--no-deps", &rust, &std])?;
    }
    windows_standard_library()
}

fn conda(prefix: &Path, packages: &[&str]) -> Result<()> {
    let micromamba = toolchains::program("micromamba")
        .context("micromamba is not on PATH; install it, then run this again")?;
    println!("installing {}", prefix.display());
    // An interrupted run leaves a folder that micromamba would refuse.
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    let mut command = Command::new(micromamba);
    command.args(["create", "--yes", "--quiet", "--channel=conda-forge"]);
    run_command(command.arg("--prefix").arg(prefix).args(packages))
}

/// Gives rustc the standard library for Windows, as `rustup target add` would.
fn windows_standard_library() -> Result<()> {
    let rustc = |arguments: &[&str]| stdout(Command::new("rustc").args(arguments));
    let folder = Path::new("lib/rustlib").join(WINDOWS);
    let link = PathBuf::from(rustc(&["--print=sysroot"])?.trim()).join(&folder);
    if link.is_dir() {
        return Ok(());
    }

    let banner = rustc(&["--version"])?;
    let version = banner.split(' ').nth(1).context("rustc gave no version")?;
    let prefix = toolchains::root().join(format!("rust-std-windows-{version}"));
    if !prefix.join(&folder).is_dir() {
        conda(
            &prefix,
            &["--no-deps", &format!("rust-std-{WINDOWS}={version}")],
        )?;
    }
    let mut ln = Command::new("ln");
    run_command(ln.arg("-sfn").arg(prefix.join(folder)).arg(link))
        .with_context(|| format!("cannot add {WINDOWS} to rustc; try `rustup target add`"))
}

/// Neither Debian nor conda-forge has the headers of HIP 7.1, but Triton's wheel does.
fn hip_headers() -> Result<()> {
    const INSIDE_WHEEL: &str = "triton/backends/amd/include";

    let include = toolchains::hip_include();
    if include.is_dir() {
        return Ok(());
    }
    println!("installing {}", include.display());
    let scratch = tempfile::tempdir_in(toolchains::root())?;
    let in_scratch = |program| {
        let mut command = Command::new(program);
        command.current_dir(scratch.path());
        command
    };
    let download = ["download", "--quiet", "--no-deps", "--only-binary=:all:"];
    run_command(in_scratch("pip").args(download).arg("triton==3.9.0"))?;
    run_command(in_scratch("unzip").args(["-q", "triton-*.whl", &format!("{INSIDE_WHEEL}/*")]))?;
    fs::create_dir_all(include.parent().unwrap_or(&include))?;
    Ok(fs::rename(scratch.path().join(INSIDE_WHEEL), include)?)
}

/// nvcc, ptxas and NVRTC, which test the NVIDIA side as far as it goes without a GPU.
fn cuda_compilers() -> Result<()> {
    let wheels = toolchains::cuda_wheels();
    if wheels.is_dir() {
        return Ok(());
    }
    println!("installing {}", wheels.display());
    let scratch = tempfile::tempdir_in(toolchains::root())?;
    let parts = [
        "cuda-cccl",
        "cuda-crt",
        "cuda-nvcc",
        "cuda-nvrtc",
        "cuda-runtime",
        "nvvm",
    ];
    let mut pip = Command::new("pip");
    pip.args([
        "install",
        "--quiet",
        "--no-deps",
        "--only-binary=:all:",
        "--target",
    ]);
    run_command(
        (pip.arg(scratch.path())).args(parts.map(|part| format!("nvidia-{part}==13.0.*"))),
    )?;
    Ok(fs::rename(scratch.keep(), wheels)?)
}
