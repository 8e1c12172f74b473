//! A library's state, which its work uses as it does memory.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use crate::api::Device;
use crate::base::process;
use crate::driver::Driver;
use crate::order::{Block, Lease, Use};
use crate::types::{Mode, Result};

/// A library's handle or plan, which outlives the work and the graphs that
/// [use](super::Call::uses) it.
///
/// Dropping this never waits. The value is dropped by a later call, at the latest
/// [`Device::synchronize`], with the device current and under the rules of a host callback. After a
/// device fault it leaks.
pub struct Resource<T> {
    /// Before `lease`, so that the block's release has the last reference.
    value: Arc<T>,
    lease: Lease,
}

impl<T: Send + Sync + 'static> Resource<T> {
    /// Takes `value`, which belongs to `device`.
    ///
    /// # Errors
    /// Fails if the device has.
    pub fn new(device: &Device, value: T) -> Result<Self> {
        let value = Arc::new(value);
        let last = ManuallyDrop::new(Arc::clone(&value));
        let release = move |driver: &dyn Driver| {
            let mut last = Some(ManuallyDrop::into_inner(last));
            let mut end =
                || _ = process::without_devices(|| process::without_unwinding(|| last = None));
            match driver.handles() {
                Some(driver) => driver.while_current(&mut end)?,
                None => end(),
            }
            Ok(())
        };
        let lease = Lease::new(device.core(), Block::private(0, 0, release));
        let resource = Self { value, lease };
        device.retired().release_finished(device.context())?;
        Ok(resource)
    }
}

impl<T> Resource<T> {
    /// The device that it belongs to.
    #[inline]
    pub fn device(&self) -> &Device {
        self.lease.device()
    }

    #[inline]
    pub(super) fn as_use(&self, mode: Mode) -> Use<'_> {
        Use::new(&self.lease, 0, 1, mode)
    }
}

impl<T> Deref for Resource<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> fmt::Debug for Resource<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Resource").field(self.device()).finish()
    }
}
