//! Kernel descriptors.

use hip_rt_codeobj::Kernel;

use crate::loaded::Loaded;
use crate::mode;

/// The most scratch that any of the processors gives a work-item.
const MAX_SCRATCH: u32 = 2 << 20;

/// A kernel that preloads arguments starts with this much code for firmware that cannot.
const PRELOAD_PROLOGUE: u64 = 256;

/// How many registers each of the first bits of the properties asks for. The fourth is the kernarg.
const USER_SGPRS: [u8; 7] = [4, 2, 2, 2, 2, 2, 1];

/// The parts of a kernel descriptor that say how waves start.
pub(crate) struct Descriptor {
    pub wave_size: u32,
    pub mode: u32,
    /// `COMPUTE_PGM_RSRC2`.
    pub resources: u32,
    pub properties: u32,
    /// The first word of the kernarg block to put in registers, and how many.
    pub preload: (u32, u32),
}

impl Descriptor {
    /// Fails, with the reason, if no processor could run the kernel.
    pub fn read(module: &Loaded, kernel: &Kernel) -> Result<Self, String> {
        let family = module.gpu.family;
        let mut words = [0u32; 16];
        module.image.read(
            module.base() + kernel.descriptor_address,
            bytemuck::bytes_of_mut(&mut words),
        );
        let [.., modes, resources, flags, _] = words;
        let flag = |bit: u32, meaning: u32| (modes >> bit & 1) * meaning;
        let mode = modes >> 12 & mode::FLOAT
            | flag(21, mode::DX10_CLAMP)
            | flag(23, mode::IEEE)
            | flag(26, mode::SATURATE);
        if kernel.private_segment_size > MAX_SCRATCH {
            return Err(format!(
                "it needs {} bytes of scratch for each thread",
                kernel.private_segment_size
            ));
        }
        Ok(Self {
            wave_size: if !family.is_cdna() && flags >> 10 & 1 != 0 {
                32
            } else {
                64
            },
            mode: mode & mode::modelled(mode::usual(family)),
            resources,
            properties: flags & 0xffff,
            preload: (flags >> 23, flags >> 16 & 0x7f),
        })
    }

    /// The address of the first instruction that runs.
    pub fn entry(&self, kernel: &Kernel) -> u64 {
        kernel.entry_address + u64::from(self.preload.1 != 0) * PRELOAD_PROLOGUE
    }

    /// The first of the two registers that point to the arguments, if the kernel asks for them.
    pub fn kernarg_register(&self) -> Option<u8> {
        (self.properties >> 3 & 1 != 0).then(|| self.registers_before(3))
    }

    /// The registers that start with words of the arguments, each with that word's offset.
    pub fn preloaded(&self) -> impl Iterator<Item = (u8, u32)> {
        let (first, count) = self.preload;
        let registers = self.registers_before(USER_SGPRS.len())..(self.resources >> 1 & 31) as u8;
        registers.zip((first..first + count).map(|word| word * 4))
    }

    fn registers_before(&self, property: usize) -> u8 {
        let wanted = (0..property).filter(|bit| self.properties >> bit & 1 != 0);
        wanted.map(|bit| USER_SGPRS[bit]).sum()
    }

    /// How many of the axes of a work-item's index the kernel asks for.
    pub fn thread_axes(&self) -> usize {
        (self.resources as usize >> 11 & 3).min(2) + 1
    }

    pub fn wants_workgroup_index(&self, axis: usize) -> bool {
        self.resources >> (7 + axis) & 1 != 0
    }
}
