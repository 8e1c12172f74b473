//! A driver's object that work in flight keeps alive, just as it does memory.

use std::sync::Arc;

use super::{Block, DeviceCore, Lease, Use};
use crate::driver::Driver;
use crate::types::{Mode, Result};

/// It is a block that has no bytes, but whose ledger orders the work that names it.
#[derive(Clone, Debug)]
pub(crate) struct Handle(Lease);

impl Handle {
    /// `release` is called once the last clone is gone, and the work that used one has finished.
    pub(crate) fn new(
        device: &Arc<DeviceCore>,
        release: impl FnOnce(&dyn Driver) -> Result<()> + Send + 'static,
    ) -> Self {
        Self(Lease::new(device, Block::private(0, 1, release)))
    }

    pub(crate) fn core(&self) -> &Arc<DeviceCore> {
        self.0.core()
    }

    pub(crate) fn usage(&self, mode: Mode) -> Use<'_> {
        Use::new(&self.0, 0, 1, mode)
    }
}
