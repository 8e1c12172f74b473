//! Kernel descriptors.

use hip_rt_codeobj::Kernel;

use crate::gpu::Family;
use crate::loaded::Loaded;

/// The most scratch that any of the processors gives a work-item.
const MAX_SCRATCH: u32 = 2 << 20;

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
    /// Fails, with the reason, on a mode that is not modelled.
    pub fn read(module: &Loaded, kernel: &Kernel) -> Result<Self, String> {
        let family = module.gpu.family;
        let mut words = [0u32; 16];
        module.image.read(
            module.base() + kernel.descriptor_address,
            bytemuck::bytes_of_mut(&mut words),
        );
        let [.., modes, resources, flags, _] = words;
        let (dx10_clamp, ieee, saturate_halves) =
            (modes >> 21 & 1, modes >> 23 & 1, modes >> 26 & 1);
        if family < Family::Rdna4 && dx10_clamp & ieee == 0 || saturate_halves != 0 {
            return Err("the emulator supports only kernels with `ieee_mode` and `dx10_clamp` on, and `fp16_overflow` off".into());
        } else if kernel.private_segment_size > MAX_SCRATCH {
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
            mode: modes >> 12 & 0xff | if family < Family::Rdna4 { 0x300 } else { 0 },
            resources,
            properties: flags & 0xffff,
            preload: (flags >> 23, flags >> 16 & 0x7f),
        })
    }

    /// How many of the axes of a work-item's index the kernel asks for.
    pub fn thread_axes(&self) -> usize {
        (self.resources as usize >> 11 & 3).min(2) + 1
    }

    pub fn wants_workgroup_index(&self, axis: usize) -> bool {
        self.resources >> (7 + axis) & 1 != 0
    }
}
