//! A device's attributes, identity and settings on CUDA.

use std::ffi::c_int;

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::base::library;
use crate::driver::{AttributeDriver, IdentityDriver, RawFunction, SettingsDriver};
use crate::types::settings::{CachePreference, Limit};
use crate::types::{Attribute, PeerLink, Result};

/// The optional families that depend on the device.
#[derive(Clone, Copy, Default)]
pub(super) struct Offers {
    pub signals: bool,
    pub advice: bool,
    pub pools: bool,
    pub virtual_memory: bool,
    pub ipc: bool,
}

impl Offers {
    pub(super) fn of(cuda: &Cuda) -> Self {
        let has = |attribute| cuda.attribute(attribute).is_ok_and(|value| value != 0);
        Self {
            signals: has(CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS),
            advice: has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS),
            pools: has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED),
            virtual_memory: has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED),
            ipc: has(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED),
        }
    }
}

impl AttributeDriver for Cuda {
    fn attribute(&self, attribute: Attribute) -> Result<Option<u64>> {
        let raw = match attribute {
            Attribute::L2CacheBytes => CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
            Attribute::MemoryClockKhz => CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
            Attribute::MemoryBusBits => CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
            Attribute::ConstantBytes => CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
            Attribute::SharedBytesPerComputeUnit => {
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
            }
            Attribute::WallClockKhz => return Ok(None),
            Attribute::Integrated => CU_DEVICE_ATTRIBUTE_INTEGRATED,
            Attribute::Ecc => CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
            Attribute::KernelTimeout => CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
            Attribute::ConcurrentManagedAccess => CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
            Attribute::PageableMemoryAccess => CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
            Attribute::TextureAlignment => CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT,
            Attribute::TexturePitchAlignment => CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT,
            // Every array can back a surface, and here alone that lowers the limit.
            Attribute::MaxArray1d => CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
            Attribute::MaxArray2dWidth => CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
            Attribute::MaxArray2dHeight => CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
            Attribute::MaxArray3dWidth => CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
            Attribute::MaxArray3dHeight => CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
            Attribute::MaxArray3dDepth => CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
        };
        Ok(Some(Cuda::attribute(self, raw)?.into()))
    }
}

impl IdentityDriver for Cuda {
    fn uuid(&self) -> Result<[u8; 16]> {
        let mut uuid = CUuuid::default();
        // SAFETY: `uuid` is valid for a write.
        unsafe { call!(self.api, cuDeviceGetUuid_v2(&mut uuid, self.device)) }?;
        Ok(bytemuck::cast(uuid.bytes))
    }

    fn pci_address(&self) -> Result<String> {
        let mut address = [0u8; 32];
        let (start, size) = (address.as_mut_ptr().cast(), address.len() as c_int);
        // SAFETY: the buffer has that size.
        unsafe { call!(self.api, cuDeviceGetPCIBusId(start, size, self.device)) }?;
        Ok(library::text_in(&address))
    }

    fn peer_link(&self, peer: usize) -> Result<PeerLink> {
        let (mut has_atomics, peer) = (0, self.api.device(peer)?);
        // SAFETY: `has_atomics` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuDeviceGetP2PAttribute(
                    &mut has_atomics,
                    CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                    self.device,
                    peer
                )
            )
        }?;
        Ok(PeerLink {
            has_atomics: has_atomics != 0,
            hops: None,
        })
    }
}

impl SettingsDriver for Cuda {
    fn device_flags(&self) -> Result<u32> {
        let (mut flags, mut is_active) = (0, 0);
        // SAFETY: both are valid for a write.
        unsafe {
            call!(
                self.api,
                cuDevicePrimaryCtxGetState(self.device, &mut flags, &mut is_active)
            )
        }?;
        Ok(flags)
    }

    fn set_device_flags(&self, flags: u32) -> Result<()> {
        // An active context reports `CU_CTX_MAP_HOST`, which a primary one may not be given.
        // SAFETY: the driver checks the flags.
        unsafe {
            call!(
                self.api,
                cuDevicePrimaryCtxSetFlags_v2(self.device, flags & !CU_CTX_MAP_HOST)
            )
        }
    }

    fn limit(&self, limit: Limit) -> Result<Option<usize>> {
        let _current = self.make_current()?;
        let mut bytes = 0;
        // SAFETY: `bytes` is valid for a write.
        unsafe { call!(self.api, cuCtxGetLimit(&mut bytes, limit.number())) }?;
        Ok(Some(bytes))
    }

    fn set_limit(&self, limit: Limit, bytes: usize) -> Result<Option<()>> {
        let _current = self.make_current()?;
        // SAFETY: the driver checks both numbers.
        unsafe { call!(self.api, cuCtxSetLimit(limit.number(), bytes)) }.map(Some)
    }

    fn cache_preference(&self) -> Result<CachePreference> {
        let _current = self.make_current()?;
        let mut split = 0;
        // SAFETY: `split` is valid for a write.
        unsafe { call!(self.api, cuCtxGetCacheConfig(&mut split)) }?;
        Ok(CachePreference::from_number(split))
    }

    fn prefer_cache(&self, function: Option<&RawFunction>, split: CachePreference) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the function is live.
        unsafe {
            match function {
                Some(function) => call!(self.api, cuFuncSetCacheConfig(function.0, split.number())),
                None => call!(self.api, cuCtxSetCacheConfig(split.number())),
            }
        }
    }
}
