//! Compiling kernels at run time, with hiprtc or NVRTC.

#![allow(unsafe_code)]

mod cache;
mod hiprtc;
mod key;
mod nvrtc;
mod program;
mod source;

use std::sync::Once;
use std::{fmt, panic, thread};

pub(crate) use hiprtc::Hiprtc;
pub(crate) use nvrtc::Nvrtc;
pub use source::Source;

use crate::process::{self, DriverCall};
use crate::{Device, Error, Feature, Module, Result};

/// Compilers recurse deeply over templates, and count on more than a Rust thread's stack.
const COMPILER_STACK: usize = 64 << 20;

/// A vendor's run-time compiler.
pub(crate) trait Compiler: Sync {
    /// Changes whenever anything outside a [`Source`] may change the result.
    fn identity(&self) -> &str;
    /// Compiles a source that has been validated.
    fn compile(&self, source: &Source, target: &str, output: Output) -> Result<Compiled>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    Loadable,
    /// For a [`LinkDriver`](crate::driver::LinkDriver).
    Linkable,
}

/// An image that was compiled from a [`Source`].
#[derive(Clone)]
pub struct Compiled {
    image: Vec<u8>,
    log: String,
    /// Each instance's expression, with its mangled name.
    instances: Vec<(String, String)>,
    is_from_cache: bool,
}

impl Compiled {
    /// Loads it, as a new instance with its own variables.
    ///
    /// # Errors
    /// Fails as [`Module::from_bytes`] does.
    pub fn load(&self, device: &Device) -> Result<Module> {
        Module::from_bytes(device, &self.image)
    }

    /// The code object, cubin or PTX, as a file would hold it.
    #[doc(alias("hiprtcGetCode", "hiprtcGetCodeSize"))]
    pub fn image(&self) -> &[u8] {
        &self.image
    }

    /// The compiler's warnings.
    #[doc(alias("hiprtcGetProgramLog", "hiprtcGetProgramLogSize"))]
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The mangled name of an expression that was given to [`Source::instantiate`].
    ///
    /// HIP 5.2 knows none for an expression with a type alias in it. [`Module::function`] finds
    /// every instance by its real types.
    #[doc(alias = "hiprtcGetLoweredName")]
    pub fn mangled_name(&self, expression: &str) -> Option<&str> {
        let mut instances = self.instances.iter();
        instances.find_map(|(given, name)| (given == expression).then_some(&**name))
    }

    /// Whether it was read from the disk cache.
    pub fn is_from_cache(&self) -> bool {
        self.is_from_cache
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled")
            .field("bytes", &self.image.len())
            .field("log", &self.log)
            .field("is_from_cache", &self.is_from_cache)
            .finish()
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
    /// process, and a bug of its own can abort that, so compile only source that you trust.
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
        let target = &device.properties().target;
        let key = || key::of(self, target, compiler.identity());
        let entry = self
            .cache
            .folder()
            .and_then(|folder| Some(cache::Entry::new(folder, key()?)));
        if let Some(compiled) = entry.as_ref().and_then(cache::Entry::read) {
            return Ok(compiled);
        }
        let compiled = on_a_large_stack(|| match self.linked.is_empty() {
            true => compiler.compile(self, target, Output::Loadable),
            false => self.compile_and_link(compiler, device),
        })?;
        // A header on disk may have been saved while the compiler ran.
        if let Some(entry) = entry.filter(|entry| key() == Some(entry.key)) {
            entry.write(&compiled);
        }
        Ok(compiled)
    }

    fn compile_and_link(&self, compiler: &dyn Compiler, device: &Device) -> Result<Compiled> {
        let target = &device.properties().target;
        let compile = |part| compiler.compile(part, target, Output::Linkable);
        let parts = self.parts().map(compile).collect::<Result<Vec<_>>>()?;
        let images: Vec<_> = parts.iter().map(Compiled::image).collect();
        let linked = device.context().call(|driver| {
            // SAFETY: the device's own compiler made each for it, just now.
            unsafe {
                device
                    .need(Feature::Linking, driver.linker())?
                    .link(&images)
            }
        })?;
        let image = linked.map_err(|log| Error::Compile {
            target: target.clone(),
            log,
        })?;
        let logs = parts
            .iter()
            .map(Compiled::log)
            .filter(|log| !log.is_empty());
        Ok(Compiled {
            image,
            log: logs.collect::<Vec<_>>().join("\n"),
            instances: parts.into_iter().flat_map(|part| part.instances).collect(),
            is_from_cache: false,
        })
    }
}

fn on_a_large_stack(compile: impl FnOnce() -> Result<Compiled> + Send) -> Result<Compiled> {
    let _call = DriverCall::begin()?;
    let result = thread::scope(|scope| {
        let builder = thread::Builder::new().name("hip-rt compiler".to_owned());
        let thread = builder
            .stack_size(COMPILER_STACK)
            .spawn_scoped(scope, compile);
        let thread = thread.map_err(|_| Error::OutOfMemory { bytes: None })?;
        thread
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    });
    // The compiler has added exit handlers of its own.
    static FIRST: Once = Once::new();
    FIRST.call_once(process::watch);
    result
}

fn refusal(reason: impl fmt::Display) -> Error {
    Error::CannotCompile {
        reason: reason.to_string(),
    }
}
