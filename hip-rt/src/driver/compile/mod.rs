//! Compiling kernels at run time, with hiprtc or NVRTC.

#![allow(unsafe_code)]

mod cache;
mod hiprtc;
mod key;
mod nvrtc;
mod program;
mod source;
mod surroundings;

use std::sync::Once;
use std::{fmt, panic, thread};

pub(crate) use hiprtc::Hiprtc;
pub(crate) use nvrtc::Nvrtc;
pub use source::Source;

use crate::base::process::{self, DriverCall};
use crate::driver::Linked;
use crate::types::{Error, Result};

/// Compilers recurse deeply over templates, and count on more than a Rust thread's stack.
const COMPILER_STACK: usize = 64 << 20;

/// Links the parts that a compiler has just made.
type Link<'a> = &'a (dyn Fn(&[&[u8]]) -> Result<Linked> + Sync);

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
    /// HIP 5.2 knows none for an expression with a type alias in it.
    /// [`Module::function`](crate::Module::function) finds every instance by its real types.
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

impl Source {
    /// Compiles a valid source for `target`, unless the disk cache has the result.
    pub(crate) fn compile_with(
        &self,
        compiler: &dyn Compiler,
        target: &str,
        link: Link<'_>,
    ) -> Result<Compiled> {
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
            false => self.compile_and_link(compiler, target, link),
        })?;
        // A header on disk may have been saved while the compiler ran.
        if let Some(entry) = entry.filter(|entry| key() == Some(entry.key)) {
            entry.write(&compiled);
        }
        Ok(compiled)
    }

    fn compile_and_link(
        &self,
        compiler: &dyn Compiler,
        target: &str,
        link: Link<'_>,
    ) -> Result<Compiled> {
        let compile = |part| compiler.compile(part, target, Output::Linkable);
        let parts = self.parts().map(compile).collect::<Result<Vec<_>>>()?;
        let images: Vec<_> = parts.iter().map(Compiled::image).collect();
        let image = link(&images)?.map_err(|log| Error::Compile {
            target: target.to_owned(),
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
