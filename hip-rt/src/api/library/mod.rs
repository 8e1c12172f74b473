//! What it takes to wrap a vendor's library, so that its calls are ordered, traced and recorded
//! like launches. `hip-rt-libs` is built on nothing else.
//!
//! | To | Use |
//! |---|---|
//! | find the library | [`Library`] |
//! | make a handle or a plan, and destroy it after its work | [`Device::with_current`], [`Resource`] |
//! | queue its work, on a stream or in a graph | [`Call::lend`] |
//! | do the same on the emulator | [`Call::emulate`] |
//!
//! The manual's page on wrapping a library has a whole example.

mod call;
mod lent;
mod load;
mod resource;

pub use call::Call;
pub(crate) use call::{Fingerprint, Foreign};
pub use lent::{Lent, Memory};
pub use load::Library;
pub use resource::Resource;

use crate::api::Device;
use crate::base::process::DriverCall;
use crate::types::{Error, Result};

impl Device {
    /// Runs `call` with this as the thread's current device, as a library needs for making a handle
    /// or a plan. It runs even if the device has failed, so that a library's work can be stopped.
    ///
    /// # Errors
    /// Fails if `call` does, or if the device lacks [`Feature::RawHandles`](crate::Feature).
    pub fn with_current<R>(&self, call: impl FnOnce() -> Result<R>) -> Result<R> {
        let _call = DriverCall::begin()?;
        (self.context()).offers(|driver| self.while_current(driver, call))?
    }

    /// Makes every later call and wait on this device fail with [`Error::DeviceFailed`].
    ///
    /// Call it before cutting a library's work short, so that nobody takes its output for a result.
    pub fn abandon(&self, cause: Error) {
        self.context().poison(cause);
    }
}
