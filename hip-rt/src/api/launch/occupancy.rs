//! What a kernel needs, how much of a device it can fill, and a configuration chosen from that.

use crate::api::Function;
use crate::driver::{Blocks, OccupancyDriver};
use crate::types::{Dimensions, Feature, Geometry, LaunchConfig, Result};

/// What one kernel needs and allows on its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "hipFuncAttributes")]
pub struct FunctionAttributes {
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The bytes of `__shared__` memory that the kernel declares.
    pub static_shared_bytes: u32,
    /// The most that [`LaunchConfig::shared_bytes`] may add.
    pub max_dynamic_shared_bytes: u32,
    /// Each thread's private memory: spills and the fixed part of its stack.
    pub local_bytes: u32,
    /// Each thread's vector registers.
    pub registers: u32,
}

/// How full a kernel's blocks can make a compute unit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// How many blocks a compute unit holds at a time. A cooperative grid may have this many for
    /// each compute unit.
    pub blocks_per_compute_unit: u32,
    /// The threads of those blocks, as a share of all that a compute unit could hold, from 0 to 1.
    pub fraction: f64,
}

/// The block with which a kernel's occupancy is highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockSuggestion {
    /// The number of threads in the block.
    pub block: u32,
    /// How many such blocks fill the device: the grid for a kernel that loops.
    pub min_grid: u32,
}

impl Function {
    /// What this kernel needs and allows. It works on every backend.
    #[doc(alias("hipFuncGetAttribute", "hipFuncGetAttributes"))]
    pub fn attributes(&self) -> FunctionAttributes {
        let (kernel, device) = (self.kernel(), self.module().device().properties());
        FunctionAttributes {
            max_threads_per_block: kernel
                .max_flat_workgroup_size
                .min(device.max_threads_per_block),
            static_shared_bytes: kernel.group_segment_size,
            max_dynamic_shared_bytes: device
                .max_shared_bytes
                .saturating_sub(kernel.group_segment_size),
            local_bytes: kernel.private_segment_size,
            registers: kernel.vgpr_count,
        }
    }

    /// The occupancy with the block and the shared memory of `config`, whose grid does not matter.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Occupancy`], or if the kernel cannot be launched like
    /// that.
    #[doc(alias(
        "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor",
        "hipOccupancyMaxActiveBlocksPerMultiprocessor"
    ))]
    pub fn occupancy(&self, config: LaunchConfig) -> Result<Occupancy> {
        let blocks = self.blocks(config)?;
        let resident = self.ask(|driver| driver.resident(blocks))?;
        let room = self
            .module()
            .device()
            .properties()
            .max_threads_per_compute_unit;
        Ok(Occupancy {
            blocks_per_compute_unit: resident,
            fraction: (f64::from(resident) * f64::from(blocks.threads) / f64::from(room)).min(1.0),
        })
    }

    /// The best block, if each is to have `shared_bytes` of dynamic shared memory.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Occupancy`], or if no block can have that much.
    #[doc(alias(
        "hipModuleOccupancyMaxPotentialBlockSize",
        "hipOccupancyMaxPotentialBlockSize"
    ))]
    pub fn suggest_block(&self, shared_bytes: usize) -> Result<BlockSuggestion> {
        let required = self.kernel().required_workgroup_size;
        let largest = required.unwrap_or([self.attributes().max_threads_per_block, 1, 1]);
        let mut blocks = self.blocks(LaunchConfig::new(1, largest).shared_bytes(shared_bytes))?;
        let resident = self.ask(|driver| {
            if required.is_none() {
                blocks.threads = driver.best_threads(blocks)?.clamp(1, blocks.threads);
            }
            driver.resident(blocks)
        })?;
        let compute_units = self.module().device().properties().compute_units;
        Ok(BlockSuggestion {
            block: blocks.threads,
            min_grid: resident.saturating_mul(compute_units),
        })
    }

    /// [`LaunchConfig::cover`] with the [best block](Function::suggest_block), along X, or with the
    /// one that the kernel requires. It asks the runtime, so keep the result.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Occupancy`].
    pub fn cover(&self, items: impl Dimensions) -> Result<LaunchConfig> {
        let best = [self.suggest_block(0)?.block, 1, 1];
        Ok(LaunchConfig::cover(
            items,
            self.kernel().required_workgroup_size.unwrap_or(best),
        ))
    }

    fn blocks(&self, config: LaunchConfig) -> Result<Blocks<'_>> {
        let checked = config.geometry().and_then(|geometry| {
            let one = Geometry {
                grid: [1; 3],
                ..geometry
            };
            one.check(self.kernel(), self.module().device().properties())
                .map(|()| one)
        });
        let geometry = checked.map_err(|problem| self.bad_geometry(problem))?;
        Ok(Blocks {
            function: self.raw(),
            kernel: self.kernel(),
            threads: geometry.block.into_iter().product::<u64>() as u32,
            shared_bytes: geometry.shared_bytes as u32,
        })
    }

    fn ask<T>(&self, ask: impl FnOnce(&dyn OccupancyDriver) -> Result<T>) -> Result<T> {
        let device = self.module().device();
        device
            .context()
            .call(|driver| ask(device.need(Feature::Occupancy, driver.occupancy())?))
    }
}
