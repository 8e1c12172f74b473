//! The part of a driver that shares memory and events with other processes.

use super::RawEvent;
use crate::types::Result;

/// What HIP and CUDA both give another process, for memory or for an event.
pub(crate) type Token = [u8; 64];

pub(crate) trait IpcDriver {
    /// `address` is the start of a live allocation of device memory.
    fn export_memory(&self, address: u64) -> Result<Token>;
    /// # Safety
    /// `token` must be of memory that another process exported from this backend, and still has.
    unsafe fn open_memory(&self, token: Token) -> Result<u64>;
    /// # Safety
    /// `address` must be from `open_memory`, with no work that uses it in flight or to follow.
    unsafe fn close_memory(&self, address: u64) -> Result<()>;

    /// An untimed event, which the stream driver's methods take like any other.
    fn create_shared_event(&self) -> Result<RawEvent>;
    fn export_event(&self, event: &RawEvent) -> Result<Token>;
    /// # Safety
    /// `token` must be of an event that another process exported from this backend, and still has.
    unsafe fn open_event(&self, token: Token) -> Result<RawEvent>;
}
