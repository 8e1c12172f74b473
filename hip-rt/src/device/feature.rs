//! What only some devices can do.

use std::fmt;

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
        })
    }
}
