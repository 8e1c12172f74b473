//! The parts of a driver that describe a device and change its settings.

use super::RawFunction;
use crate::types::settings::{CachePreference, Limit, WaitMode};
use crate::types::{Attribute, PeerLink, Result};

pub(crate) trait AttributeDriver {
    /// `None` if this runtime does not report it.
    fn attribute(&self, attribute: Attribute) -> Result<Option<u64>>;
}

pub(crate) trait IdentityDriver {
    fn uuid(&self) -> Result<[u8; 16]>;
    /// As in `0000:c1:00.0`, in either case.
    fn pci_address(&self) -> Result<String>;
    /// `peer` is the ordinal of another device, to which there is a direct path.
    fn peer_link(&self, peer: usize) -> Result<PeerLink>;
}

pub(crate) trait SettingsDriver {
    /// `None` if this runtime does not have it.
    fn limit(&self, limit: Limit) -> Result<Option<usize>>;
    /// `None` if this runtime cannot set it.
    fn set_limit(&self, limit: Limit, bytes: usize) -> Result<Option<()>>;
    fn cache_preference(&self) -> Result<CachePreference>;
    /// Sets that of one kernel, or else the device's.
    fn prefer_cache(&self, function: Option<&RawFunction>, split: CachePreference) -> Result<()>;

    /// The word of flags that has the [`WaitMode`] in it.
    fn device_flags(&self) -> Result<u32>;
    fn set_device_flags(&self, flags: u32) -> Result<()>;

    fn wait_mode(&self) -> Result<WaitMode> {
        Ok(match self.device_flags()? & WAIT_FLAGS {
            1 => WaitMode::Spin,
            2 => WaitMode::Yield,
            4 => WaitMode::Block,
            _ => WaitMode::Auto,
        })
    }

    fn set_wait_mode(&self, mode: WaitMode) -> Result<()> {
        let flag = match mode {
            WaitMode::Auto => 0,
            WaitMode::Spin => 1,
            WaitMode::Yield => 2,
            WaitMode::Block => 4,
        };
        self.set_device_flags(self.device_flags()? & !WAIT_FLAGS | flag)
    }
}

// HIP and CUDA number these alike.

const WAIT_FLAGS: u32 = 7;

impl Limit {
    pub(super) fn number(self) -> u32 {
        match self {
            Self::StackBytes => 0,
            Self::PrintfBytes => 1,
            Self::HeapBytes => 2,
        }
    }
}

impl CachePreference {
    const BY_NUMBER: [Self; 4] = [Self::None, Self::Shared, Self::Cache, Self::Equal];

    pub(super) fn number(self) -> u32 {
        self as u32
    }

    pub(super) fn from_number(number: u32) -> Self {
        Self::BY_NUMBER
            .get(number as usize)
            .copied()
            .unwrap_or_default()
    }
}
