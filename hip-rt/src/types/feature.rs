//! What only some devices can do.

use std::fmt;

/// Something that only some devices, backends or runtime releases can do.
///
/// Ask with [`Device::supports`](crate::Device::supports). Using one that is missing gives
/// [`Error::Unsupported`](crate::Error::Unsupported).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// [`LaunchConfig::cooperative`](crate::LaunchConfig::cooperative).
    CooperativeLaunch,
    /// [`MultiLaunch::launch_cooperative`](crate::MultiLaunch::launch_cooperative).
    MultiDeviceCooperativeLaunch,
    /// A [`Graph`](crate::Graph) is one call to the driver. Without this, graphs still work: a
    /// replay submits their nodes one by one. `HIP_RT_NATIVE_GRAPHS=off` takes it away.
    NativeGraphs,
    /// [`Device::capture`](crate::Device::capture) and [`Graph::from_raw`](crate::Graph::from_raw).
    Capture,
    /// The vendor's own streams, events and functions: [`Stream::lend`](crate::Stream::lend),
    /// [`Device::default_stream`](crate::Device::default_stream), `as_raw` and the like.
    RawHandles,
    /// [`DeviceBuffer::from_raw_parts`](crate::DeviceBuffer::from_raw_parts), and DLPack.
    ForeignMemory,
    /// [`Source::link`](crate::Source::link).
    Linking,
    /// [`Device::attribute`](crate::Device::attribute).
    Attributes,
    /// [`Device::uuid`](crate::Device::uuid), [`Device::pci_address`](crate::Device::pci_address)
    /// and [`Device::peer_link`](crate::Device::peer_link).
    Identity,
    /// [`Device::limit`](crate::Device::limit), and all else that takes one of the
    /// [`settings`](crate::settings).
    Settings,
    /// [`Function::occupancy`](crate::Function::occupancy), and the blocks chosen from it.
    Occupancy,
    /// [`Device::stream_on_compute_units`](crate::Device::stream_on_compute_units).
    ComputeUnitMasks,
    /// [`Signal`](crate::Signal).
    Signals,
    /// Arrays, textures and surfaces: all of [`texture`](crate::texture).
    Textures,
    /// [`DeviceSlice::advise`](crate::DeviceSlice::advise) and
    /// [`Stream::prefetch`](crate::Stream::prefetch).
    MemoryAdvice,
    /// [`Coherence::FineGrained`](crate::placement::Coherence::FineGrained).
    FineGrainedMemory,
    /// [`Coherence::Uncached`](crate::placement::Coherence::Uncached).
    UncachedMemory,
    /// [`MemoryPool`](crate::MemoryPool).
    MemoryPools,
    /// [`GrowableBuffer`](crate::GrowableBuffer).
    VirtualMemory,
    /// Memory and events that processes share: all of [`ipc`](crate::ipc).
    Ipc,
    /// `external::ExternalMemory`, on Unix.
    ExternalMemory,
    /// `external::ExternalSemaphore`, on Unix.
    ExternalSemaphores,
}

/// As in `cooperative launches`.
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::CooperativeLaunch => "cooperative launches",
            Self::MultiDeviceCooperativeLaunch => "cooperative launches across devices",
            Self::NativeGraphs => "native graphs",
            Self::Capture => "stream capture",
            Self::RawHandles => "raw handles",
            Self::ForeignMemory => "foreign memory",
            Self::Linking => "linking at run time",
            Self::Attributes => "device attributes",
            Self::Identity => "UUIDs, PCI addresses and links",
            Self::Settings => "limits and cache settings",
            Self::Occupancy => "occupancy queries",
            Self::ComputeUnitMasks => "masks of compute units",
            Self::Signals => "stream waits and writes of values",
            Self::Textures => "arrays, textures and surfaces",
            Self::MemoryAdvice => "advice and prefetches",
            Self::FineGrainedMemory => "fine-grained memory",
            Self::UncachedMemory => "uncached memory",
            Self::MemoryPools => "memory pools",
            Self::VirtualMemory => "virtual memory",
            Self::Ipc => "sharing with other processes",
            Self::ExternalMemory => "external memory",
            Self::ExternalSemaphores => "external semaphores",
        })
    }
}
