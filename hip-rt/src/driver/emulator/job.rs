//! One piece of work in a stream.

use std::panic::{self, AssertUnwindSafe};

use super::{Machine, fault};
use crate::Result;

type Body = Box<dyn FnOnce(&Machine) -> Result<()> + Send>;

/// Dropping one may run a user's code, and drop a device, so no lock may be held then.
pub(super) struct Job {
    body: Body,
}

impl Job {
    /// An error from `body` is a fault of the stream's device.
    pub(super) fn new(body: impl FnOnce(&Machine) -> Result<()> + Send + 'static) -> Self {
        Self {
            body: Box::new(body),
        }
    }

    pub(super) fn run(self, machine: &Machine) -> Result<()> {
        panic::catch_unwind(AssertUnwindSafe(|| (self.body)(machine)))
            .unwrap_or_else(|_| Err(fault("the emulator panicked, which is a bug in hip-rt")))
    }
}
