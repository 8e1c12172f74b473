//! What to compile, and the checks that keep it from killing a compiler.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};

use super::cache::Location;
use super::refusal;
use crate::types::Result;

/// Beginnings of options that are refused, each with the reason.
const REFUSED: &[(&[&str], &str)] = &[
    (
        &[
            "--offload-arch",
            "--cuda-gpu-arch",
            "--gpu-architecture",
            "-arch",
            "-mcpu",
            "--amdgpu-target",
        ],
        "the target is always the device's",
    ),
    (
        &[
            "-fgpu-rdc",
            "-fcuda-rdc",
            "-rdc",
            "--relocatable-device-code",
            "--device-c",
            "-dlto",
            "--dlink-time-opt",
        ],
        "it gives code that cannot be loaded; join several sources with `Source::link`",
    ),
    (
        &[
            "-mllvm",
            "-X",
            "-Wp,",
            "-Wl,",
            "-Wa,",
            "--config",
            "-fplugin",
            "-fpass-plugin",
            "--hipspv-pass-plugin",
        ],
        "a mistake in what it passes on would end the process; hip-rt-build takes any option",
    ),
];

/// HIP or CUDA source to compile at run time, with its headers and options.
///
/// It is C++17. `<hip/hip_runtime.h>` may be included or left out, and the same source serves AMD
/// and NVIDIA devices.
///
/// ```no_run
/// # let device = hip_rt::Device::new(0)?;
/// let text = r#"
///     #include "factor.h"
///     template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= FACTOR + BIAS; }
/// "#;
/// let module = hip_rt::Source::new(text)
///     .header("factor.h", "#define FACTOR 3")
///     .define("BIAS", 1)
///     .instantiate("scale<float>")
///     .compile(&device)?
///     .load(&device)?;
/// let scale = module.function("scale<float>")?;
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is compiled until `compile` is called"]
#[doc(alias = "hiprtcProgram")]
pub struct Source {
    pub(super) name: String,
    pub(super) text: String,
    pub(super) is_cuda: bool,
    /// Names and contents.
    pub(super) headers: Vec<(String, String)>,
    /// Names and values.
    pub(super) definitions: Vec<(String, String)>,
    pub(super) options: Vec<String>,
    pub(super) instances: Vec<String>,
    /// None of these has any of its own.
    pub(crate) linked: Vec<Source>,
    pub(super) cache: Location,
}

impl Source {
    /// Starts from the text of one HIP file. If it includes one of CUDA's headers, such as
    /// `<cuda_fp16.h>`, it is taken as [`Source::cuda`] takes it.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            name: "kernel.hip".to_owned(),
            text: text.into(),
            is_cuda: false,
            headers: Vec::new(),
            definitions: Vec::new(),
            options: Vec::new(),
            instances: Vec::new(),
            linked: Vec::new(),
            cache: Location::Default,
        }
    }

    /// Starts from the text of one CUDA file, which needs no change for an AMD device.
    ///
    /// It gets CUDA's types and intrinsics, a `__CUDA_ARCH__` of 890, and warps of 32 lanes on
    /// every GPU. Inline PTX and tensor cores are compile errors there.
    pub fn cuda(text: impl Into<String>) -> Self {
        let source = Self::new(text).name("kernel.cu");
        Self {
            is_cuda: true,
            ..source
        }
    }

    /// Sets the file name that messages show, instead of `kernel.hip` or `kernel.cu`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Adds a header that the source can include as `name`, replacing any other of that name.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        let name = name.into();
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, text.into()));
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(self, folder: impl AsRef<Path>) -> Self {
        self.option(format!("-I{}", folder.as_ref().display()))
    }

    /// Defines a preprocessor macro, for the source and its own headers.
    ///
    /// The compiler's headers see it only if it is `NDEBUG`, or starts with `_`, `HIP_` or `CUDA_`.
    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        self.definitions.push((name.to_owned(), value.to_string()));
        self
    }

    /// Passes an option to the device's compiler, joined to its value: `-O2`, `-std=c++20`.
    ///
    /// Options that choose the target, ask for relocatable code, or reach behind the compiler's
    /// driver (`-mllvm`, `-Xclang`) are refused when compiling, since they can end the process.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Asks for an instance of a kernel template, such as `triad<float>`.
    #[doc(alias = "hiprtcAddNameExpression")]
    pub fn instantiate(mut self, expression: impl Into<String>) -> Self {
        let expression = expression.into();
        if !self.instances.contains(&expression) {
            self.instances.push(expression);
        }
        self
    }

    /// Compiles `other` too, with its own headers and options, and links the two into one image.
    /// Each can then use the `__device__` functions and variables of the other.
    ///
    /// Compiling then needs [`Feature::Linking`](crate::Feature::Linking).
    #[doc(alias("hiprtcGetBitcode", "hiprtcGetBitcodeSize", "hiprtcLinkCreate"))]
    #[doc(alias("hiprtcLinkAddData", "hiprtcLinkComplete", "hiprtcLinkDestroy"))]
    pub fn link(mut self, mut other: Self) -> Self {
        self.linked.append(&mut other.linked);
        self.linked.push(other);
        self
    }

    /// Keeps results in `folder`, instead of `HIP_RT_CACHE` or the user's cache folder.
    pub fn cache_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Location::Folder(folder.into());
        self
    }

    /// Neither reads nor writes the disk cache.
    pub fn uncached(mut self) -> Self {
        self.cache = Location::Nowhere;
        self
    }

    /// Itself, and what it is linked with.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.linked)
    }

    pub(super) fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|(own, _)| own == name)
    }

    pub(super) fn has_option(&self, beginnings: &[&str]) -> bool {
        self.options
            .iter()
            .any(|option| starts_with_any(option, beginnings))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        for option in &self.options {
            if !option.starts_with('-') || matches!(&**option, "-" | "--" | "-D" | "-U" | "-I") {
                return Err(refusal(format_args!(
                    "{option:?} is not an option; join each option to its value, as in `-DN=4`"
                )));
            }
            if let Some((_, why)) = REFUSED
                .iter()
                .find(|(list, _)| starts_with_any(option, list))
            {
                return Err(refusal(format_args!("`{option}` is refused: {why}")));
            }
        }
        for (name, _) in &self.headers {
            // hiprtc writes each header to a file of that name, inside a folder of its own.
            let is_plain = |part| matches!(part, Component::Normal(_));
            if name.is_empty() || name.ends_with('/') || !Path::new(name).components().all(is_plain)
            {
                return Err(refusal(format_args!(
                    "{name:?} cannot name a header; use a relative path without `.` or `..`"
                )));
            }
        }
        if self
            .instances
            .iter()
            .any(|expression| expression.trim().is_empty())
        {
            return Err(refusal(
                "an instance has no name; write one as in `triad<float>`",
            ));
        }
        Ok(())
    }
}

pub(super) fn starts_with_any(text: &str, beginnings: &[&str]) -> bool {
    beginnings
        .iter()
        .any(|beginning| text.starts_with(beginning))
}
