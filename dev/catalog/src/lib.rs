//! The repository's kernels, for `cargo xtask kernels` and the root build script.
//!
//! Each `.hip`, `.s` or `.ll` file in one of [`FOLDERS`] is built under its own name, for gfx90a
//! and, if it is HIP, as PTX. Comments in the file change that:
//!
//! ```text
//! // build.targets = gfx90a gfx1100 ptx
//! // build.link = parts/square.hip
//! // build.define = TILE=16
//! // build.flags = -munsafe-fp-atomics
//! // build.opt = 0
//! // build.version = 5
//! // build.toolchain = clang      (or standalone; by default hipcc, where it can)
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use hip_rt_build::{Build, Toolchain};
use hip_rt_testkit::toolchains;
use hip_rt_toolkit::Installation;

/// Where the kernels are, from the repository's root.
pub const FOLDERS: [&str; 2] = ["examples/kernels", "tests/kernels"];

/// One source file of kernels.
#[derive(Debug)]
pub struct Kernel {
    /// The file's name, without its ending.
    pub name: String,
    /// How it is built.
    pub build: Build,
}

/// Lists the kernels. Those that name no targets also get `more_targets`.
pub fn kernels(repository: &Path, more_targets: &[String]) -> Result<Vec<Kernel>, String> {
    let mut kernels: Vec<Kernel> = Vec::new();
    for folder in FOLDERS {
        for entry in fs::read_dir(repository.join(folder))
            .into_iter()
            .flatten()
            .flatten()
        {
            let file = entry.file_name().to_string_lossy().into_owned();
            let Some((name, "hip" | "s" | "ll")) = file.rsplit_once('.') else {
                continue;
            };
            if kernels.iter().any(|kernel| kernel.name == name) {
                return Err(format!(
                    "two kernel files are named `{name}`; rename {folder}/{file}"
                ));
            }
            let build = Build::new(name)
                .file(format!("{folder}/{file}"))
                .prebuilt(format!("{folder}/prebuilt"));
            let build = configure(build, folder, &entry.path(), more_targets)
                .map_err(|problem| format!("{folder}/{file}: {problem}"))?;
            let name = name.to_owned();
            kernels.push(Kernel { name, build });
        }
    }
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

fn configure(
    mut build: Build,
    folder: &str,
    source: &Path,
    more_targets: &[String],
) -> Result<Build, String> {
    let text = fs::read_to_string(source).map_err(|error| error.to_string())?;
    let mut targets = vec!["gfx90a"];
    if source.extension().is_some_and(|ending| ending == "hip") {
        targets.push("ptx");
        targets.extend(more_targets.iter().map(String::as_str));
    }
    let mut toolchain = None;
    // The only version that HIP 5.2 loads.
    build = build.code_object_version(4);
    for (key, value) in text.lines().filter_map(directive) {
        let words = value.split_whitespace();
        let number = || {
            value
                .parse()
                .map_err(|_| format!("`{value}` is not a number"))
        };
        match key {
            "targets" => targets = words.collect(),
            "toolchain" => toolchain = Some(value),
            "link" => build = words.fold(build, |build, f| build.file(format!("{folder}/{f}"))),
            "flags" => build = words.fold(build, Build::flag),
            "opt" => build = build.opt_level(number()?),
            "version" => build = build.code_object_version(number()?),
            "define" => {
                let (name, value) = value.split_once('=').unwrap_or((value, "1"));
                build = build.define(name, value);
            }
            _ => return Err(format!("`build.{key}` is not one of those in {}", file!())),
        }
    }
    let toolchains = toolchains_named(toolchain)?;
    Ok(toolchains
        .into_iter()
        .fold(build.targets(targets), Build::toolchain))
}

fn directive(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches('\u{feff}');
    let comment = line.strip_prefix("//").or(line.strip_prefix(';'))?;
    let (key, value) = comment
        .trim_start()
        .strip_prefix("build.")?
        .split_once('=')?;
    Some((key.trim(), value.trim()))
}

/// What `cargo xtask setup` installs, so that prebuilt files come out the same on every machine.
/// Without that, the list is empty, and hip-rt-build looks for itself.
fn toolchains_named(name: Option<&str>) -> Result<Vec<Toolchain>, String> {
    let hipcc = Toolchain::new("hipcc");
    let clang = Toolchain::new("clang++-22")
        .headers(toolchains::hip_include())
        .device_libraries(toolchains::device_bitcode());
    let is_set_up = toolchains::hip_include().is_dir() && toolchains::device_bitcode().is_dir();
    let list = match name {
        // Left to itself, hip-rt-build would take ROCm's headers.
        Some("standalone") if !is_set_up => {
            let installations = hip_rt_toolkit::installations();
            let folders = installations.iter().flat_map(Installation::program_folders);
            return Ok((folders.map(|folder| folder.join("clang++")))
                .chain(["clang++", "hipcc"].map(PathBuf::from))
                .map(|path| Toolchain::new(path).standalone())
                .collect());
        }
        None => vec![hipcc, clang],
        Some("clang") => vec![clang],
        Some("standalone") => vec![clang.standalone()],
        Some(other) => return Err(format!("`{other}` is not clang or standalone")),
    };
    Ok(if is_set_up { list } else { Vec::new() })
}
