//! How host memory is pinned, and what a pool holds.

/// How pinned memory is cached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum HostFlags {
    /// The runtime chooses.
    #[default]
    Default,
    /// Devices never cache it, so that kernels on several devices see each other's writes at once.
    #[doc(alias = "hipHostMallocCoherent")]
    Coherent,
    /// Devices cache it too, which makes kernels that use it directly faster.
    #[doc(alias = "hipHostMallocNonCoherent")]
    NonCoherent,
    /// The host does not cache it, which can make uploads faster and makes reading it very slow.
    #[doc(alias = "hipHostMallocWriteCombined")]
    WriteCombined,
}

/// What a [`MemoryPool`](crate::MemoryPool) holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The bytes that the pool has taken from the device.
    pub reserved_bytes: usize,
    /// The highest value that `reserved_bytes` has had.
    pub peak_reserved_bytes: usize,
    /// The bytes that the pool's buffers occupy, including dropped ones that work still uses.
    pub used_bytes: usize,
    /// The highest value that `reserved_bytes` has had.
    pub peak_used_bytes: usize,
}
