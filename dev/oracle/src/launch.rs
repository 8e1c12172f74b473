//! Runs kernels directly on the emulator.

use anyhow::{Context, Result};
use hip_rt_codeobj::CodeObject;
use hip_rt_emu::{Arguments, Dispatch, Emulator, Gpu, Module};

/// A code object in an emulator of its own.
#[derive(Debug)]
pub struct Loaded {
    /// That emulator.
    pub emulator: Emulator,
    module: Module,
}

impl Loaded {
    /// Loads `code` for `processor`.
    pub fn new(processor: &str, code: &CodeObject) -> Result<Self> {
        let emulator = Emulator::new();
        let module = emulator.load(&Gpu::new(processor)?, code)?;
        Ok(Self { emulator, module })
    }

    /// The address of a new copy of `bytes`.
    pub fn upload(&self, bytes: &[u8]) -> Result<u64> {
        let address = self.emulator.memory().allocate(bytes.len() as u64)?;
        self.emulator.memory().write(address, bytes)?;
        Ok(address)
    }

    /// The `size` bytes at `address`.
    pub fn download(&self, address: u64, size: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        self.emulator.memory().read(address, &mut bytes)?;
        Ok(bytes)
    }

    /// Describes a launch of `blocks` blocks of `block` threads.
    pub fn dispatch<'a>(
        &self,
        kernel: &str,
        blocks: u32,
        block: u32,
        arguments: &'a [u8],
    ) -> Result<Dispatch<'a>> {
        let address =
            (self.module.kernel(kernel)).with_context(|| format!("no kernel {kernel}"))?;
        let arguments = Arguments::Explicit(arguments);
        let mut dispatch = Dispatch::new(address, [blocks * block, 1, 1], [block, 1, 1], arguments);
        // The kernels are correct, so any report is a false one.
        dispatch.check_races = true;
        Ok(dispatch)
    }
}
