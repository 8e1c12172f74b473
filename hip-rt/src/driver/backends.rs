//! Opening a backend, and choosing one for a program that names none.

use super::{Driver, cuda, rocm};
use crate::base::process;
use crate::types::{Backend, Error, Result};

/// What opening a backend gives.
pub(crate) struct Opened {
    pub backend: Backend,
    /// What answered, such as a library's version and path.
    pub description: String,
    /// One for each device, by ordinal; at least one. Making a driver should cost next to nothing.
    pub drivers: Vec<Box<dyn Driver>>,
}

impl Opened {
    /// Whether opening it again replaces devices that have failed. An emulator's are replaced, so
    /// that one bad test does not fail the rest.
    pub(crate) fn is_renewable(&self) -> bool {
        self.backend == Backend::Emulator
    }
}

pub(crate) fn open(backend: Backend) -> Result<Opened> {
    match backend {
        Backend::Rocm => rocm::open(),
        Backend::Cuda => cuda::open(),
        #[cfg(feature = "emulator")]
        Backend::Emulator => super::emulator::open(&super::emulator::Emulator::from_env()?),
        #[cfg(not(feature = "emulator"))]
        Backend::Emulator => Err(backend.unavailable("enable hip-rt's feature `emulator`")),
        #[cfg(feature = "remote")]
        Backend::Remote => super::remote::open(),
        #[cfg(not(feature = "remote"))]
        Backend::Remote => Err(backend.unavailable("enable hip-rt's feature `remote`")),
    }
}

/// The first backend that `open` succeeds for.
pub(crate) fn choose(may_emulate: bool, open: impl Fn(Backend) -> Result<()>) -> Result<Backend> {
    let mut attempts = Vec::new();
    for backend in [Backend::Rocm, Backend::Cuda, Backend::Emulator] {
        let emulates = backend == Backend::Emulator;
        if emulates && !may_emulate {
            let remedy = match cfg!(feature = "emulator") {
                true => "set HIP_RT_EMULATOR=gfx90a",
                false => "enable hip-rt's feature `emulator` and set HIP_RT_EMULATOR=gfx90a",
            };
            attempts.push(backend.unavailable(format_args!("not asked for; {remedy}")));
            continue;
        }
        match open(backend) {
            Ok(()) => {
                if emulates {
                    process::warn("found no GPU, so kernels run in the emulator");
                }
                return Ok(backend);
            }
            Err(error @ Error::BackendUnavailable { .. }) => attempts.push(error),
            Err(error) => attempts.push(backend.unavailable(error)),
        }
    }
    Err(Error::NoBackend { attempts })
}
