//! Virtual memory on CUDA.

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::driver::{Audience, Mapping, VirtualMemoryDriver};
use crate::types::Result;

pub(super) fn location_of(device: CUdevice) -> CUmemLocation {
    CUmemLocation {
        type_: CU_MEM_LOCATION_TYPE_DEVICE,
        id: device,
    }
}

impl Cuda {
    /// Never empty, since it has this device.
    pub(super) fn access_for(&self, audience: Audience) -> Result<Vec<CUmemAccessDesc>> {
        let mut devices = vec![self.device];
        if audience == Audience::Peers {
            let mut count = 0;
            // SAFETY: `count` is valid for a write.
            unsafe { call!(self.api, cuDeviceGetCount(&mut count)) }?;
            for ordinal in 0..count as usize {
                let peer = self.api.device(ordinal)?;
                if peer != self.device && self.api.has_path(peer, self.device)? {
                    devices.push(peer);
                }
            }
        }
        let access = |device| CUmemAccessDesc {
            location: location_of(device),
            flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        Ok(devices.into_iter().map(access).collect())
    }

    fn own_memory(&self) -> CUmemAllocationProp {
        CUmemAllocationProp {
            type_: CU_MEM_ALLOCATION_TYPE_PINNED,
            location: location_of(self.device),
            ..Default::default()
        }
    }
}

impl VirtualMemoryDriver for Cuda {
    fn granularity(&self) -> Result<usize> {
        let _current = self.make_current()?;
        let mut bytes = 0;
        // SAFETY: `bytes` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuMemGetAllocationGranularity(
                    &mut bytes,
                    &self.own_memory(),
                    CU_MEM_ALLOC_GRANULARITY_RECOMMENDED
                )
            )
        }?;
        Ok(bytes)
    }

    fn reserve(&self, bytes: usize) -> Result<u64> {
        let _current = self.make_current()?;
        let mut address = 0;
        // SAFETY: `address` is valid for a write.
        unsafe { call!(self.api, cuMemAddressReserve(&mut address, bytes, 0, 0, 0)) }?;
        Ok(address)
    }

    unsafe fn unreserve(&self, address: u64, bytes: usize) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuMemAddressFree(address, bytes)) }
    }

    unsafe fn map(&self, address: u64, bytes: usize, audience: Audience) -> Result<Mapping> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (api, mut handle) = (self.api, 0);
        let access = self.access_for(audience)?;
        // SAFETY: `handle` is valid for a write, and the range is the caller's to map. What a
        // failure undoes has not been used.
        unsafe {
            call!(api, cuMemCreate(&mut handle, bytes, &self.own_memory(), 0))?;
            if let Err(error) = call!(api, cuMemMap(address, bytes, 0, handle, 0)) {
                return call!(api, cuMemRelease(handle)).and(Err(error));
            }
            let mapping = Mapping {
                address,
                bytes,
                handle,
            };
            match call!(
                api,
                cuMemSetAccess(address, bytes, access.as_ptr(), access.len())
            ) {
                Ok(()) => Ok(mapping),
                Err(error) => self.unmap(mapping).and(Err(error)),
            }
        }
    }

    unsafe fn unmap(&self, mapping: Mapping) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the mapping is given up here; the rest is the caller's.
        unsafe {
            call!(self.api, cuMemUnmap(mapping.address, mapping.bytes))?;
            call!(self.api, cuMemRelease(mapping.handle))
        }
    }
}
