//! The part of a driver that imports memory and semaphores from other APIs, such as Vulkan.

#![cfg_attr(not(unix), allow(dead_code))]

use std::ffi::c_int;

use super::RawStream;
use crate::types::Result;

#[derive(Clone, Copy, Debug)]
pub(crate) struct RawExternal(pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct RawSemaphore(pub(super) usize);

pub(crate) trait ExternalMemoryDriver {
    /// Whether an import that succeeds takes over its file descriptor. If not, that must be closed
    /// after the release.
    fn takes_descriptors(&self) -> bool;
    /// # Safety
    /// `fd` must stand for an allocation of `bytes` (never zero) on this device.
    unsafe fn import_memory(
        &self,
        fd: c_int,
        bytes: usize,
        is_dedicated: bool,
    ) -> Result<RawExternal>;
    /// The address of all `bytes` of it.
    fn map_external(&self, memory: RawExternal, bytes: usize) -> Result<u64>;
    /// # Safety
    /// `address` must be its mapping, if any, with no work that uses it in flight or to follow.
    unsafe fn release_external(&self, memory: RawExternal, address: Option<u64>) -> Result<()>;
}

/// An import that succeeds takes over its file descriptor. Binary semaphores ignore values.
pub(crate) trait SemaphoreDriver {
    /// # Safety
    /// `fd` must stand for a semaphore of that kind on this device.
    unsafe fn import_semaphore(&self, fd: c_int, is_timeline: bool) -> Result<RawSemaphore>;
    fn signal_semaphore(
        &self,
        stream: &RawStream,
        semaphore: RawSemaphore,
        value: u64,
    ) -> Result<()>;
    fn wait_semaphore(&self, stream: &RawStream, semaphore: RawSemaphore, value: u64)
    -> Result<()>;
    /// # Safety
    /// No work that uses it may be in flight, and none may follow.
    unsafe fn destroy_semaphore(&self, semaphore: RawSemaphore) -> Result<()>;
}
