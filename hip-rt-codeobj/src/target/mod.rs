//! GPU targets, and which code runs on which device.

pub(crate) mod amd;
mod nvidia;

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A processor and its feature settings, such as `gfx90a:sramecc+:xnack-`, `gfx11-generic` or
/// `sm_90`. It describes a device, or the devices that some code was built for.
///
/// Parsing also accepts a leading triple, as in `amdgcn-amd-amdhsa--gfx90a`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    processor: String,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

/// The form that a code object's bytes take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// An AMDGPU ELF.
    Amdgpu,
    /// PTX, as ASCII text that ends in one NUL.
    Ptx,
    /// An NVIDIA ELF. Its kernels tell only their arguments' sizes and their bounds on threads.
    Cubin,
}

/// How well code suits a device. Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fit {
    processor: u32,
    features: i8,
}

impl Target {
    pub(crate) fn new(processor: &str, sramecc: Option<bool>, xnack: Option<bool>) -> Self {
        Self {
            processor: processor.to_owned(),
            sramecc,
            xnack,
        }
    }

    /// The processor's name, without features.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// The `sramecc` setting, or `None` if either will do or the processor has none.
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }

    /// The `xnack` setting, or `None` if either will do or the processor has none.
    pub fn xnack(&self) -> Option<bool> {
        self.xnack
    }

    /// Whether this stands for a family of processors, as `gfx11-generic` does.
    pub fn is_generic(&self) -> bool {
        self.processor.ends_with("-generic")
    }

    /// Whether this is one of NVIDIA's `sm_` targets.
    pub fn is_nvidia(&self) -> bool {
        self.processor.starts_with("sm_")
    }

    /// Whether machine code built for this target runs on `device`. PTX also runs on later devices.
    ///
    /// A feature that either side leaves open matches both settings.
    pub fn runs_on(&self, device: &Target) -> bool {
        let format = if self.is_nvidia() {
            Format::Cubin
        } else {
            Format::Amdgpu
        };
        self.fit(format, device).is_some()
    }

    /// Whether code for this target runs wherever code for `other` does.
    pub(crate) fn covers(&self, other: &Target, format: Format) -> bool {
        let allows = |own: Option<bool>, other| own.is_none() || own == other;
        self.fit(format, other).is_some()
            && allows(self.sramecc, other.sramecc)
            && allows(self.xnack, other.xnack)
    }

    pub(crate) fn fit(&self, format: Format, device: &Target) -> Option<Fit> {
        let processor = if self.is_nvidia() {
            nvidia::fit(&self.processor, format, &device.processor)?
        } else if self.processor == device.processor {
            1
        } else {
            (amd::generic_family(&device.processor)? == self.processor).then_some(0)?
        };
        let features = feature_fit(self.sramecc, device.sramecc, true)?
            + feature_fit(self.xnack, device.xnack, false)?;
        Some(Fit {
            processor,
            features,
        })
    }
}

/// Ranks one feature of some code. `usual` is the setting that devices ship with.
fn feature_fit(code: Option<bool>, device: Option<bool>, usual: bool) -> Option<i8> {
    match (code, device) {
        (None, _) => Some(0),
        (Some(code), Some(device)) => (code == device).then_some(1),
        (Some(code), None) => Some(if code == usual { -1 } else { -2 }),
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text.trim()).ok_or_else(|| Error::BadTarget(text.to_owned()))
    }
}

fn parse(text: &str) -> Option<Target> {
    let id = text
        .find("-gfx")
        .map_or(text, |triple_end| &text[triple_end + 1..]);
    let mut parts = id.split(':');
    let processor = parts.next()?;
    let model = processor
        .strip_prefix("gfx")
        .or_else(|| processor.strip_prefix("sm_"))?;
    let is_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_known_form =
        processor.starts_with("gfx") || nvidia::fit(processor, Format::Ptx, processor).is_some();
    if !model.starts_with(|c: char| c.is_ascii_digit())
        || !model.chars().all(is_name)
        || !is_known_form
    {
        return None;
    }
    let mut target = Target::new(processor, None, None);
    for feature in parts {
        let setting = match feature.strip_suffix(['+', '-'])? {
            "sramecc" => &mut target.sramecc,
            "xnack" => &mut target.xnack,
            _ => return None,
        };
        if setting.replace(feature.ends_with('+')).is_some() {
            return None;
        }
    }
    Some(target)
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
