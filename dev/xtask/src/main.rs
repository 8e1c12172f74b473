//! Installs toolchains, regenerates committed files, checks the packages, and reports on a GPU.

#[cfg(feature = "bindings")]
mod bindings;
mod coverage;
mod gpu_bundle;
mod kernels;
#[cfg(test)]
mod layer_tests;
#[cfg(any(test, feature = "packages"))]
mod markdown;
mod on;
mod opcodes;
#[cfg(feature = "packages")]
mod packages;
mod process;
mod released;
mod report;
#[cfg(test)]
mod repository_tests;
mod setup;
mod soak;
#[cfg(test)]
mod variables_tests;

use std::env;
use std::process::ExitCode;

use anyhow::Result;

const USAGE: &str = "\
usage: cargo xtask COMMAND

  setup [--libraries]                 install the compilers and runtimes that the tests use
  report [--debug] [NAME...]          try this machine's GPU, and print a report for a bug
  packages                            build and use the packaged crates, on the oldest Rust
  released                            check the API, files and examples of the release
  api [--check]                       regenerate the listings in api/, or check them
  bindings [--include DIR] [--check]  regenerate the bindings to HIP and CUDA, or check them
  bindings --libraries [--check]      the same for the bindings of hip-rt-libs
  coverage [--check]                  regenerate docs/hip-coverage.md, or check it
  gpu-bundle [CARGO OPTION...]        build tests and benchmarks to take to a machine with a GPU
  kernels [NAME...] [--all] [--check] rebuild the stale prebuilt kernels, or check for any
  opcodes [--check]                   regenerate the emulator's opcode tables, or check them
  fuzz [--seed N] [--seconds N] ...   compare the emulator with host builds of random kernels
  soak [--seconds N] [--release] [STACK...]
                                      run mixed work for 20 minutes, on the emulator and on HIP
  on STACK [--devices LIST] [--release] -- COMMAND...
                                      run a command on `emulator`, `5.2`, `6.3`, `6.4` or `7`
";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let rest = arguments.get(1..).unwrap_or_default();
    let result: Result<()> = match arguments.first().map(String::as_str) {
        Some("setup") if rest.is_empty() => setup::run(false),
        Some("setup") if rest == ["--libraries"] => setup::run(true),
        Some("released") => released::run(rest),
        Some("report") => report::run(rest),
        #[cfg(feature = "packages")]
        Some("packages") => packages::check_all(rest),
        #[cfg(feature = "packages")]
        Some("api") => packages::list_api(rest),
        #[cfg(not(feature = "packages"))]
        Some("packages" | "api") => process::hand_over(&mut again_with("packages")),
        Some("bindings") => bindings(rest),
        Some("coverage") => coverage::run(rest),
        Some("gpu-bundle") => gpu_bundle::run(rest),
        Some("fuzz") => fuzz(rest),
        Some("kernels") => kernels::run(rest),
        Some("on") => on::run(rest),
        Some("soak") => soak::run(rest),
        Some("opcodes") => opcodes::run(rest),
        _ => {
            eprint!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Lives in a package of its own, so that the other commands need not wait for the emulator.
fn fuzz(arguments: &[String]) -> Result<()> {
    let mut cargo = process::cargo();
    cargo.args(["run", "--quiet", "--package=hip-rt-oracle", "--"]);
    process::hand_over(cargo.args(arguments))
}

#[cfg(feature = "bindings")]
use bindings::run as bindings;

#[cfg(not(feature = "bindings"))]
fn bindings(_: &[String]) -> Result<()> {
    let mut cargo = again_with("bindings");
    // The committed files come from libclang 19; left alone, bindgen takes the newest.
    let llvm = std::path::Path::new("/usr/lib/llvm-19");
    if env::var_os("LIBCLANG_PATH").is_none() && llvm.is_dir() {
        cargo.env("LIBCLANG_PATH", llvm.join("lib"));
        cargo.env("CLANG_PATH", llvm.join("bin/clang"));
    }
    process::hand_over(&mut cargo)
}

/// This same command, with a feature compiled in.
#[cfg(not(all(feature = "bindings", feature = "packages")))]
fn again_with(feature: &str) -> std::process::Command {
    let mut cargo = process::cargo();
    cargo.args(["run", "--quiet", "--package=xtask", "--features", feature]);
    cargo.arg("--").args(env::args_os().skip(1));
    cargo
}
