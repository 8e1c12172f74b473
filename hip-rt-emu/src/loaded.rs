//! A code object in emulated memory.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hip_rt_codeobj::{CodeObject, Layout, Segment};

use crate::decode::{Blocks, Dialect};
use crate::memory::Region;
use crate::{Error, Gpu, Memory, MemoryKind, Result};

/// What running kernels need of a module.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub gpu: Gpu,
    pub code: CodeObject,
    pub image: Arc<Region>,
    /// The code as decoded for waves of 32 and of 64.
    blocks: [OnceLock<Blocks>; 2],
}

/// Compilers widen loads of constants, counting on the rest of a cache line being there.
const IMAGE_PADDING: u64 = 64;

impl Loaded {
    pub fn new(memory: &Memory, gpu: &Gpu, code: &CodeObject) -> Result<Self> {
        let suits_gpu = gpu
            .name
            .parse()
            .is_ok_and(|device| code.target().runs_on(&device));
        let layout = code
            .layout()
            .filter(|_| suits_gpu)
            .ok_or_else(|| Error::Load {
                reason: format!(
                    "it is built for {}, which does not run on {}",
                    code.target(),
                    gpu.name
                ),
            })?;
        let size = layout.size().next_multiple_of(IMAGE_PADDING);
        let image = memory.allocate_region(size, MemoryKind::Module)?;
        link(&image, layout, code.bytes());
        Ok(Self {
            gpu: *gpu,
            code: code.clone(),
            image,
            blocks: Default::default(),
        })
    }

    pub fn base(&self) -> u64 {
        self.image.allocation.address
    }

    fn segments(&self) -> &[Segment] {
        self.code.layout().map_or(&[], |layout| &layout.segments)
    }

    /// The addresses of the segments that kernels may write.
    pub fn writable(&self) -> impl Iterator<Item = Range<u64>> {
        let writable = self.segments().iter().filter(|segment| segment.writable);
        writable.map(|segment| {
            // An atomic on a last byte or half touches the whole word.
            self.base() + segment.address
                ..self.base() + (segment.address + segment.size).next_multiple_of(4)
        })
    }

    pub fn blocks(&self, wave64: bool) -> &Blocks {
        self.blocks[usize::from(wave64)].get_or_init(|| {
            let code = self.segments().iter().filter(|segment| segment.executable);
            let code = code.map(|segment| segment.address..segment.address + segment.file_size);
            let family = self.gpu.family;
            let ecc = family.is_cdna() && self.code.target().sramecc() != Some(false);
            Blocks::new(
                Dialect {
                    family,
                    wave64,
                    ecc,
                },
                Arc::clone(&self.image),
                code,
            )
        })
    }
}

/// Fills in `image`, leaving the pages of zero-initialised variables untouched.
fn link(image: &Region, layout: &Layout, file: &[u8]) {
    let base = image.allocation.address;
    for segment in layout
        .segments
        .iter()
        .filter(|segment| segment.file_size != 0)
    {
        let bytes = &file[segment.file_offset as usize..][..segment.file_size as usize];
        image.write(base + segment.address, bytes);
    }
    for relocation in &layout.relocations {
        let value = relocation.value(base).to_le_bytes();
        image.write(base + relocation.address, &value[..relocation.kind.size()]);
    }
}
