//! Talking to Cargo from a build script.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::{Build, Error, Mode, Output, Result, gpus};

/// The variables that a build reads.
#[derive(Clone, Copy)]
pub(crate) struct Variable(pub &'static str);

impl Variable {
    pub const TARGETS: Self = Self("HIP_RT_TARGETS");
    pub const EXTRA_TARGETS: Self = Self("HIP_RT_EXTRA_TARGETS");
    pub const EMULATOR: Self = Self("HIP_RT_EMULATOR");
    pub const MODE: Self = Self("HIP_RT_BUILD");
    pub const COMPILER: Self = Self("HIP_RT_COMPILER");
    pub const PTX_COMPILER: Self = Self("HIP_RT_PTX_COMPILER");
    pub const HEADERS: Self = Self("HIP_RT_HIP_INCLUDE");
    pub const LIBRARIES: Self = Self("HIP_DEVICE_LIB_PATH");
    pub const CUDA: Self = Self("CUDA_PATH");
    pub const DOCS_RS: Self = Self("DOCS_RS");

    const WATCHED: [Self; 8] = [
        Self::TARGETS,
        Self::EXTRA_TARGETS,
        Self::MODE,
        Self::COMPILER,
        Self::PTX_COMPILER,
        Self::HEADERS,
        Self::LIBRARIES,
        Self::CUDA,
    ];

    /// The value, unless it is empty.
    pub fn get(self) -> Option<OsString> {
        env::var_os(self.0).filter(|value| !value.is_empty())
    }

    pub fn path(self) -> Option<PathBuf> {
        self.get().map(PathBuf::from)
    }

    pub fn text(self) -> Option<String> {
        self.get().map(|value| value.to_string_lossy().into_owned())
    }
}

impl Mode {
    pub(crate) fn from_environment() -> Result<Self> {
        match Variable::MODE.text().as_deref() {
            None | Some("auto") => Ok(Self::Auto),
            Some("compile") => Ok(Self::Compile),
            Some("prebuilt") => Ok(Self::Prebuilt),
            Some("update") => Ok(Self::Update),
            Some(other) => Err(Error::Options(format!(
                "HIP_RT_BUILD is `{other}`; it takes auto, compile, prebuilt or update"
            ))),
        }
    }
}

impl Build {
    /// Builds into `$OUT_DIR/hip-rt`, and tells Cargo which files and variables to watch.
    ///
    /// On failure it prints the error and ends the build script with status 1.
    pub fn compile(&self) -> Output {
        self.try_compile().unwrap_or_else(|error| {
            eprintln!("error: cannot build the kernels `{}`: {error}", self.name);
            std::process::exit(1)
        })
    }

    /// Like [`compile`](Self::compile), but returns the error.
    ///
    /// # Errors
    /// Fails outside a build script, and as [`compile_in`](Self::compile_in) does.
    pub fn try_compile(&self) -> Result<Output> {
        let (Some(base), Some(out)) = (
            Variable("CARGO_MANIFEST_DIR").path(),
            Variable("OUT_DIR").path(),
        ) else {
            return Err(Error::Options(
                "`compile` works only in a build script; elsewhere call `compile_in`".to_owned(),
            ));
        };
        let emulator = self.targets.is_empty().then_some(Variable::EMULATOR);
        let own = Variable::WATCHED.into_iter().chain(emulator);
        let overrides = gpus::override_variables();
        for name in (own.map(|Variable(name)| name))
            .chain(hip_rt_toolkit::VARIABLES.iter().copied())
            .chain(overrides.iter().map(String::as_str))
        {
            println!("cargo::rerun-if-env-changed={name}");
        }
        // The sources come first, for a script that goes on after an error.
        self.files.iter().for_each(watch);
        let output = self.compile_in(&base, out.join("hip-rt"))?;
        output.inputs.iter().for_each(watch);
        // A missing path would rerun the script in every build.
        let prebuilt = self.prebuilt.iter().map(|folder| base.join(folder));
        prebuilt
            .filter(|path| path.exists())
            .for_each(|path| watch(&path));
        for line in output.warnings.iter().flat_map(|text| text.lines()) {
            println!("cargo::warning={line}");
        }
        Ok(output)
    }
}

#[expect(clippy::ptr_arg, reason = "it is passed to `for_each`")]
fn watch(path: &PathBuf) {
    // A line break would start another instruction to Cargo.
    let text = path.to_string_lossy().replace(['\n', '\r'], " ");
    println!("cargo::rerun-if-changed={text}");
}
