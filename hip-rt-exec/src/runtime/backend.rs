//! Choosing where the program's work runs.

use std::env;
use std::process::Command;

use hip_rt::{Backend, Device, Emulator, Result};

use super::code;
use crate::boundary::amd;
use crate::error::warn;

/// Unlike hip-rt's own `auto`, this passes over CUDA, for which the program has no code.
pub fn open() -> Result<Vec<Device>> {
    if setting("HIP_RT_BACKEND", "auto").is_none() {
        if let Some(Ok(devices)) = amd::is_installed().then(|| Backend::Rocm.devices()) {
            return Ok(devices);
        }
        warn("found no GPU, so kernels run in the emulator");
        return emulate();
    }
    match (Backend::selected()?, setting("HIP_RT_REMOTE", "off")) {
        (Backend::Emulator, _) => emulate(),
        (Backend::Remote, Some(server)) => connect(&server),
        (backend, _) => backend.devices(),
    }
}

fn emulate() -> Result<Vec<Device>> {
    let settings = Emulator::from_env()?;
    if setting("HIP_RT_EMULATOR", "off").is_none() {
        let emulate = |target: String| settings.clone().targets([target]).devices().ok();
        if let Some(devices) = code::targets_of_program().into_iter().find_map(emulate) {
            return Ok(devices);
        }
    }
    settings.devices()
}

/// A server on this machine must not get this library too, so it loses what `hip-rt exec` added.
fn connect(server: &str) -> Result<Vec<Device>> {
    let mut shell = Command::new("sh");
    for (name, ours) in [
        ("LD_LIBRARY_PATH", "/hip-rt/exec/"),
        ("LD_PRELOAD", "libhip-rt-exec.so"),
    ] {
        let paths = env::var_os(name).unwrap_or_default();
        let others = env::split_paths(&paths).filter(|path| !path.to_string_lossy().contains(ours));
        shell.env(name, env::join_paths(others).unwrap_or_default());
    }
    hip_rt::remote::connect(shell.args(["-c", server]))
}

/// `None` if the variable is unset, blank or `default`.
fn setting(name: &str, default: &str) -> Option<String> {
    let value = env::var(name).ok()?;
    (!value.trim().is_empty() && !value.trim().eq_ignore_ascii_case(default)).then_some(value)
}
