//! The part of a driver that links what its compiler made.

use crate::types::Result;

/// An image, or else the linker's messages.
pub(crate) type Linked = Result<Vec<u8>, String>;

pub(crate) trait LinkDriver {
    /// # Safety
    /// Each part must be linkable code, as the device's compiler gave it for the device.
    unsafe fn link(&self, parts: &[&[u8]]) -> Result<Linked>;
}
