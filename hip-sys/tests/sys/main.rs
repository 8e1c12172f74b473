//! Tests that need no device. Those in `hsa-standin` call the real runtime with one.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

mod installed;
mod layout;
mod search;

use std::process::Command;

/// Runs `command` and returns its stdout, or panics with its stderr.
#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}:\n{errors}");
    String::from_utf8(output.stdout).unwrap()
}
