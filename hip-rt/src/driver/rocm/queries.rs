//! A device's attributes, identity and settings on HIP.

use std::ffi::c_int;

use hip_sys::{
    Hip, hipDeviceAttribute_t as Raw, hipDeviceP2PAttr, hipError_t, hipFuncCache_t, hipLimit_t,
    hipUUID,
};

use super::call::call;
use super::release::{Ability, Release};
use super::{Rocm, text};
use crate::driver::{AttributeDriver, IdentityDriver, RawFunction, SettingsDriver};
use crate::types::settings::{CachePreference, Limit};
use crate::types::{Attribute, Error, PeerLink, Result};

/// The optional families that depend on the device.
#[derive(Clone, Copy)]
pub(super) struct Offers {
    pub textures: bool,
    pub signals: bool,
    pub fine_grained: bool,
    pub uncached: bool,
    pub pools: bool,
    pub virtual_memory: bool,
}

impl Offers {
    pub(super) fn of(hip: &Hip, release: Release, ordinal: c_int) -> Self {
        let has = |attribute| read(hip, attribute, ordinal).is_ok_and(|value| value != 0);
        let is_recent = release.has(Ability::NewerMemory);
        // Without this, HIP quietly gives ordinary memory, or none.
        let fine_grained = has(Raw::hipDeviceAttributeFineGrainSupport);
        Self {
            fine_grained,
            uncached: is_recent && fine_grained,
            // HIP 7.2 claims images for any GPU, and gives limits of zero where there are none.
            textures: has(Raw::hipDeviceAttributeImageSupport)
                && has(Raw::hipDeviceAttributeMaxTexture2DWidth),
            signals: has(Raw::hipDeviceAttributeCanUseStreamWaitValue),
            pools: is_recent && has(Raw::hipDeviceAttributeMemoryPoolsSupported),
            virtual_memory: is_recent
                && has(Raw::hipDeviceAttributeVirtualMemoryManagementSupported),
        }
    }
}

fn read(hip: &Hip, attribute: Raw, ordinal: c_int) -> Result<u32> {
    let mut value = 0;
    // SAFETY: `value` is valid for a write, and none of our attributes is wider than it.
    unsafe { call!(hip, hipDeviceGetAttribute(&mut value, attribute, ordinal)) }?;
    Ok(value.cast_unsigned())
}

/// `None` if the runtime answered with one of `refusals`, or lacks the function.
fn unless_refused<T>(result: Result<T>, refusals: &[hipError_t]) -> Result<Option<T>> {
    match result {
        Err(Error::Driver { code, .. }) if refusals.contains(&hipError_t(code)) => Ok(None),
        Err(Error::MissingSymbol { .. }) => Ok(None),
        result => result.map(Some),
    }
}

impl AttributeDriver for Rocm {
    fn attribute(&self, attribute: Attribute) -> Result<Option<u64>> {
        let raw = match attribute {
            Attribute::L2CacheBytes => Raw::hipDeviceAttributeL2CacheSize,
            Attribute::MemoryClockKhz => Raw::hipDeviceAttributeMemoryClockRate,
            Attribute::MemoryBusBits => Raw::hipDeviceAttributeMemoryBusWidth,
            Attribute::ConstantBytes => Raw::hipDeviceAttributeTotalConstantMemory,
            Attribute::SharedBytesPerComputeUnit => {
                Raw::hipDeviceAttributeMaxSharedMemoryPerMultiprocessor
            }
            Attribute::WallClockKhz => Raw::hipDeviceAttributeWallClockRate,
            Attribute::Integrated => Raw::hipDeviceAttributeIntegrated,
            Attribute::Ecc => Raw::hipDeviceAttributeEccEnabled,
            Attribute::KernelTimeout => Raw::hipDeviceAttributeKernelExecTimeout,
            Attribute::ConcurrentManagedAccess => Raw::hipDeviceAttributeConcurrentManagedAccess,
            Attribute::PageableMemoryAccess => Raw::hipDeviceAttributePageableMemoryAccess,
            Attribute::TextureAlignment => Raw::hipDeviceAttributeTextureAlignment,
            Attribute::TexturePitchAlignment => Raw::hipDeviceAttributeTexturePitchAlignment,
            Attribute::MaxArray1d => Raw::hipDeviceAttributeMaxTexture1DWidth,
            Attribute::MaxArray2dWidth => Raw::hipDeviceAttributeMaxTexture2DWidth,
            Attribute::MaxArray2dHeight => Raw::hipDeviceAttributeMaxTexture2DHeight,
            Attribute::MaxArray3dWidth => Raw::hipDeviceAttributeMaxTexture3DWidth,
            Attribute::MaxArray3dHeight => Raw::hipDeviceAttributeMaxTexture3DHeight,
            Attribute::MaxArray3dDepth => Raw::hipDeviceAttributeMaxTexture3DDepth,
        };
        let value = read(self.hip, raw, self.ordinal).map(u64::from);
        unless_refused(value, &[hipError_t::hipErrorInvalidValue])
    }
}

impl IdentityDriver for Rocm {
    fn uuid(&self) -> Result<[u8; 16]> {
        let mut uuid = hipUUID::default();
        // SAFETY: `uuid` is valid for a write.
        unsafe { call!(self.hip, hipDeviceGetUuid(&mut uuid, self.ordinal)) }?;
        Ok(bytemuck::cast(uuid.bytes))
    }

    fn pci_address(&self) -> Result<String> {
        let mut address = [0; 32];
        let (start, size) = (address.as_mut_ptr(), address.len() as c_int);
        // SAFETY: the buffer has that size.
        unsafe { call!(self.hip, hipDeviceGetPCIBusId(start, size, self.ordinal)) }?;
        Ok(text(&address))
    }

    fn peer_link(&self, peer: usize) -> Result<PeerLink> {
        let (hip, own, peer) = (self.hip, self.ordinal, peer as c_int);
        let atomics = hipDeviceP2PAttr::hipDevP2PAttrNativeAtomicSupported;
        let (mut has_atomics, mut kind, mut hops) = (0, 0, 0);
        // SAFETY: all three are valid for a write, and the ordinals are of two devices.
        unsafe {
            call!(
                hip,
                hipDeviceGetP2PAttribute(&mut has_atomics, atomics, own, peer)
            )?;
            call!(
                hip,
                hipExtGetLinkTypeAndHopCount(own, peer, &mut kind, &mut hops)
            )?;
        }
        Ok(PeerLink {
            has_atomics: has_atomics != 0,
            hops: Some(hops),
        })
    }
}

impl SettingsDriver for Rocm {
    fn device_flags(&self) -> Result<u32> {
        let _current = self.make_current()?;
        let mut flags = 0;
        // SAFETY: `flags` is valid for a write.
        unsafe { call!(self.hip, hipGetDeviceFlags(&mut flags)) }?;
        Ok(flags)
    }

    fn set_device_flags(&self, flags: u32) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the runtime checks the flags.
        unsafe { call!(self.hip, hipSetDeviceFlags(flags)) }
    }

    fn limit(&self, limit: Limit) -> Result<Option<usize>> {
        let _current = self.make_current()?;
        let (mut bytes, limit) = (0, hipLimit_t(limit.number()));
        // SAFETY: `bytes` is valid for a write.
        let result = unsafe { call!(self.hip, hipDeviceGetLimit(&mut bytes, limit)) };
        unless_refused(
            result.map(|()| bytes),
            &[hipError_t::hipErrorUnsupportedLimit],
        )
    }

    fn set_limit(&self, limit: Limit, bytes: usize) -> Result<Option<()>> {
        let _current = self.make_current()?;
        // SAFETY: the runtime checks both numbers.
        let result = unsafe {
            call!(
                self.hip,
                hipDeviceSetLimit(hipLimit_t(limit.number()), bytes)
            )
        };
        unless_refused(result, &[hipError_t::hipErrorUnsupportedLimit])
    }

    fn cache_preference(&self) -> Result<CachePreference> {
        let _current = self.make_current()?;
        let mut split = hipFuncCache_t::hipFuncCachePreferNone;
        // SAFETY: `split` is valid for a write.
        unsafe { call!(self.hip, hipDeviceGetCacheConfig(&mut split)) }?;
        Ok(CachePreference::from_number(split.0))
    }

    fn prefer_cache(&self, function: Option<&RawFunction>, split: CachePreference) -> Result<()> {
        // HIP's call for one kernel takes no module function, and no AMD GPU would heed it.
        if function.is_some() {
            return Ok(());
        }
        let _current = self.make_current()?;
        // SAFETY: it takes any number.
        let result = unsafe {
            call!(
                self.hip,
                hipDeviceSetCacheConfig(hipFuncCache_t(split.number()))
            )
        };
        unless_refused(result, &[hipError_t::hipErrorNotSupported]).map(drop)
    }
}
