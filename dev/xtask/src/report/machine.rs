//! What the report says about the machine.

use std::process::Command;
use std::{env, fs};

use hip_rt_testkit::{Stack, repository};

/// Variables that change which device answers, or how.
const VARIABLES: [&str; 7] = [
    "CUDA_VISIBLE_DEVICES",
    "GPU_MAX_HW_QUEUES",
    "HIP_VISIBLE_DEVICES",
    "HSA_ENABLE_SDMA",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
    "ROCR_VISIBLE_DEVICES",
];

pub fn table() -> String {
    let commit = printed_by("git describe --always --dirty");
    let commit = commit.as_deref().unwrap_or("no commit");
    let version = format!("{} ({commit})", env!("CARGO_PKG_VERSION"));
    let stack = match Stack::current() {
        Some(stack) => format!("**no GPU**: {stack} over the stand-in, with emulated devices"),
        None if env::var("LD_PRELOAD").is_ok_and(|list| list.contains("hsa_standin")) => {
            "**no GPU**: the stand-in, with emulated devices".to_owned()
        }
        None => "this machine's own runtime and driver".to_owned(),
    };
    let setting = |name| Some(format!("`{name}={}`", env::var(name).ok()?));
    let settings: Vec<_> = VARIABLES.into_iter().filter_map(setting).collect();
    let driver = fs::read_to_string("/sys/module/amdgpu/version").ok();
    let rows = [
        ("Stack", Some(stack)),
        ("hip-rt", Some(version)),
        ("Rust", printed_by("rustc --version")),
        ("System", field("/etc/os-release", "PRETTY_NAME")),
        ("Kernel", printed_by("uname -srm")),
        ("amdgpu", driver),
        ("CPU", field("/proc/cpuinfo", "model name")),
        ("Settings", Some(settings.join(", "))),
    ];
    let row = |(name, value): (&str, Option<String>)| {
        let value = value.filter(|value| !value.is_empty())?;
        Some(format!("| {name} | {} |\n", value.trim()))
    };
    let rows: String = rows.into_iter().filter_map(row).collect();
    format!("| | |\n|---|---|\n{rows}")
}

fn printed_by(line: &str) -> Option<String> {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next()?);
    let output = command.args(words).current_dir(repository()).output().ok();
    let output = output.filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The value in a line such as `name: value` or `name="value"`.
fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    Some(value.trim_matches([' ', '\t', ':', '=', '"']).to_owned())
}

/// One backend's paragraph in the output of `hip-rt info`, and its devices' processors. If the
/// command died before that paragraph, all that it printed.
pub fn backend_in(info: &str, backend: &str) -> (String, Vec<String>) {
    let heading = format!("{backend}: ");
    let mut lines = info.lines().skip_while(|line| !line.starts_with(&heading));
    let paragraph: Vec<_> = (lines.by_ref().take_while(|line| !line.is_empty())).collect();
    if paragraph.is_empty() {
        return (info.to_owned(), Vec::new());
    }
    let processor = |line: &&str| {
        let (_, target) = line.strip_prefix("  device ")?.rsplit_once('(')?;
        Some(target.split([':', ')']).next()?.to_owned())
    };
    let mut processors: Vec<_> = paragraph.iter().filter_map(processor).collect();
    processors.sort();
    processors.dedup();
    (paragraph.join("\n"), processors)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_chosen_backends_devices_count() {
        let info = "hip-rt 0.1.0\n\nrocm: HIP 6.3\n  device 0: Radeon (TM) (gfx1100)\n    8 MiB\n  \
            device 1: MI300X (gfx942:sramecc+:xnack-)\n  device 2: Radeon (TM) (gfx1100)\n\n\
            cuda: not available\n  no driver (libcuda.so.1)\n\n\
            emulator: built in\n  device 0: emulated (gfx90a)\n";
        assert_eq!(backend_in(info, "rocm").1, ["gfx1100", "gfx942"]);
        let absent = "cuda: not available\n  no driver (libcuda.so.1)";
        assert_eq!(backend_in(info, "cuda"), (absent.to_owned(), vec![]));
        assert_eq!(
            backend_in("Aborted", "rocm"),
            ("Aborted".to_owned(), vec![])
        );
    }
}
