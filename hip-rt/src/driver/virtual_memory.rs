//! The part of a driver that reserves addresses, and puts memory behind them later.

use crate::types::Result;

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
