//! The part of a driver that checks the use of memory, which only the emulator has.

use crate::types::{Mode, Result};

/// Hears of what happens to memory above the driver, where it would otherwise not see it.
///
/// Only [`Checker::host_access`] may take more than a leaf lock.
pub(crate) trait Checker: Send + Sync {
    /// The first `bytes` of the allocation at `address` are a new buffer, which holds nothing yet.
    fn lend(&self, address: u64, bytes: u64);
    /// That buffer was dropped. Work that is already queued may still use it.
    fn take_back(&self, address: u64);
    /// The host has waited for what it had to, and now reads or writes these bytes.
    fn host_access(&self, address: u64, bytes: u64, mode: Mode) -> Result<()>;
}
