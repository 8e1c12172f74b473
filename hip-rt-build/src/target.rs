//! Which GPUs to build for.

use std::fs;
use std::path::Path;

use crate::cargo::Variable;
use crate::{Error, Result};

/// The oldest architecture that CUDA 13 still builds for.
const DEFAULT_PTX: &str = "sm_75";

/// Returns the targets in `HIP_RT_TARGETS` or, without it, those of this machine's GPUs.
///
/// GPUs are found on Linux only. An NVIDIA GPU gives `ptx`.
pub fn local_targets() -> Vec<String> {
    if let Some(list) = Variable::TARGETS.text() {
        return split(&list);
    }
    let mut targets = amd_gpus(Path::new("/sys/class/kfd/kfd/topology/nodes"));
    if Path::new("/dev/nvidiactl").exists() {
        targets.push("ptx".to_owned());
    }
    targets
}

fn split(list: &str) -> Vec<String> {
    let names = list.split([',', ';', ' ']).filter(|name| !name.is_empty());
    names.map(str::to_owned).collect()
}

/// Reads the kernel driver's topology, in which CPUs have version 0.
fn amd_gpus(nodes: &Path) -> Vec<String> {
    let processor = |node: fs::DirEntry| {
        let properties = fs::read_to_string(node.path().join("properties")).ok()?;
        let version: u32 = properties
            .lines()
            .find_map(|line| line.strip_prefix("gfx_target_version ")?.parse().ok())?;
        let (major, minor, step) = (version / 10_000, version / 100 % 100, version % 100);
        (version != 0).then(|| format!("gfx{major}{minor:x}{step:x}"))
    };
    let nodes = fs::read_dir(nodes).into_iter().flatten().flatten();
    nodes.filter_map(processor).collect()
}

/// An AMD processor with its features, as in `gfx90a:xnack-`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AmdTarget {
    pub processor: String,
    /// Each ends in `+` or `-`. They are sorted, as bundles need.
    pub features: Vec<String>,
}

impl AmdTarget {
    fn parse(name: &str) -> Option<Self> {
        let mut parts = name.split(':').map(str::to_owned);
        let processor = parts.next()?;
        let number = processor.strip_prefix("gfx")?;
        let mut features: Vec<_> = parts.collect();
        features.sort();
        let is_feature = |f: &String| matches!(&**f, "sramecc+" | "sramecc-" | "xnack+" | "xnack-");
        let is_valid = number.starts_with(|c: char| c.is_ascii_digit())
            && number
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-')
            && features.iter().all(is_feature);
        is_valid.then_some(Self {
            processor,
            features,
        })
    }

    pub fn id(&self) -> String {
        let features = self.features.iter().flat_map(|feature| [":", feature]);
        self.processor.clone() + &features.collect::<String>()
    }

    pub fn is_generic(&self) -> bool {
        self.processor.ends_with("-generic")
    }
}

/// What one build is for.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Targets {
    pub amd: Vec<AmdTarget>,
    /// The oldest NVIDIA architecture asked for, whose PTX serves the later ones too.
    pub ptx: Option<String>,
}

impl Targets {
    /// The targets named in code or, failing that, the first source of defaults that has any.
    pub fn choose(named: &[String]) -> Result<Self> {
        let mut names = named.to_vec();
        if names.is_empty() {
            names = local_targets();
        }
        if names.is_empty() {
            names = split(&Variable::EMULATOR.text().unwrap_or_default());
            // At run time, these switch the emulator off.
            names.retain(|name| !["0", "off", "false"].contains(&&*name.to_ascii_lowercase()));
        }
        if names.is_empty() {
            names.push("gfx90a".to_owned());
        }
        Self::parse(&names)
    }

    fn parse(names: &[String]) -> Result<Self> {
        let mut amd = Vec::new();
        let mut nvidia = Vec::new();
        for name in names {
            let name = if name == "ptx" { DEFAULT_PTX } else { name };
            if let Some(target) = AmdTarget::parse(name) {
                amd.push(target);
            } else if let Some(capability) = compute_capability(name) {
                nvidia.push((capability, name.to_owned()));
            } else {
                return Err(Error::Options(format!(
                    "`{name}` is not a target; write one like gfx90a, gfx942:xnack-, \
                     gfx11-generic, sm_80 or ptx"
                )));
            }
        }
        amd.sort();
        amd.dedup();
        let ptx = nvidia.into_iter().min().map(|(_, name)| name);
        Ok(Self { amd, ptx })
    }

    pub fn names(&self) -> Vec<String> {
        let amd = self.amd.iter().map(AmdTarget::id);
        amd.chain(self.ptx.clone()).collect()
    }
}

/// The 90 of `sm_90` and of `sm_90a`.
pub(crate) fn compute_capability(name: &str) -> Option<u32> {
    let number = name.strip_prefix("sm_")?;
    number
        .strip_suffix(['a', 'f'])
        .unwrap_or(number)
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_put_in_one_order_and_spelling() {
        let list = split("sm_90a, gfx942:xnack-:sramecc+;gfx1100,ptx gfx1100");
        let names = Targets::parse(&list).unwrap().names();
        assert_eq!(names, ["gfx1100", "gfx942:sramecc+:xnack-", "sm_75"]);
    }

    #[test]
    fn what_is_not_a_target_is_refused() {
        for name in ["", "gfx", "mi250", "gfx90a:xnack", "gfx9/..", "sm_", "-o"] {
            assert!(Targets::parse(&[name.to_owned()]).is_err(), "{name}");
        }
    }

    #[test]
    fn gpus_are_read_from_the_topology() {
        let nodes = tempfile::tempdir().unwrap();
        for (node, version) in [0, 90010, 90402, 120001].into_iter().enumerate() {
            let text = format!("simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n");
            let path = nodes.path().join(format!("{node}/properties"));
            crate::files::write(&path, text.as_bytes()).unwrap();
        }
        let mut found = amd_gpus(nodes.path());
        found.sort();
        assert_eq!(found, ["gfx1201", "gfx90a", "gfx942"]);
    }
}
