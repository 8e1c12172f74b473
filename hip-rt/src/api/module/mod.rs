//! Code loaded on a device.

#![allow(unsafe_code)]

mod function;
mod global;
mod shared;
mod wrong_target;

use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use function::Function;
pub use global::Global;
use hip_rt_codeobj::{Image, Program};

use crate::api::Device;
use crate::order::{Instance, Lease, LoadedModule, Ownership};
use crate::types::{Error, Feature, Result};
use crate::work::trace::{What, traced};

/// The kernels and variables of one image, loaded on one device. Clones share one instance.
///
/// An image is a code object, an offload bundle (compressed or not) or a host binary that embeds
/// some. The entry that suits the device best is validated before the runtime sees it.
///
/// A module is unloaded some time after its last handle, [`Function`]s included, is dropped and
/// its launches have finished.
#[derive(Clone)]
#[doc(alias("hipModule_t", "hipModuleUnload"))]
pub struct Module(pub(crate) Arc<LoadedModule>);

impl Module {
    /// Loads the image in a file, as a new instance with its own variables.
    ///
    /// # Errors
    /// Fails if the file is missing or damaged, has no code for the device, or has device
    /// constructors, which only [`Module::from_bytes_with_constructors`] takes.
    #[doc(alias = "hipModuleLoad")]
    pub fn load(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let module = Image::open(path)
            .map_err(Error::from)
            .and_then(|image| select(&image, device))
            .and_then(|program| Self::from_inert(device, program));
        module.map_err(|error| match error {
            Error::Image { cause, advice, .. } => Error::Image {
                path: Some(path.to_owned()),
                cause,
                advice,
            },
            error => error,
        })
    }

    /// Loads an image from memory, as [`Module::load`] does. The bytes are copied.
    ///
    /// # Errors
    /// Fails as [`Module::load`] does.
    #[doc(alias = "hipModuleLoadData")]
    pub fn from_bytes(device: &Device, bytes: &[u8]) -> Result<Self> {
        Self::from_inert(device, select(&Image::parse(bytes)?, device)?)
    }

    /// Like [`Module::from_bytes`], but also takes an image whose variables have constructors or
    /// destructors.
    ///
    /// # Errors
    /// Fails if the image is damaged or has no code for the device.
    ///
    /// # Safety
    /// The image's `init` and `fini` kernels run while it is loaded and unloaded. They must touch
    /// only its own variables.
    pub unsafe fn from_bytes_with_constructors(device: &Device, bytes: &[u8]) -> Result<Self> {
        let program = select(&Image::parse(bytes)?, device)?;
        // SAFETY: passed on to the caller.
        let instance = unsafe { load(device, program) }?;
        Ok(Self::new(device, instance, Ownership::Handle))
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn device(&self) -> &Device {
        Device::of(&self.0.device)
    }

    /// What was loaded: its target, kernels and variables.
    pub fn program(&self) -> &Program {
        &self.0.instance.program
    }

    /// The `hipModule_t` or `CUmodule`, which is valid while this lives. Launch its kernels inside
    /// [`Stream::lend`](crate::Stream::lend), so that it outlasts them.
    ///
    /// # Errors
    /// Fails without [`Feature::RawHandles`], or if the image was a host binary with several
    /// code objects for the device.
    pub fn as_raw(&self) -> Result<*mut c_void> {
        self.device().require(Feature::RawHandles)?;
        match self.program().code_objects().len() {
            1 => Ok(self.0.instance.module(0).as_ptr()),
            count => {
                let reason =
                    format!("it is {count} modules to the runtime; use `Function::as_raw`");
                Err(Error::invalid("Module::as_raw", reason))
            }
        }
    }

    /// Makes launches count as writing the module's variables, so that they follow each other
    /// across streams. Otherwise they count as reading them.
    pub(crate) fn mark_globals_written(&self) {
        self.0.instance.kernels_write_globals.store(true, Relaxed);
    }

    fn from_inert(device: &Device, program: Program) -> Result<Self> {
        Ok(Self::new(
            device,
            load_inert(device, program)?,
            Ownership::Handle,
        ))
    }

    fn new(device: &Device, instance: Arc<Instance>, ownership: Ownership) -> Self {
        let globals = instance
            .globals
            .clone()
            .map(|block| Lease::new(device.core(), block));
        Self(Arc::new(LoadedModule {
            device: Arc::clone(device.core()),
            instance,
            globals,
            ownership,
        }))
    }
}

/// Refuses a program that would run code when loaded.
fn load_inert(device: &Device, program: Program) -> Result<Arc<Instance>> {
    program.check_no_constructors()?;
    // SAFETY: it has no constructors.
    unsafe { load(device, program) }
}

/// # Safety
/// As for [`Instance::load`].
unsafe fn load(device: &Device, program: Program) -> Result<Arc<Instance>> {
    // SAFETY: passed on to the caller.
    let load = || unsafe { Instance::load(device.core(), program) };
    traced(device, load, |_| What::Other("Module::load"))
}

fn select(image: &Image<'_>, device: &Device) -> Result<Program> {
    best_code(image, device).map_err(|cause| wrong_target::explain(cause, device))
}

fn best_code(image: &Image<'_>, device: &Device) -> hip_rt_codeobj::Result<Program> {
    image.select(&device.properties().target.parse()?)
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("device", self.device())
            .field("kernels", &self.program().kernels().count())
            .finish()
    }
}
