//! Asking what a device can do.

use std::sync::LazyLock;

use crate::api::Device;
use crate::base::variables::{is_off, variable};
use crate::types::placement::Coherence;
use crate::types::{Error, Feature, Result};

static WANTS_NATIVE_GRAPHS: LazyLock<bool> =
    LazyLock::new(|| !variable("HIP_RT_NATIVE_GRAPHS").is_some_and(is_off));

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
            Feature::NativeGraphs => {
                *WANTS_NATIVE_GRAPHS && driver.graphs().is_some_and(|graphs| graphs.is_trusted())
            }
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

    /// Fails if the device has failed, or lacks `feature`.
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
        self.context().lacks(feature)
    }
}
