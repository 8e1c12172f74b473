//! The part of a driver that allocates in stream order, from the vendor's own pools.

use std::ffi::c_void;
use std::ptr;

use super::RawStream;
use crate::types::{PoolStats, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct RawPool(pub(super) usize);

impl RawPool {
    pub(crate) fn as_ptr(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

/// Every pool that is passed is live.
pub(crate) trait PoolDriver {
    fn create_pool(&self) -> Result<RawPool>;
    /// The device's own, which is never destroyed.
    fn default_pool(&self) -> Result<RawPool>;
    /// Opens it to [`Audience::Peers`](super::Audience::Peers).
    fn open_pool_to_peers(&self, pool: RawPool) -> Result<()>;
    /// # Safety
    /// All its memory must have been freed, and the pool never be used again.
    unsafe fn destroy_pool(&self, pool: RawPool) -> Result<()>;
    /// Gives `bytes` (never zero) that work may use once it follows this point of `stream`.
    fn allocate_from(&self, pool: RawPool, stream: &RawStream, bytes: usize) -> Result<u64>;
    /// # Safety
    /// `address` must be from a pool, with no work that uses it in flight or to follow.
    unsafe fn free_to_pool(&self, stream: &RawStream, address: u64) -> Result<()>;
    fn set_release_threshold(&self, pool: RawPool, bytes: u64) -> Result<()>;
    fn trim_pool(&self, pool: RawPool, kept: usize) -> Result<()>;
    fn pool_stats(&self, pool: RawPool) -> Result<PoolStats>;
}

impl PoolStats {
    /// `get` is given the number of a pool's attribute, which is the same for HIP and CUDA.
    pub(super) fn gather(get: impl Fn(u32) -> Result<u64>) -> Result<Self> {
        let get = |attribute| get(attribute).map(|bytes| bytes as usize);
        Ok(Self {
            reserved_bytes: get(5)?,
            peak_reserved_bytes: get(6)?,
            used_bytes: get(7)?,
            peak_used_bytes: get(8)?,
        })
    }
}
