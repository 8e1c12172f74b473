//! Finding a library that belongs with the runtime.

#![allow(unsafe_code)]

use std::path::{Path, PathBuf};

use hip_rt_codeobj::{Image, Target};

use crate::api::Device;
use crate::base::{library, process};
use crate::types::{Error, Feature, Result};

/// A vendor's library, which stays loaded until the process ends.
#[derive(Debug)]
pub struct Library {
    loaded: &'static libloading::Library,
    path: PathBuf,
}

impl Library {
    /// Loads the first of `files`, such as `librocblas.so.5`, that exports the function `witness`.
    ///
    /// On ROCm it looks beside the runtime and then where the system does, and passes over a
    /// library that is linked to another copy of HIP. On CUDA it looks in `CUDA_PATH`, where the
    /// system does, and in `/usr/local/cuda`.
    ///
    /// # Errors
    /// Gives [`Error::MissingLibrary`], which says to install `package`, if there is none. Fails if
    /// the device lacks [`Feature::RawHandles`].
    ///
    /// # Safety
    /// Loading runs the initialisers of a file of such a name, which must be sound.
    pub unsafe fn load(
        device: &Device,
        files: &[&str],
        witness: &str,
        package: &str,
    ) -> Result<Self> {
        device.context().call(|driver| {
            let driver = device.need(Feature::RawHandles, driver.handles())?;
            let mut tried = String::new();
            for candidate in driver.library_candidates(files) {
                // SAFETY: passed on to the caller.
                let (loaded, path) = match unsafe { library::load_first([candidate]) } {
                    Ok(found) => found,
                    Err(reason) => {
                        tried += &reason;
                        continue;
                    }
                };
                // Its exit handlers must follow ours.
                process::watch();
                let objection = match library::find(loaded, witness) {
                    None => Some(format!("it has no `{witness}`")),
                    Some(_) => driver.objection_to(loaded),
                };
                let path = library::file_of(loaded, witness).unwrap_or(path);
                match objection {
                    None => return Ok(Self { loaded, path }),
                    Some(reason) => tried += &format!("\n  {}: {reason}", path.display()),
                }
            }
            Err(Error::MissingLibrary {
                package: package.to_owned(),
                tried,
            })
        })
    }

    /// Makes sure that the kernels inside one of AMD's libraries run on `device`. Call it before
    /// anything that may launch one, since HIP 7 crashes if they do not.
    ///
    /// A library that lists no targets, such as one that compiles at run time, passes.
    ///
    /// # Errors
    /// Gives [`Error::Unsupported`], with the targets that it has.
    pub fn check_target(&self, device: &Device) -> Result<()> {
        let own = device.properties().target.parse::<Target>();
        let Some(own) = own.ok().filter(|own| !own.is_nvidia()) else {
            return Ok(());
        };
        match Image::open(&self.path).and_then(|image| image.targets()) {
            Ok(targets) if !targets.iter().any(|target| target.runs_on(&own)) => {
                let targets: Vec<_> = targets.iter().map(Target::to_string).collect();
                Err(device.unsupported(format!(
                    "{}, which has no kernels for {own}, only for {}; install a release that has",
                    self.path.display(),
                    targets.join(", ")
                )))
            }
            _ => Ok(()),
        }
    }

    /// The address of a C function, to be transmuted to its real signature.
    pub fn function(&self, name: &str) -> Option<unsafe extern "C" fn()> {
        library::find(self.loaded, name)
    }

    /// The file that it was loaded from.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
