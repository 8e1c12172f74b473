//! Memory pools on CUDA.

use super::Cuda;
use super::api::*;
use super::call::call;
use super::virtual_memory::location_of;
use crate::driver::{Audience, PoolDriver, RawPool, RawStream};
use crate::types::{PoolStats, Result};

impl PoolDriver for Cuda {
    fn create_pool(&self) -> Result<RawPool> {
        let _current = self.make_current()?;
        let properties = CUmemPoolProps {
            allocType: CU_MEM_ALLOCATION_TYPE_PINNED,
            location: location_of(self.device),
            ..Default::default()
        };
        let mut pool = 0;
        // SAFETY: `pool` is valid for a write.
        unsafe { call!(self.api, cuMemPoolCreate(&mut pool, &properties)) }?;
        Ok(RawPool(pool))
    }

    fn default_pool(&self) -> Result<RawPool> {
        let _current = self.make_current()?;
        let mut pool = 0;
        // SAFETY: `pool` is valid for a write.
        unsafe { call!(self.api, cuDeviceGetDefaultMemPool(&mut pool, self.device)) }?;
        Ok(RawPool(pool))
    }

    fn open_pool_to_peers(&self, pool: RawPool) -> Result<()> {
        let _current = self.make_current()?;
        let access = self.access_for(Audience::Peers)?;
        // SAFETY: the pool is live, and the array has that length.
        unsafe {
            call!(
                self.api,
                cuMemPoolSetAccess(pool.0, access.as_ptr(), access.len())
            )
        }
    }

    unsafe fn destroy_pool(&self, pool: RawPool) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuMemPoolDestroy(pool.0)) }
    }

    fn allocate_from(&self, pool: RawPool, stream: &RawStream, bytes: usize) -> Result<u64> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let mut address = 0;
        // SAFETY: both handles are live, and `address` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, stream.0)
            )
        }?;
        Ok(address)
    }

    unsafe fn free_to_pool(&self, stream: &RawStream, address: u64) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuMemFreeAsync(address, stream.0)) }
    }

    fn set_release_threshold(&self, pool: RawPool, mut bytes: u64) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the pool is live, and this attribute is a `u64`.
        unsafe {
            call!(
                self.api,
                cuMemPoolSetAttribute(
                    pool.0,
                    CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                    (&raw mut bytes).cast()
                )
            )
        }
    }

    fn trim_pool(&self, pool: RawPool, kept: usize) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the pool is live.
        unsafe { call!(self.api, cuMemPoolTrimTo(pool.0, kept)) }
    }

    fn pool_stats(&self, pool: RawPool) -> Result<PoolStats> {
        let _current = self.make_current()?;
        PoolStats::gather(|attribute| {
            let mut bytes = 0u64;
            // SAFETY: the pool is live, and these attributes are `u64`s.
            unsafe {
                call!(
                    self.api,
                    cuMemPoolGetAttribute(pool.0, attribute, (&raw mut bytes).cast())
                )
            }?;
            Ok(bytes)
        })
    }
}
