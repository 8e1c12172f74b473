//! How host memory is pinned, and what a pool holds.

/// How pinned memory is cached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum HostFlags {
    /// As the runtime prefers.
    #[default]
    Default,
    /// Never by a device, so that kernels on several devices see each other's writes at once.
    #[doc(alias = "hipHostMallocCoherent")]
    Coherent,
    /// By devices too, which makes kernels that use it directly faster.
    #[doc(alias = "hipHostMallocNonCoherent")]
    NonCoherent,
    /// Not by the host, which can make uploads faster and makes reading it very slow.
    #[doc(alias = "hipHostMallocWriteCombined")]
    WriteCombined,
}

/// What a [`MemoryPool`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// What it has taken from the device.
    pub reserved_bytes: usize,
    /// The most that has been.
    pub peak_reserved_bytes: usize,
    /// What its buffers occupy, with dropped ones that work still uses.
    pub used_bytes: usize,
    /// The most that has been.
    pub peak_used_bytes: usize,
}
