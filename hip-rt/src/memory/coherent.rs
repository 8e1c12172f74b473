//! Device memory that others can see change while a kernel runs.

#![allow(unsafe_code)]

use bytemuck::Pod;

use super::{Lease, Region, bytes_of};
use crate::driver::{Audience, Driver, MemoryKind, RawMemory};
use crate::trace::{What, traced};
use crate::{Device, DeviceBuffer, Feature, Result, Stream};

/// When other devices see a kernel's writes to device memory. On AMD's GPUs, ordinary buffers are
/// coarse-grained: they are coherent only between launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Coherence {
    /// At each atomic operation or fence of system scope. It needs [`Feature::FineGrainedMemory`].
    #[doc(alias = "hipDeviceMallocFinegrained")]
    FineGrained,
    /// The same, and accesses bypass the device's caches. It needs [`Feature::UncachedMemory`].
    #[doc(alias = "hipDeviceMallocUncached")]
    Uncached,
}

impl Stream {
    /// A new buffer of `len` zeros, through which running kernels of several devices can talk.
    ///
    /// It is not cached when dropped, and freeing it waits for the device, so keep it for long.
    ///
    /// # Errors
    /// Fails without the feature that `coherence` needs, or if memory runs out.
    #[doc(alias = "hipExtMallocWithFlags")]
    pub fn zeros_coherent<T: Pod>(
        &self,
        len: usize,
        coherence: Coherence,
    ) -> Result<DeviceBuffer<T>> {
        let device = self.device();
        device.require(coherence.feature())?;
        let bytes = bytes_of::<T>(len, device.properties().total_memory)?;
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
            let mut buffer = DeviceBuffer::new(Region::whole(lease, len));
            self.fill(&mut buffer, T::zeroed()).map(|()| buffer)
        };
        traced(self, make, |_| What::Other("Stream::zeros_coherent"))
    }
}

impl Coherence {
    pub(crate) fn feature(self) -> Feature {
        match self {
            Self::FineGrained => Feature::FineGrainedMemory,
            Self::Uncached => Feature::UncachedMemory,
        }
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
