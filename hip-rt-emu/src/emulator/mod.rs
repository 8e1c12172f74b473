//! The entry point: an address space and the modules loaded into it.

mod module;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hip_rt_codeobj::{CodeObject, Kernel};

pub use module::Module;

use crate::launch::Launch;
use crate::loaded::Loaded;
use crate::{Dispatch, Error, Footprint, Gpu, Memory, Result, run};

/// An address space in which kernels run, for any number of emulated devices.
///
/// Clones share it, and any number of threads may use it at once.
#[derive(Clone, Debug, Default)]
pub struct Emulator(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    memory: Memory,
    /// Every loaded kernel, by the address of its descriptor.
    kernels: Mutex<Kernels>,
}

type Kernels = BTreeMap<u64, (Arc<Loaded>, Arc<Kernel>)>;

impl Emulator {
    /// An emulator with nothing allocated or loaded.
    pub fn new() -> Self {
        Self::default()
    }

    /// The address space.
    pub fn memory(&self) -> &Memory {
        &self.0.memory
    }

    /// Loads a new instance of `code`, with its own globals. Constructors are not run.
    ///
    /// # Errors
    /// Fails if `code` is not for `gpu`, or if memory runs out.
    pub fn load(&self, gpu: &Gpu, code: &CodeObject) -> Result<Module> {
        let loaded = Arc::new(Loaded::new(self.memory(), gpu, code)?);
        self.kernels().extend(code.kernels().iter().map(|kernel| {
            let address = loaded.base() + kernel.descriptor_address;
            (address, (Arc::clone(&loaded), Arc::clone(kernel)))
        }));
        Ok(Module::new(self.clone(), loaded))
    }

    fn unload(&self, loaded: &Loaded) {
        let mut kernels = self.kernels();
        for kernel in loaded.code.kernels() {
            kernels.remove(&(loaded.base() + kernel.descriptor_address));
        }
        // This fails only if the caller has freed the image by hand, which leaves nothing to do.
        let _ = self.memory().free(loaded.base());
    }

    /// The loaded kernel whose descriptor is at `address`.
    pub fn kernel_at(&self, address: u64) -> Option<Arc<Kernel>> {
        self.kernels()
            .get(&address)
            .map(|(_, kernel)| Arc::clone(kernel))
    }

    /// Runs a kernel to its end, on this thread and on other threads if it has enough work for
    /// them.
    ///
    /// # Errors
    /// Fails with [`Error::Fault`] if the kernel goes wrong, after which memory holds whatever it
    /// had written; any other error means that nothing ran. The emulator stays usable.
    pub fn run(&self, dispatch: &Dispatch<'_>) -> Result<Footprint> {
        let address = dispatch.kernel;
        let found = self.kernels().get(&address).cloned();
        let (module, kernel) = found.ok_or(Error::UnknownKernel { address })?;
        run::grid(&Launch::new(self.memory(), &module, &kernel, dispatch)?)
    }

    fn kernels(&self) -> MutexGuard<'_, Kernels> {
        self.0
            .kernels
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
