//! The registers that a kernel's descriptor asks each wave to start with.

use crate::exec::{SCRATCH_DESCRIPTOR, Wave};
use crate::gpu::Family;
use crate::instruction::TTMP0;
use crate::launch::Launch;

/// The stack that a work-item gets beyond its fixed frame, if the compiler could not bound it.
const DYNAMIC_STACK: u32 = 64 << 10;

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
    #[inline]
    pub fn apply(&self, wave: &mut Wave, workgroup: [u32; 3], index: u32, count: u32) {
        let Launch {
            descriptor, kernel, ..
        } = self.launch;
        wave.pc = descriptor.entry(kernel);
        wave.mode = descriptor.mode;
        wave.usual_mode = crate::mode::usual(self.launch.family());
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
