//! A device's attributes, identity and settings on CUDA.

use std::ffi::c_int;

use super::Cuda;
use super::api::DeviceAttribute as Raw;
use super::call::call;
use crate::base::library;
use crate::driver::{AttributeDriver, IdentityDriver, RawFunction, SettingsDriver};
use crate::types::settings::{CachePreference, Limit};
use crate::types::{Attribute, PeerLink, Result};

/// `CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED`.
const NATIVE_ATOMICS: u32 = 3;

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
            signals: has(Raw::WideStreamMemoryOperations),
            advice: has(Raw::ConcurrentManagedAccess),
            pools: has(Raw::MemoryPools),
            virtual_memory: has(Raw::VirtualMemory),
            ipc: has(Raw::IpcEvents),
        }
    }
}

impl AttributeDriver for Cuda {
    fn attribute(&self, attribute: Attribute) -> Result<Option<u64>> {
        let raw = match attribute {
            Attribute::L2CacheBytes => Raw::L2CacheSize,
            Attribute::MemoryClockKhz => Raw::MemoryClockRate,
            Attribute::MemoryBusBits => Raw::MemoryBusWidth,
            Attribute::ConstantBytes => Raw::TotalConstantMemory,
            Attribute::SharedBytesPerComputeUnit => Raw::MaxSharedPerMultiprocessor,
            Attribute::WallClockKhz => return Ok(None),
            Attribute::Integrated => Raw::Integrated,
            Attribute::Ecc => Raw::EccEnabled,
            Attribute::KernelTimeout => Raw::KernelExecTimeout,
            Attribute::ConcurrentManagedAccess => Raw::ConcurrentManagedAccess,
            Attribute::PageableMemoryAccess => Raw::PageableMemoryAccess,
            Attribute::TextureAlignment => Raw::TextureAlignment,
            Attribute::TexturePitchAlignment => Raw::TexturePitchAlignment,
            // Every array can back a surface, and here alone that lowers the limit.
            Attribute::MaxArray1d => Raw::MaxSurface1dWidth,
            Attribute::MaxArray2dWidth => Raw::MaxTexture2dWidth,
            Attribute::MaxArray2dHeight => Raw::MaxTexture2dHeight,
            Attribute::MaxArray3dWidth => Raw::MaxTexture3dWidth,
            Attribute::MaxArray3dHeight => Raw::MaxTexture3dHeight,
            Attribute::MaxArray3dDepth => Raw::MaxTexture3dDepth,
        };
        Ok(Some(Cuda::attribute(self, raw)?.into()))
    }
}

impl IdentityDriver for Cuda {
    fn uuid(&self) -> Result<[u8; 16]> {
        let mut uuid = [0; 16];
        // SAFETY: `uuid` is valid for a write.
        unsafe { call!(self.api, cuDeviceGetUuid_v2(&mut uuid, self.device)) }?;
        Ok(uuid)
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
                cuDeviceGetP2PAttribute(&mut has_atomics, NATIVE_ATOMICS, self.device, peer)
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
        const MAP_HOST: u32 = 8;
        // SAFETY: the driver checks the flags.
        unsafe {
            call!(
                self.api,
                cuDevicePrimaryCtxSetFlags_v2(self.device, flags & !MAP_HOST)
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
