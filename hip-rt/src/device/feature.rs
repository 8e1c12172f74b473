//! What only some devices can do.

use std::fmt;

use crate::placement::Coherence;
use crate::{Device, Error, Result};

/// Something that only some devices, backends or runtime releases can do.
///
/// Ask with [`Device::supports`]. Using one that is missing gives [`Error::Unsupported`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// [`LaunchConfig::cooperative`](crate::LaunchConfig::cooperative).
    CooperativeLaunch,
    /// [`MultiLaunch::launch_cooperative`](crate::MultiLaunch::launch_cooperative).
    MultiDeviceCooperativeLaunch,
    /// A [`Graph`](crate::Graph) is one call to the driver. Without this, graphs still work: a
    /// replay submits their nodes one by one.
    NativeGraphs,
    /// [`Device::capture`] and [`Graph::from_raw`](crate::Graph::from_raw).
    Capture,
    /// The vendor's own streams, events and functions: [`Stream::lend`](crate::Stream::lend),
    /// [`Device::default_stream`], `as_raw` and the like.
    RawHandles,
    /// [`DeviceBuffer::from_raw_parts`](crate::DeviceBuffer::from_raw_parts), and DLPack.
    ForeignMemory,
    /// [`Source::link`](crate::Source::link).
    Linking,
    /// [`Device::attribute`].
    Attributes,
    /// [`Device::uuid`], [`Device::pci_address`] and [`Device::peer_link`].
    Identity,
    /// [`Device::limit`], and all else that takes one of the [`settings`](crate::settings).
    Settings,
    /// [`Function::occupancy`](crate::Function::occupancy), and the blocks chosen from it.
    Occupancy,
    /// [`Device::stream_on_compute_units`].
    ComputeUnitMasks,
    /// [`Signal`](crate::Signal).
    Signals,
    /// Arrays, textures and surfaces: all of [`texture`](crate::texture).
    Textures,
    /// [`DeviceSlice::advise`](crate::DeviceSlice::advise) and
    /// [`Stream::prefetch`](crate::Stream::prefetch).
    MemoryAdvice,
    /// [`Coherence::FineGrained`].
    FineGrainedMemory,
    /// [`Coherence::Uncached`].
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

impl Device {
    /// Whether `feature` works on this device. The answer never changes.
    ///
    /// ```
    /// # use hip_rt::{Device, Feature, LaunchConfig};
    /// let mut config = LaunchConfig::new(4, 256);
    /// if Device::new(0)?.supports(Feature::CooperativeLaunch) {
    ///     config = config.cooperative();
    /// }
    /// # Ok::<(), hip_rt::Error>(())
    /// ```
    pub fn supports(&self, feature: Feature) -> bool {
        self.context().offers(|driver| match feature {
            Feature::CooperativeLaunch => self.properties().cooperative_launch,
            Feature::MultiDeviceCooperativeLaunch => driver.multi_grid().is_some(),
            Feature::NativeGraphs => driver.graphs().is_some(),
            Feature::Capture => driver.capture().is_some(),
            Feature::RawHandles => driver.handles().is_some(),
            Feature::ForeignMemory => driver.pointers().is_some(),
            Feature::Linking => driver.linker().is_some(),
            Feature::Attributes => driver.attributes().is_some(),
            Feature::Identity => driver.identity().is_some(),
            Feature::Settings => driver.settings().is_some(),
            Feature::Occupancy => driver.occupancy().is_some(),
            Feature::ComputeUnitMasks => driver.masks().is_some(),
            Feature::Signals => driver.signals().is_some(),
            Feature::Textures => driver.textures().is_some(),
            Feature::MemoryAdvice => driver.advice().is_some(),
            Feature::FineGrainedMemory => driver.coherent(Coherence::FineGrained).is_some(),
            Feature::UncachedMemory => driver.coherent(Coherence::Uncached).is_some(),
            Feature::MemoryPools => driver.pools().is_some(),
            Feature::VirtualMemory => driver.virtual_memory().is_some(),
            Feature::Ipc => driver.ipc().is_some(),
            Feature::ExternalMemory => driver.external_memory().is_some(),
            Feature::ExternalSemaphores => driver.semaphores().is_some(),
        })
    }

    /// Fails if the device has, or lacks `feature`.
    pub(crate) fn require(&self, feature: Feature) -> Result<()> {
        self.context().check()?;
        if self.supports(feature) {
            Ok(())
        } else {
            Err(self.lacks(feature))
        }
    }

    /// The optional part of the driver that `feature` stands for, or the error for lacking it.
    pub(crate) fn need<T>(&self, feature: Feature, part: Option<T>) -> Result<T> {
        part.ok_or_else(|| self.lacks(feature))
    }

    /// The error for using a feature that is missing.
    #[cold]
    pub(crate) fn lacks(&self, feature: Feature) -> Error {
        self.unsupported(feature.to_string())
    }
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
