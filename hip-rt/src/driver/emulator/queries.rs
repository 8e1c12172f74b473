//! Attributes and occupancy in the emulator.

use hip_rt_emu::Gpu;

use super::Emulated;
use crate::driver::{AttributeDriver, Blocks, OccupancyDriver};
use crate::types::{Attribute, Result};

impl AttributeDriver for Emulated {
    fn attribute(&self, attribute: Attribute) -> Result<Option<u64>> {
        self.admit("attribute")?;
        Ok(match attribute {
            Attribute::SharedBytesPerComputeUnit => Some(self.gpu.lds_size.into()),
            Attribute::WallClockKhz => Some(Gpu::WALL_CLOCK_RATE / 1000),
            Attribute::KernelTimeout | Attribute::ConcurrentManagedAccess => Some(1),
            Attribute::Integrated | Attribute::Ecc | Attribute::PageableMemoryAccess => Some(0),
            _ => None,
        })
    }
}

impl Emulated {
    /// How many blocks a compute unit holds at once, by their waves and their shared memory.
    pub(super) fn blocks_per_compute_unit(&self, blocks: Blocks<'_>) -> u32 {
        let gpu = &self.gpu;
        let waves = blocks.threads.div_ceil(gpu.wave_size);
        let shared = blocks.shared_bytes + blocks.kernel.group_segment_size;
        (gpu.max_waves_per_compute_unit / waves).min(gpu.lds_size / shared.max(1))
    }
}

impl OccupancyDriver for Emulated {
    fn resident(&self, blocks: Blocks<'_>) -> Result<u32> {
        self.admit("occupancy")?;
        Ok(self.blocks_per_compute_unit(blocks))
    }

    fn best_threads(&self, largest: Blocks<'_>) -> Result<u32> {
        self.admit("occupancy")?;
        let wave = self.gpu.wave_size;
        let sizes = (wave..largest.threads)
            .step_by(wave as usize)
            .chain([largest.threads]);
        let resident =
            |&threads: &u32| threads * self.blocks_per_compute_unit(Blocks { threads, ..largest });
        Ok(sizes.max_by_key(resident).unwrap_or(largest.threads))
    }
}
