//! What a kernel needs, and how much of a device it can fill.

use std::ffi::c_int;

use hip_rt::{Feature, Function, LaunchConfig};
use hip_sys::{hipFuncAttribute, hipFuncAttributes, hipFunction_attribute as Which};

use super::properties::{narrow, version};
use crate::boundary::{Address, Out, exports};
use crate::error::{Error, Result, require, require_since_hip_6};
use crate::runtime::code::KERNELS;
use crate::runtime::gpu::Gpu;
use crate::runtime::table::Handle;

exports!(
    /// A stub's address serves as its `hipFunction_t`.
    fn hipGetFuncBySymbol(out: Out<Handle>, stub: Address) -> Result {
        out.make(|| function(stub).map(|_| stub))
    }

    fn hipFuncGetAttributes(out: Out<hipFuncAttributes>, kernel: Handle) -> Result {
        require(KERNELS.get(kernel).is_some(), Error::InvalidSymbol)?;
        out.make(|| Ok(attributes(&function(kernel)?)))
    }

    fn hipFuncGetAttribute(value: Out<c_int>, which: Which, kernel: Handle) -> Result {
        require(KERNELS.get(kernel).is_some(), Error::InvalidHandle)?;
        let all = attributes(&function(kernel)?);
        value.write(match which {
            Which::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => all.maxThreadsPerBlock,
            Which::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => narrow(all.sharedSizeBytes),
            Which::HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => narrow(all.constSizeBytes),
            Which::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => narrow(all.localSizeBytes),
            Which::HIP_FUNC_ATTRIBUTE_NUM_REGS => all.numRegs,
            Which::HIP_FUNC_ATTRIBUTE_PTX_VERSION => all.ptxVersion,
            Which::HIP_FUNC_ATTRIBUTE_BINARY_VERSION => all.binaryVersion,
            Which::HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => all.cacheModeCA,
            Which::HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                all.maxDynamicSharedSizeBytes
            }
            Which::HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                all.preferredShmemCarveout
            }
            _ => return Err(Error::InvalidValue),
        })
    }

    /// On AMD's GPUs a kernel may always have all the shared memory.
    fn hipFuncSetAttribute(kernel: Handle, which: hipFuncAttribute, value: c_int) -> Result {
        let most = attributes(&function(kernel)?).maxDynamicSharedSizeBytes;
        let allowed = match which {
            hipFuncAttribute::hipFuncAttributeMaxDynamicSharedMemorySize => 0..=most,
            hipFuncAttribute::hipFuncAttributePreferredSharedMemoryCarveout => -1..=100,
            _ => return Err(Error::InvalidValue),
        };
        require_since_hip_6(allowed.contains(&value), Error::InvalidValue)
    }

    #[also(hipFuncSetSharedMemConfig)]
    fn hipFuncSetCacheConfig(kernel: Handle, config: u32) -> Result {
        function(kernel)?;
        require(config <= 3, Error::InvalidValue)
    }

    #[also(
        hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    )]
    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<c_int>,
        kernel: Handle,
        threads: c_int,
        shared_bytes: usize,
    ) -> Result {
        blocks.make(|| {
            let function = function(kernel)?;
            require(threads > 0, Error::InvalidValue)?;
            resident(&function, threads as u32, shared_bytes).map(narrow)
        })
    }

    #[also(
        hipModuleOccupancyMaxPotentialBlockSize,
        hipModuleOccupancyMaxPotentialBlockSizeWithFlags
    )]
    fn hipOccupancyMaxPotentialBlockSize(
        grid: Out<c_int>,
        block: Out<c_int>,
        kernel: Handle,
        shared_bytes: usize,
        limit: c_int,
    ) -> Result {
        let function = function(kernel)?;
        let device = function.module().device();
        let best = match device.supports(Feature::Occupancy) {
            true => function.suggest_block(shared_bytes)?.block,
            false => function.attributes().max_threads_per_block,
        };
        let threads = if limit > 0 {
            best.min(limit as u32)
        } else {
            best
        };
        block.write(narrow(threads))?;
        let each = resident(&function, threads, shared_bytes)?;
        grid.write(narrow(each * device.properties().compute_units))
    }
);

/// On the current device, unless it is a module's.
fn function(kernel: Handle) -> Result<Function> {
    let unknown = || Error::InvalidDeviceFunction.or_in_hip_5(Error::InvalidValue);
    let kernel = KERNELS.get(kernel).ok_or_else(unknown)?;
    kernel.on(Gpu::current()?).cloned()
}

fn attributes(function: &Function) -> hipFuncAttributes {
    let own = function.attributes();
    let [major, minor, _] = version(&function.module().device().properties().target);
    hipFuncAttributes {
        binaryVersion: major * 10 + minor,
        ptxVersion: major * 10 + minor,
        localSizeBytes: own.local_bytes as usize,
        sharedSizeBytes: own.static_shared_bytes as usize,
        maxDynamicSharedSizeBytes: narrow(own.max_dynamic_shared_bytes),
        maxThreadsPerBlock: narrow(own.max_threads_per_block),
        numRegs: narrow(own.registers),
        ..Default::default()
    }
}

/// How many blocks a compute unit holds. A server does not say, so there it is what their threads
/// and shared memory allow.
fn resident(function: &Function, threads: u32, shared_bytes: usize) -> Result<u32> {
    let (own, device) = (function.attributes(), function.module().device());
    if threads > own.max_threads_per_block || shared_bytes > own.max_dynamic_shared_bytes as usize {
        return Ok(0);
    }
    if device.supports(Feature::Occupancy) {
        let config = LaunchConfig::new(1, threads).shared_bytes(shared_bytes);
        return Ok(function.occupancy(config)?.blocks_per_compute_unit);
    }
    let (unit, shared) = (
        device.properties(),
        own.static_shared_bytes + shared_bytes as u32,
    );
    let by_threads = unit.max_threads_per_compute_unit / threads.next_multiple_of(unit.warp_size);
    Ok(by_threads.min(unit.max_shared_bytes / shared.max(1)))
}
