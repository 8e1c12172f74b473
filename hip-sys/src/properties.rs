//! Device properties, whichever layout the runtime has.
#![allow(unsafe_code)]

use std::ffi::c_int;

use crate::{CallError, Hip, hipDeviceProp_t, hipDeviceProp_tR0000};

impl Hip {
    /// The properties of a device, in the current layout. Under HIP 5, the fields that 6.0 added
    /// are zero.
    ///
    /// # Errors
    /// Fails if there is no such device.
    #[doc(alias = "hipGetDeviceProperties")]
    pub fn device_properties(&self, device: c_int) -> Result<hipDeviceProp_t, CallError> {
        let mut properties = hipDeviceProp_t::default();
        // SAFETY: the struct has the layout that this symbol writes, and `device` is checked.
        let status = match unsafe { self.hipGetDevicePropertiesR0600(&mut properties, device) } {
            Ok(status) => status,
            Err(_) => {
                let mut old = hipDeviceProp_tR0000::default();
                // SAFETY: likewise, for the old layout.
                let status = unsafe { self.hipGetDevicePropertiesR0000(&mut old, device) }?;
                properties = old.into();
                status
            }
        };
        CallError::check("hipGetDeviceProperties", status)?;
        Ok(properties)
    }
}

impl From<hipDeviceProp_tR0000> for hipDeviceProp_t {
    fn from(old: hipDeviceProp_tR0000) -> Self {
        Self {
            name: old.name,
            totalGlobalMem: old.totalGlobalMem,
            sharedMemPerBlock: old.sharedMemPerBlock,
            regsPerBlock: old.regsPerBlock,
            warpSize: old.warpSize,
            maxThreadsPerBlock: old.maxThreadsPerBlock,
            maxThreadsDim: old.maxThreadsDim,
            maxGridSize: old.maxGridSize,
            clockRate: old.clockRate,
            memoryClockRate: old.memoryClockRate,
            memoryBusWidth: old.memoryBusWidth,
            totalConstMem: old.totalConstMem,
            major: old.major,
            minor: old.minor,
            multiProcessorCount: old.multiProcessorCount,
            l2CacheSize: old.l2CacheSize,
            maxThreadsPerMultiProcessor: old.maxThreadsPerMultiProcessor,
            computeMode: old.computeMode,
            clockInstructionRate: old.clockInstructionRate,
            arch: old.arch,
            concurrentKernels: old.concurrentKernels,
            pciDomainID: old.pciDomainID,
            pciBusID: old.pciBusID,
            pciDeviceID: old.pciDeviceID,
            maxSharedMemoryPerMultiProcessor: old.maxSharedMemoryPerMultiProcessor,
            isMultiGpuBoard: old.isMultiGpuBoard,
            canMapHostMemory: old.canMapHostMemory,
            gcnArchName: old.gcnArchName,
            integrated: old.integrated,
            cooperativeLaunch: old.cooperativeLaunch,
            cooperativeMultiDeviceLaunch: old.cooperativeMultiDeviceLaunch,
            maxTexture1DLinear: old.maxTexture1DLinear,
            maxTexture1D: old.maxTexture1D,
            maxTexture2D: old.maxTexture2D,
            maxTexture3D: old.maxTexture3D,
            memPitch: old.memPitch,
            textureAlignment: old.textureAlignment,
            texturePitchAlignment: old.texturePitchAlignment,
            kernelExecTimeoutEnabled: old.kernelExecTimeoutEnabled,
            ECCEnabled: old.ECCEnabled,
            tccDriver: old.tccDriver,
            cooperativeMultiDeviceUnmatchedFunc: old.cooperativeMultiDeviceUnmatchedFunc,
            cooperativeMultiDeviceUnmatchedGridDim: old.cooperativeMultiDeviceUnmatchedGridDim,
            cooperativeMultiDeviceUnmatchedBlockDim: old.cooperativeMultiDeviceUnmatchedBlockDim,
            cooperativeMultiDeviceUnmatchedSharedMem: old.cooperativeMultiDeviceUnmatchedSharedMem,
            isLargeBar: old.isLargeBar,
            asicRevision: old.asicRevision,
            managedMemory: old.managedMemory,
            directManagedMemAccessFromHost: old.directManagedMemAccessFromHost,
            concurrentManagedAccess: old.concurrentManagedAccess,
            pageableMemoryAccess: old.pageableMemoryAccess,
            pageableMemoryAccessUsesHostPageTables: old.pageableMemoryAccessUsesHostPageTables,
            hdpMemFlushCntl: old.hdpMemFlushCntl,
            hdpRegFlushCntl: old.hdpRegFlushCntl,
            ..Self::default()
        }
    }
}
