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

/// A fact about a device beyond its [`Properties`](crate::Properties). Flags are 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipDeviceAttribute_t")]
pub enum Attribute {
    /// The size of the level 2 cache.
    L2CacheBytes,
    /// The peak clock of device memory.
    MemoryClockKhz,
    /// The width of the bus to device memory.
    MemoryBusBits,
    /// The room for `__constant__` variables.
    ConstantBytes,
    /// The shared memory that the blocks on one compute unit divide.
    SharedBytesPerComputeUnit,
    /// How fast `wall_clock64` counts.
    WallClockKhz,
    /// Whether the device shares the host's memory.
    Integrated,
    /// Whether memory errors are corrected.
    Ecc,
    /// Whether long kernels are ended by a watchdog.
    KernelTimeout,
    /// Whether the host and the device can use managed memory at the same time.
    ConcurrentManagedAccess,
    /// Whether kernels reach host memory that is not pinned.
    PageableMemoryAccess,
    /// The alignment, in bytes, of memory that a texture reads.
    TextureAlignment,
    /// The alignment, in bytes, of that memory's pitch.
    TexturePitchAlignment,
    /// The most elements in a 1D [`Array`](crate::texture::Array).
    MaxArray1d,
    /// The greatest width of a 2D array.
    MaxArray2dWidth,
    /// The greatest height of a 2D array.
    MaxArray2dHeight,
    /// The greatest width of a 3D array.
    MaxArray3dWidth,
    /// The greatest height of a 3D array.
    MaxArray3dHeight,
    /// The greatest depth of a 3D array.
    MaxArray3dDepth,
}

/// The direct path from one device to another's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerLink {
    /// Whether atomic operations work over this path.
    pub has_atomics: bool,
    /// How many links the path has, if the runtime reports that.
    pub hops: Option<u32>,
}
