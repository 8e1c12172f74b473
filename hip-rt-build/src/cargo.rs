//! Talking to Cargo from a build script.

use std::path::PathBuf;

use crate::variable::Variable;
use crate::{Build, Error, Mode, Output, Result, gpus};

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
