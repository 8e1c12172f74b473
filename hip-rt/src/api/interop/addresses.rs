//! Memory for code that keeps bare addresses, and so has no borrows to show.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use crate::api::memory::Region;
use crate::api::{Device, DeviceBuffer, DeviceSlice};
use crate::driver::MemoryKind;
use crate::order::{Block, Lease, Point, Use};
use crate::types::{Error, Mode, Result};
use crate::work::trace::{What, traced};

impl<T> DeviceSlice<T> {
    /// A second owner of the same bytes. Streams order the work of both as that of one buffer.
    ///
    /// # Safety
    /// The result must not be used while the host has a write guard of this memory, nor written
    /// while it has a read guard. A safe kernel, a library's call or a batch of copies must not be
    /// given the same bytes through both owners, unless it only reads them.
    pub unsafe fn alias(&self) -> DeviceBuffer<u8> {
        self.retain()
    }

    /// Waits for all the work that uses this slice's allocation, that of its earlier owners
    /// included. Call it before handing a new buffer's address to work that streams do not order.
    ///
    /// # Errors
    /// Fails if a kernel faulted.
    pub fn synchronize(&self) -> Result<()> {
        self.device().context().check()?;
        let lease = Use::read(self).lease();
        let users = lease.map(|lease| lease.block().ledger.pending(Mode::Write));
        users.iter().flatten().try_for_each(Point::wait)
    }
}

impl DeviceBuffer<u8> {
    /// Pins host memory that something else owns, as
    /// [`PinnedBuffer::register`](crate::PinnedBuffer::register) does a vector's.
    ///
    /// # Errors
    /// Fails if it is empty, or the runtime cannot pin it.
    ///
    /// # Safety
    /// The memory must stay allocated until the buffer has been dropped and a later
    /// [`Device::synchronize`] has returned. The host must keep off what work in flight uses.
    pub unsafe fn register_raw(device: &Device, host: NonNull<[u8]>) -> Result<Self> {
        let (start, bytes, kind) = (host.cast(), host.len(), MemoryKind::Registered);
        if bytes == 0 {
            return Err(Error::invalid("register_raw", "the memory is empty"));
        }
        device.retired().release_finished(device.context())?;
        let register = || {
            // SAFETY: the caller keeps the memory until the block's release.
            let memory =
                device.call_with_memory(|driver| unsafe { driver.register(start, bytes) })?;
            // SAFETY: this runs once, after the buffer's last use.
            let block = Block::foreign(memory, kind, bytes, move |driver| unsafe {
                driver.free(kind, memory)
            });
            Ok(Lease::new(device.core(), block))
        };
        let lease = traced(device, register, |lease| What::allocate(lease, bytes))?;
        Ok(Self::new(Region::whole(lease, bytes)))
    }
}
