use std::path::{Path, PathBuf};

use crate::{Error, Result, Toolchain, files};

/// One output, and how to build it from its sources.
///
/// Relative paths start at the crate's manifest.
///
/// ```no_run
/// hip_rt_build::Build::new("solver")
///     .file("kernels/solver.hip")
///     .file("kernels/stencils.hip")
///     .include("kernels/include")
///     .define("TILE", "16")
///     .targets(["gfx90a", "gfx1100", "ptx"])
///     .prebuilt("kernels/prebuilt")
///     .compile();
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `compile` is called"]
pub struct Build {
    pub(crate) name: String,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) amd_flags: Vec<String>,
    pub(crate) ptx_flags: Vec<String>,
    pub(crate) targets: Vec<String>,
    pub(crate) opt_level: u8,
    pub(crate) code_object_version: Option<u8>,
    pub(crate) debug_info: bool,
    pub(crate) toolchains: Vec<Toolchain>,
    pub(crate) prebuilt: Option<PathBuf>,
    pub(crate) mode: Option<Mode>,
}

/// Whether a build compiles, or takes [prebuilt](Build::prebuilt) files.
///
/// `HIP_RT_BUILD` holds one of these names in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Takes prebuilt files that match the sources, options and targets, and otherwise compiles.
    #[default]
    Auto,
    /// Ignores prebuilt files.
    Compile,
    /// Never compiles, and fails unless the prebuilt files match.
    Prebuilt,
    /// Compiles, and replaces the prebuilt files.
    Update,
}

impl Build {
    /// Starts an output that `#[kernels(.., built = "name")]` can embed.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            files: Vec::new(),
            includes: Vec::new(),
            defines: Vec::new(),
            amd_flags: Vec::new(),
            ptx_flags: Vec::new(),
            targets: Vec::new(),
            opt_level: 3,
            code_object_version: None,
            debug_info: true,
            toolchains: Vec::new(),
            prebuilt: None,
            mode: None,
        }
    }

    /// Adds a source: CUDA (`.cu`), AMDGPU assembly (`.s`), LLVM IR (`.ll`) or, with any other
    /// ending, HIP. A `.cu` file that includes one of HIP's headers is HIP too.
    ///
    /// Several sources are linked together, as with `-fgpu-rdc`.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.includes.push(folder.into());
        self
    }

    /// Defines a preprocessor macro.
    pub fn define(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.defines.push((name.to_owned(), value.to_string()));
        self
    }

    /// Passes one argument to the compiler of AMD code, such as `-munsafe-fp-atomics`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.amd_flags.push(flag.into());
        self
    }

    /// Passes one argument to the compiler of PTX, which may be nvcc or clang.
    pub fn ptx_flag(mut self, flag: impl Into<String>) -> Self {
        self.ptx_flags.push(flag.into());
        self
    }

    /// Adds targets: `gfx90a`, `gfx942:xnack-` or `gfx11-generic` for AMD, and `sm_80` for NVIDIA.
    /// `ptx` stands for `sm_75`, which every later NVIDIA GPU runs too.
    ///
    /// With none, the targets are [`local_targets`](crate::local_targets), then those in
    /// `HIP_RT_EMULATOR`, then `gfx90a` with a warning. `HIP_RT_EXTRA_TARGETS` adds to any of these.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.targets.extend(targets.into_iter().map(Into::into));
        self
    }

    /// Sets the optimisation level, from 0 to 3. It is 3 by default, whatever Cargo's profile.
    pub fn opt_level(mut self, level: u8) -> Self {
        self.opt_level = level;
        self
    }

    /// Sets the code object version, from 4 to 6.
    ///
    /// The default is 5 with the headers of HIP 6 or later, and otherwise 4, the only version that
    /// HIP 5.2 loads. Generic targets always get 6.
    pub fn code_object_version(mut self, version: u8) -> Self {
        self.code_object_version = Some(version);
        self
    }

    /// Sets whether AMD code keeps its DWARF, as it does by default.
    ///
    /// Without it the file is smaller, but `#[kernels]` cannot tell an `int` from a `float` in an
    /// `extern "C"` kernel, and the emulator's reports have no source lines.
    pub fn debug_info(mut self, keep: bool) -> Self {
        self.debug_info = keep;
        self
    }

    /// Adds a toolchain. Each target gets the first that can build for it, and the machine is not
    /// searched for others.
    pub fn toolchain(mut self, toolchain: Toolchain) -> Self {
        self.toolchains.push(toolchain);
        self
    }

    /// Names a folder of prebuilt files, for docs.rs and for machines with no compiler.
    ///
    /// A build with `HIP_RT_BUILD=update` fills it. Commit the folder, and ship it with the crate.
    pub fn prebuilt(mut self, folder: impl Into<PathBuf>) -> Self {
        self.prebuilt = Some(folder.into());
        self
    }

    /// Sets the mode, whatever `HIP_RT_BUILD` says.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = Some(mode);
        self
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let name = &self.name;
        let is_allowed = |c: char| !c.is_control() && !r#"/\:*?"<>|"#.contains(c);
        let problem = if name.is_empty() || name.starts_with('.') || !name.chars().all(is_allowed) {
            format!(
                "{name:?} cannot name an output: give a plain name such as \"blas\", and pass the source to `file`"
            )
        } else if self.files.is_empty() {
            format!("`{name}` has no source: add one with `file`")
        } else if self.opt_level > 3 {
            format!("optimisation level {} is not 0 to 3", self.opt_level)
        } else if let Some(version @ (..4 | 7..)) = self.code_object_version {
            format!("code object version {version} is not 4, 5 or 6")
        } else {
            return Ok(());
        };
        Err(Error::Options(problem))
    }

    pub(crate) fn define_options(&self) -> Vec<String> {
        let option = |(name, value): &(String, String)| format!("-D{name}={value}");
        self.defines.iter().map(option).collect()
    }

    /// Everything but the targets and the files' contents that decides what the kernels do.
    pub(crate) fn describe(&self, base: &Path) -> String {
        let paths = |paths: &[PathBuf]| {
            let spelled: Vec<_> = paths.iter().map(|p| files::portable(p, base)).collect();
            spelled.join("\0")
        };
        [
            paths(&self.files),
            paths(&self.includes),
            self.define_options().join("\0"),
            self.amd_flags.join("\0"),
            self.ptx_flags.join("\0"),
            self.opt_level.to_string(),
            self.code_object_version.unwrap_or(0).to_string(),
            self.debug_info.to_string(),
        ]
        .join("\n")
    }
}
