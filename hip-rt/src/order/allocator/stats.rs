//! What the allocator tells of itself.

/// What a device's caching allocator holds, from
/// [`Device::memory_stats`](crate::Device::memory_stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Device memory.
    pub device: CacheStats,
    /// Pinned and managed memory, with the buffers that stage uploads and downloads.
    pub host: CacheStats,
}

/// What one of a device's caches holds. Sizes are those of whole blocks, which are rounded up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Bytes that buffers hold.
    pub in_use_bytes: usize,
    /// The other bytes that the driver has given, which are kept for reuse. Those that share one
    /// of its allocations with a live buffer cannot be given back yet.
    pub cached_bytes: usize,
    /// The soft cap on `cached_bytes`.
    pub limit_bytes: usize,
    /// Allocations that reused memory.
    pub hits: u64,
    /// Allocations that called the driver.
    pub misses: u64,
}

impl CacheStats {
    pub(super) fn excess(&self) -> usize {
        self.cached_bytes.saturating_sub(self.limit_bytes)
    }
}
