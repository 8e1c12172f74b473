//! One validated piece of GPU code, for one target.

use std::sync::Arc;

use crate::contents::Contents;
use crate::error::invalid;
use crate::nvidia::{cubin, ptx};
use crate::source::Region;
use crate::{
    Error, Format, Global, Kernel, KernelKind, Layout, Result, SourceLine, Target, amd, elf, magic,
};

/// GPU code for one target that has passed every check, with the bytes to hand to a driver.
///
/// Clones share their contents.
#[derive(Clone, Debug)]
pub struct CodeObject {
    contents: Arc<Contents>,
    unit: usize,
    bundle_entry: Option<Arc<str>>,
}

impl CodeObject {
    /// Copies and validates a bare code object. [`Image`](crate::Image) takes containers too.
    ///
    /// # Errors
    /// Fails, naming the fault, on anything that a runtime could misread while loading it,
    /// and if it has kernels but none is usable.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::read(Region::of(bytes), 0, None)?.unless_all_unusable()
    }

    /// `entry` is the id and the target that a bundle gives it.
    pub(crate) fn read(
        region: Region,
        unit: usize,
        entry: Option<(&str, &Target)>,
    ) -> Result<Self> {
        let (bundle_entry, labelled) = entry.unzip();
        let bytes = region.read_code_object()?;
        let contents = if bytes.starts_with(magic::ELF) {
            match elf::header(&bytes)?.e_machine.get(elf::LE) {
                elf::EM_CUDA => cubin::read(bytes)?,
                _ => amd::read(Arc::new(bytes), labelled)?,
            }
        } else if ptx::is_ptx(&bytes) {
            ptx::read(&bytes)?
        } else {
            return Err(magic::unrecognized(&bytes[..bytes.len().min(64)]));
        };
        Ok(Self {
            contents: Arc::new(contents),
            unit,
            bundle_entry: bundle_entry.map(Arc::from),
        })
    }

    /// Refuses it if faults have left it no kernel.
    pub(crate) fn unless_all_unusable(self) -> Result<Self> {
        if let ([], [first, ..]) = (self.kernels(), self.unusable_kernels()) {
            let fault = first.fault().unwrap_or_default();
            return Err(invalid!("kernel `{}`: {fault}", first.name));
        }
        Ok(self)
    }

    /// The bytes for the driver. They are 8-aligned, and stay in place while any clone lives.
    pub fn bytes(&self) -> &[u8] {
        &self.contents.bytes
    }

    /// The form of [`bytes`](Self::bytes).
    pub fn format(&self) -> Format {
        self.contents.format
    }

    /// The target that it was built for.
    pub fn target(&self) -> &Target {
        &self.contents.target
    }

    /// The code object version: 4, 5 or 6. For PTX 8.5 it is 85, and for a cubin its ABI version.
    pub fn version(&self) -> u32 {
        self.contents.version
    }

    /// Its usable kernels, in the order of the file.
    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.contents.kernels
    }

    /// The kernels that load with the rest, but that a launch would go wrong on. Each has a
    /// [`fault`](Kernel::fault) and no arguments.
    pub fn unusable_kernels(&self) -> &[Arc<Kernel>] {
        &self.contents.unusable_kernels
    }

    /// Its variables, ordered by name.
    pub fn globals(&self) -> &[Arc<Global>] {
        &self.contents.globals
    }

    /// Segments, symbols and relocations, for [`Format::Amdgpu`].
    pub fn layout(&self) -> Option<&Layout> {
        self.contents.layout.as_ref()
    }

    /// The source of the instruction at `address`, counted from the start of the loaded object.
    ///
    /// It is known for code built with `-g` or `-gline-tables-only`.
    pub fn source_line(&self, address: u64) -> Option<SourceLine> {
        self.contents.debug_info.as_ref()?.source_line(address)
    }

    /// The index of its translation unit in the image.
    pub fn unit(&self) -> usize {
        self.unit
    }

    /// Its id in the bundle that it came from, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    pub fn bundle_entry(&self) -> Option<&str> {
        self.bundle_entry.as_deref()
    }

    /// Checks that loading and unloading it runs none of its code.
    ///
    /// # Errors
    /// Fails with [`Error::Constructor`] if it has an `init` or `fini` kernel.
    pub fn check_no_constructors(&self) -> Result<()> {
        match self
            .kernels()
            .iter()
            .find(|kernel| kernel.kind != KernelKind::Normal)
        {
            Some(kernel) => Err(Error::Constructor {
                kernel: kernel.name.clone(),
            }),
            None => Ok(()),
        }
    }
}
