//! Raw HIP calls on AMD's real runtimes, over the stand-in.
//!
//! Starting a runtime takes about a second, so the tests in `shared` use one process for each
//! stack. Those that observe or end the whole process get their own.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

#[macro_use]
mod hip;

mod faults;
mod observed;
mod shared {
    mod kernels;
    mod memory;
    mod streams;
}

use hip_rt_testkit::{Compiler, Stack};

/// Two GPUs of different families, both of which 5.2 knows.
const DEVICES: &str = "gfx90a,gfx1030";

/// Whether the compilers that `hip::Module` uses are here; otherwise skips.
fn has_compilers() -> bool {
    Compiler::Hipcc5.or_skip().is_some() && Compiler::Clang19.or_skip().is_some()
}

fn run_shared_tests(stack: Stack) {
    if stack.or_skip().is_some() && has_compilers() {
        stack.rerun(DEVICES, &["--ignored", "shared::"]);
    }
}

#[test]
fn the_ignored_tests_pass_on_5_2() {
    run_shared_tests(Stack::Hip5_2);
}

#[test]
fn the_ignored_tests_pass_on_6_3() {
    run_shared_tests(Stack::Hip6_3);
}

#[test]
fn the_ignored_tests_pass_on_6_4() {
    run_shared_tests(Stack::Hip6_4);
}

#[test]
fn the_ignored_tests_pass_on_7() {
    run_shared_tests(Stack::Hip7);
}
