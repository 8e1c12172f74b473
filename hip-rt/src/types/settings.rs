//! What a program can change about a device.

/// Memory that a device sets aside for kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipLimit_t")]
pub enum Limit {
    /// Each thread's stack, for kernels that recurse.
    StackBytes,
    /// The buffer of `printf`, which only NVIDIA has.
    PrintfBytes,
    /// The heap of `malloc` and `new`.
    HeapBytes,
}

/// How to divide memory that can serve as shared memory or as level 1 cache.
///
/// It is a hint, which AMD's GPUs ignore, since they keep the two apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipFuncCache_t")]
pub enum CachePreference {
    /// The runtime chooses.
    #[default]
    None,
    /// More shared memory.
    Shared,
    /// More cache.
    Cache,
    /// As much of each.
    Equal,
}

/// What a thread does while it waits for a whole stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitMode {
    /// The runtime chooses, and usually spins.
    #[default]
    #[doc(alias = "hipDeviceScheduleAuto")]
    Auto,
    /// The thread keeps its processor, and so notices the end soonest.
    #[doc(alias = "hipDeviceScheduleSpin")]
    Spin,
    /// The thread offers its processor to other threads. HIP spins instead.
    #[doc(alias = "hipDeviceScheduleYield")]
    Yield,
    /// The thread sleeps until the device interrupts.
    #[doc(alias = "hipDeviceScheduleBlockingSync")]
    Block,
}
