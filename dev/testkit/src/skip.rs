//! The one way to skip a test.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, thread};

use crate::toolchains;

/// What comes before the reason in the line that a skipped test prints.
pub const SKIP_PREFIX: &str = "skipped: ";

/// Says that the running test is skipped. The caller then returns.
///
/// # Panics
/// With `CI=true`, where a test may lack only a GPU, or a release of HIP that cannot be had.
#[track_caller]
pub fn skip(why: impl Display) {
    assert!(
        !env::var("CI").is_ok_and(|value| value.eq_ignore_ascii_case("true")),
        "this test may not be skipped with CI=true: {why}"
    );
    announce(why);
}

/// Says that a test which needs a real GPU is skipped. The caller then returns.
pub fn skip_gpu(why: impl Display) {
    announce(why);
}

pub(crate) fn announce(why: impl Display) {
    let thread = thread::current();
    let test = thread.name().unwrap_or("unnamed thread");
    print_uncaptured(&format!("{SKIP_PREFIX}{why} ({test})"));
}

/// A program on `PATH`, such as `llvm-objdump-22`; without it, [`skip`]s.
#[track_caller]
pub fn program_or_skip(name: &str) -> Option<PathBuf> {
    let program = toolchains::program(name);
    installed_or_skip(program.is_some(), name);
    program
}

#[track_caller]
pub(crate) fn installed_or_skip(installed: bool, what: impl Display) -> bool {
    if !installed {
        skip(format_args!(
            "{what} is not installed; `cargo xtask setup` installs it"
        ));
    }
    installed
}

/// The test harness captures `eprintln!`, but not the stream itself.
pub(crate) fn print_uncaptured(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
