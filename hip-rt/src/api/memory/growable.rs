//! A buffer that grows in place, over virtual memory.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use bytemuck::Pod;

use super::slice::derefs_to_slice;
use super::{Region, bytes_of};
use crate::api::{Device, Stream};
use crate::base::sync::Mutex;
use crate::driver::{Audience, Driver, Mapping};
use crate::order::Lease;
use crate::types::{Error, Feature, Result};
use crate::work::trace::{What, traced};

/// What is mapped grows by at least itself over this, while memory lasts. That keeps the mappings
/// few, and HIP takes longer to unmap each one the more there are.
const GROWTH: usize = 8;

/// Device memory that grows without moving, so nothing is copied and work in flight goes on.
///
/// It reserves addresses for its greatest length, and takes memory as it grows, up to an eighth
/// ahead. It dereferences to [`DeviceSlice`](crate::DeviceSlice).
#[doc(alias("hipMemUnmap", "hipMemRelease", "hipMemAddressFree"))]
pub struct GrowableBuffer<T> {
    region: Region,
    max_len: usize,
    audience: Audience,
    granularity: usize,
    mapped_bytes: usize,
    /// Shared with the block's release.
    mappings: Arc<Mutex<Vec<Mapping>>>,
    element: PhantomData<T>,
}

derefs_to_slice!(GrowableBuffer<T>, mut);

impl<T: Pod> GrowableBuffer<T> {
    /// An empty buffer that can grow to `max_len` elements, which may be more than fit the device.
    /// Only that device's kernels can use it.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::VirtualMemory`], or if addresses run out.
    #[doc(alias("hipMemAddressReserve", "hipMemGetAllocationGranularity"))]
    pub fn new(device: &Device, max_len: usize) -> Result<Self> {
        Self::reserve(device, max_len, Audience::Owner)
    }

    /// Like [`GrowableBuffer::new`], but [peer access](Device::enable_peer_access) extends to it,
    /// and copies to other devices take the direct path. Growing it takes longer.
    ///
    /// # Errors
    /// Fails as [`GrowableBuffer::new`] does.
    pub fn with_peer_access(device: &Device, max_len: usize) -> Result<Self> {
        Self::reserve(device, max_len, Audience::Peers)
    }

    fn reserve(device: &Device, max_len: usize, audience: Audience) -> Result<Self> {
        let bytes = bytes_of::<T>(max_len)?;
        device.retired().release_finished(device.context())?;
        let reserve = |driver: &dyn Driver| {
            let driver = device.need(Feature::VirtualMemory, driver.virtual_memory())?;
            let granularity = driver.granularity()?.max(1);
            let size = bytes.max(1).next_multiple_of(granularity);
            Ok((driver.reserve(size)?, size, granularity))
        };
        let (address, size, granularity) = traced(
            device,
            || device.call_with_memory(reserve),
            |_| What::Other("GrowableBuffer::new"),
        )?;

        let mappings = Arc::new(Mutex::new(Vec::new()));
        let to_release = Arc::clone(&mappings);
        let lease = Lease::uncached(device, address, size, audience, move |driver| {
            let mappings = mem::take(&mut *to_release.lock());
            // SAFETY: this runs once, after the buffer's last use, and unmaps all before the rest.
            driver.virtual_memory().map_or(Ok(()), |driver| unsafe {
                mappings
                    .into_iter()
                    .try_for_each(|mapping| driver.unmap(mapping))?;
                driver.unreserve(address, size)
            })
        });
        let region = Region::whole(lease, 0);
        Ok(Self {
            region,
            max_len,
            audience,
            granularity,
            mapped_bytes: 0,
            mappings,
            element: PhantomData,
        })
    }

    /// The greatest length that the buffer can grow to.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    /// Makes the buffer `len` elements long, and sets the new ones to `value` on `stream`.
    /// Shrinking keeps the memory, as with a `Vec`.
    ///
    /// # Errors
    /// Fails, with the length unchanged, if `len` exceeds [`max_len`](Self::max_len), if `stream`
    /// is another device's, or if memory runs out.
    #[doc(alias("hipMemCreate", "hipMemMap", "hipMemSetAccess"))]
    pub fn resize(&mut self, stream: &Stream, len: usize, value: T) -> Result<()> {
        const NAME: &str = "GrowableBuffer::resize";
        if len > self.max_len {
            let reason = format!(
                "{len} elements are past its `max_len` of {}; reserve more",
                self.max_len
            );
            return Err(Error::invalid(NAME, reason));
        }
        let resize = || {
            self.map_up_to(len * size_of::<T>())?;
            let old_len = mem::replace(&mut self.region.len, len);
            let filled = stream.fill(&mut self.slice_mut(old_len.min(len)..), value);
            filled.inspect_err(|_| self.region.len = old_len)
        };
        traced(stream, resize, |_| What::Other(NAME))
    }

    fn map_up_to(&mut self, bytes: usize) -> Result<()> {
        let Some(missing) = bytes
            .checked_sub(self.mapped_bytes)
            .filter(|&missing| missing > 0)
        else {
            return Ok(());
        };
        let (device, start) = (self.device(), self.address() + self.mapped_bytes as u64);
        let map = |size| {
            device.context().call(|driver| {
                let driver = device.need(Feature::VirtualMemory, driver.virtual_memory())?;
                // SAFETY: the range follows all that is mapped, and ends within the reservation,
                // which is the greatest length rounded alike.
                unsafe { driver.map(start, size, self.audience) }
            })
        };
        let room = self.max_len * size_of::<T>() - self.mapped_bytes;
        let ahead = (self.mapped_bytes / GROWTH).clamp(missing, room);
        let mapping = match map(ahead.next_multiple_of(self.granularity)) {
            Err(Error::OutOfMemory { .. }) => device
                .core()
                .with_memory(|| map(missing.next_multiple_of(self.granularity))),
            mapped => mapped,
        }?;
        self.mapped_bytes += mapping.bytes;
        self.mappings.lock().push(mapping);
        Ok(())
    }
}
