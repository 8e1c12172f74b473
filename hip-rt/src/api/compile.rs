//! Compiling source for a device, and loading the result.

#![allow(unsafe_code)]

use crate::api::{Device, Module};
use crate::driver::compile::{Compiled, Source};
use crate::types::{Feature, Result};

impl Compiled {
    /// Loads the image on `device`, as a new instance with its own variables.
    ///
    /// # Errors
    /// Fails as [`Module::from_bytes`] does.
    pub fn load(&self, device: &Device) -> Result<Module> {
        Module::from_bytes(device, self.image())
    }
}

impl Module {
    /// Compiles HIP source for `device` and loads it. [`Source`] has the options.
    ///
    /// # Errors
    /// Fails as [`Source::compile`] does.
    pub fn compile(device: &Device, source: &str) -> Result<Self> {
        Source::new(source).compile(device)?.load(device)
    }
}

impl Source {
    /// Compiles for `device`, unless the disk cache has the result.
    ///
    /// An emulated device needs hiprtc to be installed, though no GPU. The compiler runs in this
    /// process, and a bug in it can abort the process, so compile only source that you trust.
    ///
    /// # Errors
    /// Fails with the compiler's log if the source does not compile. Also fails if the compiler is
    /// not installed, cannot build for the device, or would crash on an option.
    #[doc(alias(
        "hiprtcCreateProgram",
        "hiprtcCompileProgram",
        "hiprtcDestroyProgram",
        "hiprtcVersion"
    ))]
    pub fn compile(&self, device: &Device) -> Result<Compiled> {
        self.parts().try_for_each(Self::validate)?;
        if !self.linked.is_empty() {
            device.require(Feature::Linking)?;
        }
        let compiler = device.context().call(|driver| driver.compiler())?;
        let link = |parts: &[&[u8]]| {
            device.context().call(|driver| {
                let linker = device.need(Feature::Linking, driver.linker())?;
                // SAFETY: the device's own compiler made each part for it, just now.
                unsafe { linker.link(parts) }
            })
        };
        self.compile_with(compiler, &device.properties().target, &link)
    }
}
