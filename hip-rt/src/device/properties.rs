//! What a device is, and its limits.

/// What a device is, and its limits. They never change, and are read once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "hipDeviceProp_t")]
pub struct Properties {
    /// The product's name.
    pub name: String,
    /// What to compile for, such as `gfx90a:sramecc+:xnack-` or `sm_90`.
    #[doc(alias = "gcnArchName")]
    pub target: String,
    /// Bytes of device memory.
    pub total_memory: u64,
    /// Threads in a warp, which AMD calls a wavefront.
    pub warp_size: u32,
    /// Compute units, which NVIDIA calls multiprocessors.
    #[doc(alias = "multiProcessorCount")]
    pub compute_units: u32,
    /// The most threads that one compute unit holds at a time.
    pub max_threads_per_compute_unit: u32,
    /// The peak clock of a compute unit, in kHz.
    pub clock_khz: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The most threads along each axis of a block.
    pub max_block: [u32; 3],
    /// The most blocks along each axis of a grid.
    pub max_grid: [u32; 3],
    /// The most that grid × block may be along one axis.
    pub max_threads_per_axis: u64,
    /// The most bytes of shared memory for a block, static and dynamic together.
    pub max_shared_bytes: u32,
    /// The most 32-bit registers for a block.
    pub registers_per_block: u32,
    /// Whether it runs [cooperative](crate::LaunchConfig::cooperative) launches.
    pub cooperative_launch: bool,
}
