//! One validated piece of GPU code, for one target.

use std::sync::Arc;

use crate::bytes::AlignedBytes;
use crate::container::{self, Region};
use crate::dwarf::DebugInfo;
use crate::nvidia::{cubin, ptx};
use crate::{Error, Global, Kernel, KernelKind, Layout, Result, SourceLine, Target, amd, elf};

/// GPU code for one target that has passed every check, with the bytes to hand to a driver.
///
/// Clones share their contents.
#[derive(Clone, Debug)]
pub struct CodeObject {
    contents: Arc<Contents>,
    unit: usize,
    bundle_entry: Option<Arc<str>>,
}

/// What the reader of one format finds.
#[derive(Debug)]
pub(crate) struct Contents {
    pub bytes: Arc<AlignedBytes>,
    pub format: Format,
    pub target: Target,
    pub version: u32,
    pub kernels: Vec<Arc<Kernel>>,
    pub globals: Vec<Arc<Global>>,
    pub layout: Option<Layout>,
    pub debug_info: Option<Arc<DebugInfo>>,
}

/// The form that a code object's bytes take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// An AMDGPU ELF.
    Amdgpu,
    /// PTX, as ASCII text that ends in one NUL.
    Ptx,
    /// An NVIDIA ELF. Its kernels tell only their arguments' sizes and their bounds on threads.
    Cubin,
}

impl CodeObject {
    /// Copies and validates a bare code object. [`Image`](crate::Image) takes containers too.
    ///
    /// # Errors
    /// Fails, naming the fault, on anything that a runtime could misread.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::read(Region::of(bytes), 0, None)
    }

    pub(crate) fn read(region: Region, unit: usize, bundle_entry: Option<&str>) -> Result<Self> {
        let bytes = region.read_code_object()?;
        let contents = if bytes.starts_with(elf::MAGIC) {
            match elf::Header::parse(&bytes)?.machine {
                elf::EM_CUDA => cubin::read(bytes)?,
                _ => amd::read(Arc::new(bytes))?,
            }
        } else if ptx::is_ptx(&bytes) {
            ptx::read(&bytes)?
        } else {
            return Err(container::unrecognized(&bytes[..bytes.len().min(64)]));
        };
        Ok(Self {
            contents: Arc::new(contents),
            unit,
            bundle_entry: bundle_entry.map(Arc::from),
        })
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

    /// Its kernels, in the order of the file.
    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.contents.kernels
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
