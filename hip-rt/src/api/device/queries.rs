//! What a device tells only when asked: attributes and identity.

use std::fmt;

use crate::api::Device;
use crate::types::{Attribute, Error, Feature, PeerLink, Result};

/// A device's unique name, which other processes and APIs know it by too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "hipUUID")]
pub struct Uuid([u8; 16]);

impl Uuid {
    /// Its bytes, as Vulkan's `deviceUUID` has them.
    pub fn as_bytes(&self) -> &[u8; 16] {
        &self.0
    }
}

/// As in `01234567-89ab-cdef-0123-456789abcdef`.
impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, byte)| {
            let dash = if matches!(index, 4 | 6 | 8 | 10) {
                "-"
            } else {
                ""
            };
            write!(f, "{dash}{byte:02x}")
        })
    }
}

impl Device {
    /// Asks for one attribute.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Attributes`], or if this runtime does not report that
    /// attribute.
    #[doc(alias = "hipDeviceGetAttribute")]
    pub fn attribute(&self, attribute: Attribute) -> Result<u64> {
        self.context()
            .call(|driver| {
                self.need(Feature::Attributes, driver.attributes())?
                    .attribute(attribute)
            })?
            .ok_or_else(|| Error::unsupported(self, format!("the attribute `{attribute:?}`")))
    }

    /// The device's unique name.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Identity`].
    #[doc(alias = "hipDeviceGetUuid")]
    pub fn uuid(&self) -> Result<Uuid> {
        self.context().call(|driver| {
            self.need(Feature::Identity, driver.identity())?
                .uuid()
                .map(Uuid)
        })
    }

    /// The device's PCI address, as Linux writes it: `0000:c1:00.0`.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Identity`].
    #[doc(alias = "hipDeviceGetPCIBusId")]
    pub fn pci_address(&self) -> Result<String> {
        let address = self.context().call(|driver| {
            self.need(Feature::Identity, driver.identity())?
                .pci_address()
        })?;
        Ok(address.to_ascii_lowercase())
    }

    /// The [direct path](Device::can_access_peer) to `peer`'s memory, if there is one.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Identity`].
    #[doc(alias("hipDeviceGetP2PAttribute", "hipExtGetLinkTypeAndHopCount"))]
    pub fn peer_link(&self, peer: &Self) -> Result<Option<PeerLink>> {
        let is_linked = self.can_access_peer(peer)?;
        self.context().call(|driver| {
            let driver = self.need(Feature::Identity, driver.identity())?;
            is_linked
                .then(|| driver.peer_link(peer.ordinal()))
                .transpose()
        })
    }
}
