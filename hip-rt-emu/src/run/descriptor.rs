//! Kernel descriptors, and the registers that they ask a wave to start with.

use hip_rt_codeobj::Kernel;

use super::Launch;
use crate::exec::{SCRATCH_DESCRIPTOR, Wave};
use crate::gpu::Family;
use crate::instruction::TTMP0;
use crate::module::Loaded;

/// The stack that a work-item gets beyond its fixed frame, if the compiler could not bound it.
const DYNAMIC_STACK: u32 = 64 << 10;
/// The most scratch that any of the processors gives a work-item.
const MAX_SCRATCH: u32 = 2 << 20;

/// A kernel that preloads arguments starts with this much code for firmware that cannot.
const PRELOAD_PROLOGUE: u64 = 256;

/// The parts of a kernel descriptor that say how waves start.
pub(super) struct Descriptor {
    pub wave_size: u32,
    mode: u32,
    /// `COMPUTE_PGM_RSRC2`.
    resources: u32,
    properties: u32,
    /// The first word of the kernarg block to put in registers, and how many.
    preload: (u32, u32),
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

    fn wants_workgroup_index(&self, axis: usize) -> bool {
        self.resources >> (7 + axis) & 1 != 0
    }
}

/// What every wave of a dispatch starts with.
pub(super) struct WaveStart<'a> {
    launch: &'a Launch<'a>,
    user_sgprs: Vec<u32>,
}

impl<'a> WaveStart<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Self {
        let Launch {
            descriptor,
            arguments,
            kernel,
            ..
        } = launch;
        let words = bytemuck::cast::<u64, [u32; 2]>;
        // In the order of their bits in the properties. The fifth and sixth are the dispatch's id
        // and the base of flat scratch.
        let offered: [&[u32]; 7] = [
            &SCRATCH_DESCRIPTOR,
            &words(arguments.packet),
            &words(arguments.queue),
            &words(arguments.kernarg),
            &[0, 0],
            &[0, 0],
            &[kernel.private_segment_size.next_multiple_of(4)],
        ];
        let wanted = offered
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| descriptor.properties >> bit & 1 != 0);
        let mut user_sgprs: Vec<u32> = wanted.flat_map(|(_, words)| words).copied().collect();
        let (first, count) = descriptor.preload;
        user_sgprs.extend(
            (first..first + count)
                .map(|word| arguments.read_u64(launch.memory(), word * 4).unwrap_or(0) as u32),
        );
        user_sgprs.resize(descriptor.resources as usize >> 1 & 31, 0);
        Self { launch, user_sgprs }
    }

    /// Readies `wave` as number `index` of `count` in a workgroup, but for EXEC and its VGPRs.
    pub fn apply(&self, wave: &mut Wave, workgroup: [u32; 3], index: u32, count: u32) {
        let Launch {
            descriptor, kernel, ..
        } = self.launch;
        wave.pc = kernel.entry_address
            + if descriptor.preload.1 == 0 {
                0
            } else {
                PRELOAD_PROLOGUE
            };
        wave.scc = false;
        wave.mode = descriptor.mode;
        wave.indexing = 0;
        wave.lanes = crate::simd::low_bits(descriptor.wave_size);
        let stack = if kernel.uses_dynamic_stack {
            DYNAMIC_STACK
        } else {
            0
        };
        wave.scratch
            .reset(kernel.private_segment_size.next_multiple_of(4) + stack);

        wave.sgprs[..128].fill(0);
        wave.sgprs[..self.user_sgprs.len()].copy_from_slice(&self.user_sgprs);
        let axes = (0..3)
            .filter(|&axis| descriptor.wants_workgroup_index(axis))
            .map(|axis| workgroup[axis]);
        let info = (descriptor.resources >> 10 & 1 != 0)
            .then_some(u32::from(index == 0) << 31 | index << 20 | count);
        // The wave's offset into scratch may follow, which is 0 since each has its own.
        for (register, value) in wave.sgprs[self.user_sgprs.len()..]
            .iter_mut()
            .zip(axes.chain(info))
        {
            *register = value;
        }
        if self.launch.family() == Family::Rdna4 {
            let z = if descriptor.wants_workgroup_index(2) {
                workgroup[2]
            } else {
                0
            };
            let trap_temporaries = &mut wave.sgprs[TTMP0.into()..];
            trap_temporaries[7..10].copy_from_slice(&[
                workgroup[1] | z << 16,
                index << 25,
                workgroup[0],
            ]);
        }
    }
}
