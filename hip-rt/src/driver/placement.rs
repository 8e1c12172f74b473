//! The parts of a driver that decide where memory lies: pools, mappings and advice.

use std::ffi::c_void;
use std::ptr;

use super::RawStream;
use crate::types::placement::{Advice, Location, Placement};
use crate::types::{PoolStats, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct RawPool(pub(super) usize);

impl RawPool {
    pub(crate) fn as_ptr(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

/// Allocates in stream order, from the vendor's own pools.
///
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

/// The devices that may read and write some device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Owner,
    /// Also every device that has a direct path to the owner.
    Peers,
}

/// Device memory that is mapped.
#[derive(Debug)]
pub(crate) struct Mapping {
    pub address: u64,
    pub bytes: usize,
    pub(super) handle: u64,
}

/// Reserves addresses, and puts memory behind them later.
///
/// Sizes are non-zero multiples of the granularity.
pub(crate) trait VirtualMemoryDriver {
    fn granularity(&self) -> Result<usize>;
    fn reserve(&self, bytes: usize) -> Result<u64>;
    /// # Safety
    /// This must be a whole reservation with nothing mapped, which is never used again.
    unsafe fn unreserve(&self, address: u64, bytes: usize) -> Result<()>;
    /// Maps new memory. After an error, nothing is mapped or allocated.
    ///
    /// # Safety
    /// The range must be reserved, and not mapped.
    unsafe fn map(&self, address: u64, bytes: usize, audience: Audience) -> Result<Mapping>;
    /// # Safety
    /// No work that uses it may be in flight, and none may follow.
    unsafe fn unmap(&self, mapping: Mapping) -> Result<()>;
}

/// Is told where managed memory should be.
///
/// Ranges are of live managed memory and not empty, and locations are of this family of devices.
pub(crate) trait AdviceDriver {
    fn advise(&self, address: u64, bytes: usize, advice: Advice) -> Result<()>;
    fn placement(&self, address: u64, bytes: usize) -> Result<Placement>;
    /// # Safety
    /// The memory must stay allocated until the prefetch has finished.
    unsafe fn prefetch(
        &self,
        stream: &RawStream,
        address: u64,
        bytes: usize,
        to: Location,
    ) -> Result<()>;
}

// HIP and CUDA number these alike.

const HOST: i32 = -1;

impl Location {
    pub(super) fn number(self) -> i32 {
        match self {
            Self::Host => HOST,
            Self::Device(ordinal) => ordinal as i32,
        }
    }

    fn from_number(number: i32) -> Option<Self> {
        match number {
            HOST => Some(Self::Host),
            _ => number.try_into().ok().map(Self::Device),
        }
    }
}

impl Advice {
    /// Its number and its location, which for some is ignored but must be valid.
    pub(super) fn encode(self, own: Location) -> (u32, Location) {
        match self {
            Self::ReadMostly(true) => (1, own),
            Self::ReadMostly(false) => (2, own),
            Self::PreferredLocation(Some(location)) => (3, location),
            Self::PreferredLocation(None) => (4, own),
            Self::AccessedBy(location) => (5, location),
            Self::NotAccessedBy(location) => (6, location),
        }
    }
}

impl Placement {
    /// `get` is given the number of a range's attribute, and a value that it may leave alone.
    pub(super) fn gather(get: impl Fn(u32, &mut i32) -> Result<()>) -> Result<Self> {
        const NOWHERE: i32 = -2;
        let (mut read_mostly, mut preferred, mut prefetched) = (0, NOWHERE, NOWHERE);
        get(1, &mut read_mostly)?;
        get(2, &mut preferred)?;
        get(4, &mut prefetched)?;
        Ok(Self {
            is_read_mostly: read_mostly != 0,
            preferred: Location::from_number(preferred),
            last_prefetch: Location::from_number(prefetched),
        })
    }
}
