//! The targets of this machine's GPUs, as the runtime will report them.

use std::path::Path;
use std::{env, fs};

use crate::discover::rocm_programs;
use crate::variable::Variable;

/// Makes AMD's runtime on Linux report another processor. With `_N` it is for one node.
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";
const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";

/// The GPUs that the kernel's drivers list. Windows and WSL have no such list, so ROCm is asked.
pub(crate) fn found() -> Vec<String> {
    let mut targets = in_topology(Path::new(TOPOLOGY), overridden);
    if targets.is_empty() {
        let programs = rocm_programs(&["offload-arch", "amdgpu-arch", "hipInfo"]);
        let mut answers = programs.filter_map(|program| Some(processors(&program.ask(&[])?)));
        targets = answers.find(|list| !list.is_empty()).unwrap_or_default();
        if let Some(reported) = overridden(OVERRIDE) {
            targets.fill(reported);
        }
    }
    let nvidia = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"].map(Into::into);
    let on_windows = Variable("SystemRoot").path();
    let on_windows = on_windows.map(|root| root.join("System32/nvcuda.dll"));
    if nvidia.iter().chain(&on_windows).any(|file| file.exists()) {
        targets.push("ptx".to_owned());
    }
    targets
}

/// What the overrides name. A container that builds often has them, and no GPU.
pub(crate) fn claimed() -> Vec<String> {
    let variables = override_variables().into_iter();
    variables.filter_map(|name| overridden(&name)).collect()
}

/// The overrides that are set, and those that would count on this machine if they were.
pub(crate) fn override_variables() -> Vec<String> {
    let nodes = fs::read_dir(TOPOLOGY).into_iter().flatten().flatten();
    let mut names: Vec<_> = nodes.map(|node| override_of(&node)).collect();
    let set = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.extend(set.filter(|name| name.starts_with(OVERRIDE)));
    names.push(OVERRIDE.to_owned());
    names.sort();
    names.dedup();
    names
}

fn override_of(node: &fs::DirEntry) -> String {
    format!("{OVERRIDE}_{}", node.file_name().display())
}

fn overridden(variable: &str) -> Option<String> {
    let version = env::var(variable).ok().filter(|_| !cfg!(windows))?;
    let numbers: Option<Vec<u32>> = version.split('.').map(|n| n.trim().parse().ok()).collect();
    Some(processor(numbers?.try_into().ok()?))
}

fn processor([major, minor, step]: [u32; 3]) -> String {
    format!("gfx{major}{minor:x}{step:x}")
}

/// Reads the kernel driver's topology, in which CPUs have version 0.
fn in_topology(nodes: &Path, overridden: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let target = |node: fs::DirEntry| {
        let properties = fs::read_to_string(node.path().join("properties")).ok()?;
        let version: u32 = (properties.lines())
            .find_map(|line| line.strip_prefix("gfx_target_version ")?.parse().ok())
            .filter(|&version| version != 0)?;
        let real = processor([version / 10_000, version / 100 % 100, version % 100]);
        let reported = overridden(&override_of(&node)).or_else(|| overridden(OVERRIDE));
        Some(reported.unwrap_or(real))
    };
    let nodes = fs::read_dir(nodes).into_iter().flatten().flatten();
    nodes.filter_map(target).collect()
}

/// The processors that a program's output names, without their features.
fn processors(output: &str) -> Vec<String> {
    let is_processor = |word: &&str| {
        let number = word.strip_prefix("gfx").unwrap_or_default();
        u32::from_str_radix(number, 16).is_ok_and(|number| number != 0)
    };
    let words = output.split(|c: char| c.is_whitespace() || c == ':');
    words.filter(is_processor).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_read_from_the_topology_and_a_nodes_own_override_wins() {
        let nodes = tempfile::tempdir().unwrap();
        for (node, version) in [0, 90010, 90402, 120001].into_iter().enumerate() {
            let text = format!("simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n");
            let path = nodes.path().join(format!("{node}/properties"));
            crate::files::write(&path, text.as_bytes()).unwrap();
        }
        let found = |overrides: &[(&str, &str)]| {
            let mut found = in_topology(nodes.path(), |name| {
                let ending = name.strip_prefix(OVERRIDE)?;
                Some(overrides.iter().find(|set| set.0 == ending)?.1.to_owned())
            });
            found.sort();
            found
        };
        assert_eq!(found(&[]), ["gfx1201", "gfx90a", "gfx942"]);
        assert_eq!(found(&[("_3", "a")]), ["a", "gfx90a", "gfx942"]);
        assert_eq!(found(&[("", "b"), ("_1", "a")]), ["a", "b", "b"]);
    }

    #[test]
    fn processors_are_picked_out_of_each_programs_output() {
        let output = "gfx1151\r\nsm_90\ngfx000\ngcnArchName:  gfx90a:sramecc+:xnack-\nno gfx here";
        assert_eq!(processors(output), ["gfx1151", "gfx90a"]);
    }
}
