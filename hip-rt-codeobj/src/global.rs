//! A code object's variables.

use std::sync::{Arc, OnceLock};

use crate::Type;
use crate::dwarf::DebugInfo;
use crate::mangling::Demangled;

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Global {
    /// Its linker name, which is mangled for a variable in a namespace.
    pub name: String,
    /// The symbol that holds its bytes: `name`, or `name.managed` for a managed variable.
    pub symbol: String,
    /// Address of `symbol`, from the start of the loaded code object.
    pub address: u64,
    /// Size of `symbol` in bytes.
    pub size: u64,
    /// Whether `symbol` lies in a writable segment.
    pub writable: bool,
    /// For a `__managed__` variable, the address of the 8-byte symbol `name`.
    ///
    /// Kernels reach the variable through that pointer. It is null in the file, and whoever loads
    /// the code object must point it at `symbol` or at a copy.
    pub managed_pointer: Option<u64>,
    pub(crate) debug_info: Option<Arc<DebugInfo>>,
    pub(crate) demangled: OnceLock<Demangled>,
}

impl Global {
    /// Its name in the source, such as `config::level`.
    pub fn source_name(&self) -> String {
        self.demangled().instance_name()
    }

    /// Its type, if the code object has debug information.
    pub fn ty(&self) -> Option<&Type> {
        let ty = self.debug_info.as_ref()?.variable(&self.name)?;
        (ty.size() == Some(self.size)).then_some(ty)
    }

    pub(crate) fn demangled(&self) -> &Demangled {
        self.demangled.get_or_init(|| Demangled::of(&self.name))
    }
}
