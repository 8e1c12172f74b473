//! The part of a driver that confines streams to some compute units.

use super::RawStream;
use crate::types::Result;

/// A mask has a bit for each compute unit of the device, lowest first.
pub(crate) trait MaskDriver {
    /// At least one bit is set.
    fn create_masked_stream(&self, mask: &[u32]) -> Result<RawStream>;
    fn read_mask(&self, stream: &RawStream, mask: &mut [u32]) -> Result<()>;
}
