//! Device memory that others can see change while a kernel runs.

#![allow(unsafe_code)]

use bytemuck::Pod;

use super::{Region, bytes_of};
use crate::api::{Device, DeviceBuffer, Stream};
use crate::driver::{Audience, Driver, MemoryKind, RawMemory};
use crate::order::{Lease, Use};
use crate::types::Result;
use crate::types::placement::Coherence;
use crate::work::trace::{What, traced};

impl Stream {
    /// A new buffer of `len` zeros, through which running kernels of several devices can talk.
    ///
    /// It is not cached when dropped, and freeing it waits for the device, so allocate it once and
    /// keep it.
    ///
    /// # Errors
    /// Fails if the device lacks the feature that `coherence` needs, or if memory runs out.
    #[doc(alias = "hipExtMallocWithFlags")]
    pub fn zeros_coherent<T: Pod>(
        &self,
        len: usize,
        coherence: Coherence,
    ) -> Result<DeviceBuffer<T>> {
        let device = self.device();
        device.require(coherence.feature())?;
        let bytes = bytes_of::<T>(len)?;
        if bytes == 0 {
            return self.zeros(len);
        }
        let make = || {
            let memory = device.allocate_apart(bytes, Some(coherence))?;
            let lease = Lease::uncached(
                device,
                memory.address,
                bytes,
                Audience::Peers,
                move |driver| {
                    // SAFETY: this runs once, after the buffer's last use.
                    unsafe { driver.free(MemoryKind::Device, memory) }
                },
            );
            let buffer = DeviceBuffer::new(Region::whole(lease, len));
            self.fill_bytes(Use::write(&buffer), &[0]).map(|()| buffer)
        };
        traced(self, make, |_| What::Other("Stream::zeros_coherent"))
    }
}

impl Device {
    /// An allocation of its own, of `bytes` (never zero), to be freed as [`MemoryKind::Device`].
    pub(crate) fn allocate_apart(
        &self,
        bytes: usize,
        coherence: Option<Coherence>,
    ) -> Result<RawMemory> {
        self.retired().release_finished(self.context())?;
        self.call_with_memory(|driver: &dyn Driver| match coherence {
            None => driver.allocate(MemoryKind::Device, bytes),
            Some(coherence) => self
                .need(coherence.feature(), driver.coherent(coherence))?
                .allocate_coherent(coherence, bytes),
        })
    }
}
