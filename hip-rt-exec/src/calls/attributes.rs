//! A device's properties, one at a time.

use std::ffi::c_int;

use hip_rt::Attribute;
use hip_sys::hipDeviceAttribute_t as A;

use super::properties::{Facts, narrow, properties};
use crate::boundary::{Out, exports};
use crate::error::{Error, Result};
use crate::runtime::gpu::Gpu;

exports!(
    fn hipDeviceGetAttribute(value: Out<c_int>, which: A, device: c_int) -> Result {
        value.make(|| attribute(Gpu::at(device)?, which))
    }
);

fn attribute(gpu: &Gpu, which: A) -> Result<c_int> {
    let device = properties(gpu);
    let amds = A::hipDeviceAttributeAmdSpecificBegin.0..=A::hipDeviceAttributePciChipId.0;
    Ok(match which {
        A::hipDeviceAttributeAsyncEngineCount => device.asyncEngineCount,
        A::hipDeviceAttributeCanMapHostMemory => device.canMapHostMemory,
        A::hipDeviceAttributeClockInstructionRate => device.clockInstructionRate,
        A::hipDeviceAttributeClockRate => device.clockRate,
        A::hipDeviceAttributeComputeCapabilityMajor => device.major,
        A::hipDeviceAttributeComputeCapabilityMinor => device.minor,
        A::hipDeviceAttributeConcurrentKernels => device.concurrentKernels,
        A::hipDeviceAttributeConcurrentManagedAccess => device.concurrentManagedAccess,
        A::hipDeviceAttributeCooperativeLaunch => device.cooperativeLaunch,
        A::hipDeviceAttributeDeviceOverlap => device.deviceOverlap,
        A::hipDeviceAttributeEccEnabled => device.ECCEnabled,
        A::hipDeviceAttributeGlobalL1CacheSupported => device.globalL1CacheSupported,
        A::hipDeviceAttributeHostRegisterSupported => device.hostRegisterSupported,
        A::hipDeviceAttributeIntegrated => device.integrated,
        A::hipDeviceAttributeKernelExecTimeout => device.kernelExecTimeoutEnabled,
        A::hipDeviceAttributeL2CacheSize => device.l2CacheSize,
        A::hipDeviceAttributeLocalL1CacheSupported => device.localL1CacheSupported,
        A::hipDeviceAttributeManagedMemory => device.managedMemory,
        A::hipDeviceAttributeMaxBlockDimX => device.maxThreadsDim[0],
        A::hipDeviceAttributeMaxBlockDimY => device.maxThreadsDim[1],
        A::hipDeviceAttributeMaxBlockDimZ => device.maxThreadsDim[2],
        A::hipDeviceAttributeMaxBlocksPerMultiProcessor => device.maxBlocksPerMultiProcessor,
        A::hipDeviceAttributeMaxGridDimX => device.maxGridSize[0],
        A::hipDeviceAttributeMaxGridDimY => device.maxGridSize[1],
        A::hipDeviceAttributeMaxGridDimZ => device.maxGridSize[2],
        A::hipDeviceAttributeMaxPitch => narrow(device.memPitch),
        A::hipDeviceAttributeMaxRegistersPerBlock => device.regsPerBlock,
        A::hipDeviceAttributeMaxRegistersPerMultiprocessor => device.regsPerMultiprocessor,
        A::hipDeviceAttributeMaxSharedMemoryPerBlock => narrow(device.sharedMemPerBlock),
        A::hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => {
            narrow(device.maxSharedMemoryPerMultiProcessor)
        }
        A::hipDeviceAttributeMaxThreadsPerBlock => device.maxThreadsPerBlock,
        A::hipDeviceAttributeMaxThreadsPerMultiProcessor => device.maxThreadsPerMultiProcessor,
        A::hipDeviceAttributeMemoryBusWidth => device.memoryBusWidth,
        A::hipDeviceAttributeMemoryClockRate => device.memoryClockRate,
        A::hipDeviceAttributeMemoryPoolsSupported => device.memoryPoolsSupported,
        A::hipDeviceAttributeMultiprocessorCount => device.multiProcessorCount,
        A::hipDeviceAttributePageableMemoryAccess => device.pageableMemoryAccess,
        A::hipDeviceAttributePciBusId => device.pciBusID,
        A::hipDeviceAttributePciDeviceId => device.pciDeviceID,
        A::hipDeviceAttributePciDomainId => device.pciDomainID,
        A::hipDeviceAttributePhysicalMultiProcessorCount => device.multiProcessorCount,
        A::hipDeviceAttributeSharedMemPerBlockOptin => narrow(device.sharedMemPerBlockOptin),
        A::hipDeviceAttributeSharedMemPerMultiprocessor => {
            narrow(device.sharedMemPerMultiprocessor)
        }
        A::hipDeviceAttributeStreamPrioritiesSupported => device.streamPrioritiesSupported,
        A::hipDeviceAttributeSurfaceAlignment => narrow(device.surfaceAlignment),
        A::hipDeviceAttributeTextureAlignment => narrow(device.textureAlignment),
        A::hipDeviceAttributeTexturePitchAlignment => narrow(device.texturePitchAlignment),
        A::hipDeviceAttributeTotalConstantMemory => narrow(device.totalConstMem),
        A::hipDeviceAttributeTotalGlobalMem => narrow(device.totalGlobalMem),
        A::hipDeviceAttributeUnifiedAddressing => device.unifiedAddressing,
        A::hipDeviceAttributeWarpSize => device.warpSize,
        A::hipDeviceAttributeWallClockRate => Facts::of(gpu).get(Attribute::WallClockKhz),
        A::hipDeviceAttributeNumberOfXccs => 1,
        // These two are pointers to registers.
        A::hipDeviceAttributeHdpMemFlushCntl | A::hipDeviceAttributeHdpRegFlushCntl => {
            return Err(Error::InvalidValue);
        }
        // The rest are abilities and limits of what is not supported.
        _ if which.0 <= A::hipDeviceAttributeMemoryPoolSupportedHandleTypes.0 => 0,
        _ if amds.contains(&which.0) => 0,
        _ => return Err(Error::InvalidValue),
    })
}
