//! Where managed memory should be, and how device memory is cached.

use super::Feature;

/// Where managed memory can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// In the host's memory.
    Host,
    /// On the device with this [ordinal](crate::Device::ordinal), of the memory's own backend.
    Device(usize),
}

/// How managed memory will be used. It changes only speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipMemoryAdvise")]
pub enum Advice {
    /// Whether the memory is seldom written, so that each reader may keep a copy.
    ReadMostly(bool),
    /// Where the memory should stay. `None` removes the preference.
    PreferredLocation(Option<Location>),
    /// The memory should stay mapped for this location, wherever its pages are.
    AccessedBy(Location),
    /// Undoes [`Advice::AccessedBy`].
    NotAccessedBy(Location),
}

/// The hints in force for all of a range. A system that never moves pages keeps no hints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// From [`Advice::ReadMostly`].
    pub is_read_mostly: bool,
    /// From [`Advice::PreferredLocation`].
    pub preferred: Option<Location>,
    /// From the latest [`Stream::prefetch`](crate::Stream::prefetch).
    pub last_prefetch: Option<Location>,
}

/// When other devices see a kernel's writes to device memory. On AMD's GPUs, ordinary buffers are
/// coarse-grained: they are coherent only between launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Coherence {
    /// At each atomic operation or fence of system scope. It needs [`Feature::FineGrainedMemory`].
    #[doc(alias = "hipDeviceMallocFinegrained")]
    FineGrained,
    /// As [`Coherence::FineGrained`], and accesses also bypass the device's caches. It needs
    /// [`Feature::UncachedMemory`].
    #[doc(alias = "hipDeviceMallocUncached")]
    Uncached,
}

impl Coherence {
    pub(crate) fn feature(self) -> Feature {
        match self {
            Self::FineGrained => Feature::FineGrainedMemory,
            Self::Uncached => Feature::UncachedMemory,
        }
    }
}
