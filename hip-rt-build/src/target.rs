//! Which GPUs to build for.

use crate::variable::Variable;
use crate::{Error, Result, gpus};

/// The oldest architecture that CUDA 13 still builds for.
const DEFAULT_PTX: &str = "sm_75";
/// For a machine that gives no hint. Every release of HIP, and the emulator, can run it.
pub(crate) const GUESS: &str = "gfx90a";

/// Returns the targets in `HIP_RT_TARGETS` or, without it, those of this machine's GPUs.
///
/// An AMD GPU gives the processor that the runtime will report, so `HSA_OVERRIDE_GFX_VERSION`
/// counts, even where no GPU is found. An NVIDIA GPU gives `ptx`.
pub fn local_targets() -> Vec<String> {
    first_of([named_or_found, gpus::claimed])
}

fn named_or_found() -> Vec<String> {
    (Variable::TARGETS.text()).map_or_else(gpus::found, |list| split(&list))
}

fn emulated() -> Vec<String> {
    let mut names = split(&Variable::EMULATOR.text().unwrap_or_default());
    // At run time, these switch the emulator off.
    names.retain(|name| !["0", "off", "false"].contains(&&*name.to_ascii_lowercase()));
    names
}

fn first_of<const N: usize>(sources: [fn() -> Vec<String>; N]) -> Vec<String> {
    let mut lists = sources.into_iter().map(|source| source());
    lists.find(|list| !list.is_empty()).unwrap_or_default()
}

/// What `HIP_RT_EXTRA_TARGETS` adds: entries for every crate, and `package=target` for this one.
fn extra_targets() -> Vec<String> {
    let package = Variable("CARGO_PKG_NAME").text().unwrap_or_default();
    let for_this_crate = |entry: String| match entry.split_once('=') {
        None => Some(entry),
        Some((name, target)) => {
            (name.replace('_', "-") == package.replace('_', "-")).then(|| target.to_owned())
        }
    };
    let entries = split(&Variable::EXTRA_TARGETS.text().unwrap_or_default());
    entries.into_iter().filter_map(for_this_crate).collect()
}

fn split(list: &str) -> Vec<String> {
    let names = list.split([',', ';', ' ']).filter(|name| !name.is_empty());
    names.map(str::to_owned).collect()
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
    /// Whether nothing named a target, so that they are [`GUESS`] alone.
    pub is_guess: bool,
}

impl Targets {
    /// The targets named in code or, failing that, the first source of defaults that has any.
    pub fn choose(named: &[String]) -> Result<Self> {
        let mut names = named.to_vec();
        if names.is_empty() {
            let without_a_gpu = || [gpus::claimed(), emulated()].concat();
            names = first_of([named_or_found, without_a_gpu]);
        }
        let extra = extra_targets();
        if let Err(error) = Self::parse(&extra) {
            return Err(Error::Options(format!("in HIP_RT_EXTRA_TARGETS, {error}")));
        }
        let is_guess = names.is_empty() && extra.is_empty();
        if names.is_empty() {
            names.push(GUESS.to_owned());
        }
        let targets = Self::parse(&[names, extra].concat())?;
        Ok(Self {
            is_guess,
            ..targets
        })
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
        Ok(Self {
            amd,
            ptx,
            is_guess: false,
        })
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
}
