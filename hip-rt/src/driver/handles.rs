//! The part of a driver that shares streams and events with other libraries.

use std::ffi::c_void;
use std::ptr;

use super::{RawEvent, RawFunction, RawModule, RawStream};
use crate::types::{Priority, Result};

/// A driver that has this uses the vendor's own handles as ours, and takes a null stream for its
/// device's default one.
pub(crate) trait HandleDriver {
    /// Runs foreign code, which expects the device to be the thread's current one.
    fn while_current(&self, call: &mut dyn FnMut()) -> Result<()>;
    /// # Safety
    /// `stream` must be a live stream of this runtime, and not null.
    unsafe fn inspect_stream(&self, stream: &RawStream) -> Result<ForeignStream>;
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ForeignStream {
    Usable(Priority),
    OfAnotherDevice,
    Capturing,
}

impl ForeignStream {
    /// For HIP and CUDA alike, a lower number is a higher priority.
    pub(super) fn with_priority(number: i32) -> Self {
        Self::Usable(match number {
            ..0 => Priority::High,
            0 => Priority::Normal,
            1.. => Priority::Low,
        })
    }
}

impl RawStream {
    pub(crate) fn from_ptr(handle: *mut c_void) -> Self {
        Self(handle.expose_provenance())
    }

    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl RawEvent {
    pub(crate) fn from_ptr(handle: *mut c_void) -> Self {
        Self(handle.expose_provenance())
    }

    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl RawModule {
    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl RawFunction {
    pub(crate) fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}
