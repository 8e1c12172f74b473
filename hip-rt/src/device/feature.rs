//! What only some devices can do.

use std::fmt;

use crate::{Device, Error};

/// Something that only some devices, backends or runtime releases can do.
///
/// Ask with [`Device::supports`]. Using one that is missing gives [`Error::Unsupported`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// [`LaunchConfig::cooperative`](crate::LaunchConfig::cooperative).
    CooperativeLaunch,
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
        self.context().offers(|_driver| match feature {
            Feature::CooperativeLaunch => self.properties().cooperative_launch,
        })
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
        })
    }
}
