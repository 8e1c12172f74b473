//! The part of a driver that allocates fine-grained device memory.

use super::{MemoryDriver, MemoryKind, RawMemory};
use crate::types::Result;
use crate::types::placement::Coherence;

pub(crate) trait CoherentDriver: MemoryDriver {
    /// As [`MemoryDriver::allocate`] of [`MemoryKind::Device`], which is all that it takes where
    /// device memory is always coherent.
    fn allocate_coherent(&self, _: Coherence, bytes: usize) -> Result<RawMemory> {
        self.allocate(MemoryKind::Device, bytes)
    }
}
