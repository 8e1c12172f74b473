//! The bytes of an upload that is a graph's node.

use crate::api::{Device, PinnedBuffer};
use crate::base::sync::Mutex;
use crate::order::Use;
use crate::types::{Mode, Result};
use crate::work::{Op, OwnedOp};

/// Pinned memory that each replay copies to the device.
///
/// An update overwrites it if it can, since HIP changes a copy only by making its graph again.
pub(super) struct Snapshot(Mutex<PinnedBuffer<u8>>);

impl Snapshot {
    /// With the step that copies it to `to`, which is local and of that length, and not empty.
    pub(super) fn new(device: &Device, bytes: &[u8], to: Use<'_>) -> Result<(Self, OwnedOp)> {
        let memory = PinnedBuffer::from_slice(device, bytes)?;
        let step = Op::copy(device.core(), &[Use::read(&memory), to])?.keep()?;
        Ok((Self(Mutex::new(memory)), step))
    }

    pub(super) fn holds(&self, bytes: &[u8]) -> Result<bool> {
        Ok(*self.0.lock().read_now()? == *bytes)
    }

    /// Whether every replay that reads it has finished.
    pub(super) fn is_idle(&self) -> Result<bool> {
        let memory = self.0.lock();
        let access = Use::read(&memory).access();
        let mut replays = access
            .iter()
            .flat_map(|access| access.ledger.pending(Mode::Write));
        replays.try_fold(true, |idle, replay| Ok(idle && replay.poll()?))
    }

    pub(super) fn overwrite(&self, bytes: &[u8]) -> Result<()> {
        self.0.lock().write_now()?.copy_from_slice(bytes);
        Ok(())
    }
}
