//! The handle of a loaded code object.

use std::sync::Arc;

use hip_rt_codeobj::CodeObject;

use super::Emulator;
use crate::loaded::Loaded;

/// A loaded code object. Dropping it unloads it.
#[derive(Debug)]
pub struct Module {
    emulator: Emulator,
    loaded: Arc<Loaded>,
}

impl Module {
    pub(super) fn new(emulator: Emulator, loaded: Arc<Loaded>) -> Self {
        Self { emulator, loaded }
    }

    /// The load address. Adding an address in the code object gives its address in memory.
    pub fn base(&self) -> u64 {
        self.loaded.base()
    }

    /// The code object that was loaded.
    pub fn code_object(&self) -> &CodeObject {
        &self.loaded.code
    }

    /// The address of a kernel's descriptor, by the kernel's linker name.
    pub fn kernel(&self, name: &str) -> Option<u64> {
        let kernel = self
            .code_object()
            .kernels()
            .iter()
            .find(|kernel| kernel.name == name)?;
        Some(self.base() + kernel.descriptor_address)
    }

    /// The address and the size of an exported symbol, by its linker name.
    pub fn symbol(&self, name: &str) -> Option<(u64, u64)> {
        let symbols = &self.code_object().layout()?.symbols;
        let symbol = symbols.iter().find(|symbol| symbol.name == name)?;
        Some((self.base().wrapping_add(symbol.address), symbol.size))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.emulator.unload(&self.loaded);
    }
}
