//! The part of a driver that knows memory which something else allocated.

use std::ops::Range;

use crate::types::Result;

pub(crate) trait PointerDriver {
    /// The allocation of this device's own memory that holds `address`, which may be any number.
    fn allocation_at(&self, address: u64) -> Result<Option<Range<u64>>>;
    /// What DLPack calls this kind of device.
    #[cfg(feature = "dlpack")]
    fn dlpack_device(&self) -> dlpk::sys::DLDeviceType;
}
