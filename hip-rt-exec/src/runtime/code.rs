//! Kernels and variables: those that the compiler registers, and those of loaded modules.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use hip_rt::codeobj::{Error as ImageError, Image};
use hip_rt::{Function, Module};

use super::allocations::{Allocation, Kind};
use super::gpu::Gpu;
use super::table::{Handle, Table, lock};
use super::{image, mirrors};
use crate::boundary::{Address, trusted};
use crate::error::{Error, Result, require};

pub static BINARIES: Table<Binary> = Table::new();
pub static MODULES: Table<Loaded> = Table::new();
/// By `hipFunction_t`, or by the address of the host's stub.
pub static KERNELS: Table<Kernel> = Table::new();
/// By the address of the host's shadow.
pub static SYMBOLS: Table<Symbol> = Table::new();

/// One translation unit's fat binary. A library has thousands of kernels, so each device loads it
/// only when one is used.
pub struct Binary {
    image: Address,
    loaded: Mutex<BTreeMap<usize, Arc<Loaded>>>,
    /// The keys that it has in [`KERNELS`] and [`SYMBOLS`].
    keys: Mutex<Vec<Address>>,
    /// Where the host has each `__managed__` variable.
    managed: Mutex<Vec<(String, Arc<Allocation>)>>,
}

/// A module, and what the program has been given of it.
pub struct Loaded {
    module: Module,
    functions: Mutex<HashMap<String, Handle>>,
    variables: Mutex<HashMap<String, Arc<Allocation>>>,
}

pub enum Kernel {
    Registered {
        symbol: Symbol,
        /// By device.
        functions: OnceLock<Box<[OnceLock<Function>]>>,
    },
    OfModule(Function),
}

/// A name in a fat binary.
pub struct Symbol {
    binary: Arc<Binary>,
    name: String,
}

impl Binary {
    pub fn new(image: Address) -> Self {
        Self {
            image,
            loaded: Mutex::default(),
            keys: Mutex::default(),
            managed: Mutex::default(),
        }
    }

    pub fn add_kernel(self: &Arc<Self>, stub: Address, name: String) {
        let (symbol, functions) = (self.symbol(name), OnceLock::new());
        // Every unit that instantiates a template registers the one stub.
        if KERNELS.add_at(stub, Kernel::Registered { symbol, functions }) {
            lock(&self.keys).push(stub);
        }
    }

    pub fn add_variable(self: &Arc<Self>, shadow: Address, name: String) {
        if SYMBOLS.add_at(shadow, self.symbol(name)) {
            lock(&self.keys).push(shadow);
        }
    }

    pub fn add_managed(&self, name: String, home: Arc<Allocation>) {
        lock(&self.managed).push((name, home));
    }

    pub fn unregister(&self) {
        for key in lock(&self.keys).drain(..) {
            KERNELS.remove(key);
            SYMBOLS.remove(key);
        }
        lock(&self.managed)
            .drain(..)
            .for_each(|(_, home)| home.remove());
    }

    fn symbol(self: &Arc<Self>, name: String) -> Symbol {
        Symbol {
            binary: Arc::clone(self),
            name,
        }
    }

    fn on(&self, gpu: &'static Gpu) -> Result<Arc<Loaded>> {
        let mut loaded = lock(&self.loaded);
        let place = match loaded.entry(gpu.ordinal()) {
            Entry::Occupied(loaded) => return Ok(Arc::clone(loaded.get())),
            Entry::Vacant(place) => place,
        };
        let loaded = Loaded::new(gpu, image::at(self.image)?.get())?;
        for (name, home) in lock(&self.managed).iter() {
            mirrors::add(Arc::clone(home), trusted::variable(&loaded.module, name)?);
        }
        Ok(Arc::clone(place.insert(Arc::new(loaded))))
    }
}

/// What the program's own code was compiled for, if not for the emulator's usual gfx90a. It is
/// registered after that of its libraries.
pub fn targets_of_program() -> Vec<String> {
    let targets = || {
        let image = image::at(BINARIES.all().last()?.image).ok()?;
        match Image::parse(image.get())
            .ok()?
            .select(&"gfx90a".parse().ok()?)
        {
            Err(ImageError::WrongTarget { available, .. }) => Some(available),
            _ => None,
        }
    };
    targets()
        .iter()
        .flatten()
        .map(ToString::to_string)
        .collect()
}

impl Loaded {
    pub fn new(gpu: &Gpu, image: &[u8]) -> Result<Self> {
        Ok(Self {
            module: trusted::load(&gpu.device, image)?,
            functions: Mutex::default(),
            variables: Mutex::default(),
        })
    }

    pub fn from_memory(gpu: &Gpu, start: Address) -> Result<Self> {
        Self::new(gpu, image::at(start)?.get())
    }

    pub fn kernel_count(&self) -> usize {
        self.module.program().kernels().count()
    }

    pub fn function(&self, name: &str) -> Result<Handle> {
        let mut functions = lock(&self.functions);
        if let Some(&handle) = functions.get(name) {
            return Ok(handle);
        }
        // hip-rt would take a name from the source too, and look for near ones.
        let mut kernels = self.module.program().kernels();
        require(kernels.any(|kernel| kernel.name == name), Error::NotFound)?;
        let handle = KERNELS.add(Kernel::OfModule(self.module.function(name)?));
        functions.insert(name.to_owned(), handle);
        Ok(handle)
    }

    pub fn variable(&self, name: &str) -> Result<Arc<Allocation>> {
        let mut variables = lock(&self.variables);
        if let Some(variable) = variables.get(name) {
            return Ok(Arc::clone(variable));
        }
        let memory = trusted::variable(&self.module, name)?;
        let variable = Allocation::add(Kind::Variable, 0, &memory, None)?;
        variables.insert(name.to_owned(), Arc::clone(&variable));
        Ok(variable)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        lock(&self.functions)
            .values()
            .for_each(|&handle| drop(KERNELS.remove(handle)));
        lock(&self.variables).values().for_each(Allocation::remove);
    }
}

impl Kernel {
    #[inline]
    pub fn on(&self, gpu: &'static Gpu) -> Result<&Function> {
        let (symbol, functions) = match self {
            Self::OfModule(function) => return Ok(function),
            Self::Registered { symbol, functions } => (symbol, functions),
        };
        let empty = || {
            Gpu::all()
                .into_iter()
                .flatten()
                .map(|_| OnceLock::new())
                .collect()
        };
        let slot = &functions.get_or_init(empty)[gpu.ordinal()];
        if let Some(function) = slot.get() {
            return Ok(function);
        }
        let function = symbol.binary.on(gpu)?.module.function(&symbol.name);
        let function = function.map_err(|error| Error::InvalidDeviceFunction.because(error))?;
        Ok(slot.get_or_init(|| function))
    }
}

impl Symbol {
    pub fn on(&self, gpu: &'static Gpu) -> Result<Arc<Allocation>> {
        match self.binary.on(gpu)?.variable(&self.name) {
            Err(Error::NotFound) => Err(Error::InvalidSymbol),
            found => found,
        }
    }
}
