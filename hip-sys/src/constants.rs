//! The headers' macros that bindgen cannot translate.
#![allow(nonstandard_style)]

use std::ffi::{c_int, c_void};
use std::ptr::without_provenance_mut;

use crate::{hipDeviceProp_tR0600, hipStream_t};

/// In a launch's `extra`, precedes the address of the argument block.
pub const HIP_LAUNCH_PARAM_BUFFER_POINTER: *mut c_void = without_provenance_mut(1);
/// In a launch's `extra`, precedes the address of the block's size, a `usize`.
pub const HIP_LAUNCH_PARAM_BUFFER_SIZE: *mut c_void = without_provenance_mut(2);
/// Ends a launch's `extra`.
pub const HIP_LAUNCH_PARAM_END: *mut c_void = without_provenance_mut(3);

/// Stands for the host where a device ordinal is expected.
pub const hipCpuDeviceId: c_int = -1;
/// Stands for no device.
pub const hipInvalidDeviceId: c_int = -2;

/// The null stream, by name. HIP 6.0 and earlier do not know it.
pub const hipStreamLegacy: hipStream_t = without_provenance_mut(1);
/// The calling thread's default stream.
pub const hipStreamPerThread: hipStream_t = without_provenance_mut(2);

/// Device properties in the layout of HIP 6.0 and later.
pub type hipDeviceProp_t = hipDeviceProp_tR0600;
