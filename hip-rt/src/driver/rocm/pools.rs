//! Memory pools on HIP.

use std::{mem, ptr};

use hip_sys::{hipMemAllocationType, hipMemPoolAttr, hipMemPoolProps};

use super::Rocm;
use super::call::{call, pointer};
use crate::driver::{Audience, PoolDriver, RawPool, RawStream};
use crate::types::{Error, PoolStats, Result};

impl PoolDriver for Rocm {
    fn create_pool(&self) -> Result<RawPool> {
        let _current = self.make_current()?;
        let properties = hipMemPoolProps {
            allocType: hipMemAllocationType::hipMemAllocationTypePinned,
            location: self.location(),
            // SAFETY: the struct holds only integers and a raw pointer.
            ..unsafe { mem::zeroed() }
        };
        let mut pool = ptr::null_mut();
        // SAFETY: `pool` is valid for a write.
        unsafe { call!(self.hip, hipMemPoolCreate(&mut pool, &properties)) }?;
        Ok(RawPool(pool.expose_provenance()))
    }

    fn default_pool(&self) -> Result<RawPool> {
        let mut pool = ptr::null_mut();
        // SAFETY: `pool` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipDeviceGetDefaultMemPool(&mut pool, self.ordinal)
            )
        }?;
        Ok(RawPool(pool.expose_provenance()))
    }

    fn open_pool_to_peers(&self, pool: RawPool) -> Result<()> {
        let _current = self.make_current()?;
        let access = self.access_for(Audience::Peers)?;
        // SAFETY: the pool is live, and the array has that length.
        unsafe {
            call!(
                self.hip,
                hipMemPoolSetAccess(pointer(pool.0), access.as_ptr(), access.len())
            )
        }
    }

    unsafe fn destroy_pool(&self, pool: RawPool) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.hip, hipMemPoolDestroy(pointer(pool.0))) }
    }

    fn allocate_from(&self, pool: RawPool, stream: &RawStream, bytes: usize) -> Result<u64> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let mut start = ptr::null_mut();
        // SAFETY: both handles are live, and `start` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipMallocFromPoolAsync(&mut start, bytes, pointer(pool.0), pointer(stream.0))
            )
        }?;
        // Some releases report success when the pool could not grow.
        match start.expose_provenance() {
            0 => Err(Error::OutOfMemory { bytes: None }),
            address => Ok(address as u64),
        }
    }

    unsafe fn free_to_pool(&self, stream: &RawStream, address: u64) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe {
            call!(
                self.hip,
                hipFreeAsync(pointer(address as usize), pointer(stream.0))
            )
        }
    }

    fn set_release_threshold(&self, pool: RawPool, mut bytes: u64) -> Result<()> {
        let _current = self.make_current()?;
        let (threshold, value) = (
            hipMemPoolAttr::hipMemPoolAttrReleaseThreshold,
            (&raw mut bytes).cast(),
        );
        // SAFETY: the pool is live, and this attribute is a `u64`.
        unsafe {
            call!(
                self.hip,
                hipMemPoolSetAttribute(pointer(pool.0), threshold, value)
            )
        }
    }

    fn trim_pool(&self, pool: RawPool, kept: usize) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the pool is live.
        unsafe { call!(self.hip, hipMemPoolTrimTo(pointer(pool.0), kept)) }
    }

    fn pool_stats(&self, pool: RawPool) -> Result<PoolStats> {
        let _current = self.make_current()?;
        PoolStats::gather(|attribute| {
            let (mut bytes, attribute) = (0u64, hipMemPoolAttr(attribute));
            // SAFETY: the pool is live, and these attributes are `u64`s.
            unsafe {
                call!(
                    self.hip,
                    hipMemPoolGetAttribute(pointer(pool.0), attribute, (&raw mut bytes).cast())
                )
            }?;
            Ok(bytes)
        })
    }
}
