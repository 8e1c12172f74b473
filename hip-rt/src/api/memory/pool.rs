//! The vendor's own stream-ordered allocator, for programs that ask for it.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Region, bytes_of};
use crate::api::{Device, DeviceBuffer, Stream};
use crate::base::process;
use crate::driver::{Audience, Driver, PoolDriver, RawPool, RawStream};
use crate::order::{Lease, Use};
use crate::types::{Feature, PoolStats, Priority, Result};
use crate::work::trace::{What, traced};

/// A pool of the vendor's runtime, apart from the caching allocator behind [`Stream::alloc`].
/// Clones are the same pool, and its buffers keep it alive.
///
/// A dropped buffer goes back to it once its work has finished. It keeps that memory until it is
/// [trimmed](Self::trim_to) or dropped, because several HIP releases corrupt pools that shrink by
/// themselves.
#[derive(Clone, Debug)]
#[doc(alias("hipMemPool_t", "hipMemPoolDestroy"))]
pub struct MemoryPool(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    device: Device,
    raw: RawPool,
    origin: Origin,
    /// Takes the frees and nothing else, so it is never busy for long.
    frees: ManuallyDrop<RawStream>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Created(Audience),
    /// It belongs to the runtime.
    Default,
}

impl MemoryPool {
    /// An empty pool of `device`'s memory, which only that device's kernels can use.
    ///
    /// # Errors
    /// Fails without [`Feature::MemoryPools`].
    #[doc(alias = "hipMemPoolCreate")]
    pub fn new(device: &Device) -> Result<Self> {
        Self::create(device, Audience::Owner)
    }

    /// Like [`MemoryPool::new`], but [peer access](Device::enable_peer_access) extends to its
    /// buffers, and copies to other devices take the direct path.
    ///
    /// # Errors
    /// Fails without [`Feature::MemoryPools`].
    #[doc(alias = "hipMemPoolSetAccess")]
    pub fn with_peer_access(device: &Device) -> Result<Self> {
        let pool = Self::create(device, Audience::Peers)?;
        pool.call(|pools| pools.open_pool_to_peers(pool.0.raw))?;
        Ok(pool)
    }

    /// The pool that other libraries' `hipMallocAsync` draws on, to watch it, trim it or share its
    /// memory. Its [release threshold](Self::set_release_threshold) stays as it is: at first, zero.
    ///
    /// # Errors
    /// Fails without [`Feature::MemoryPools`].
    #[doc(alias = "hipDeviceGetDefaultMemPool")]
    pub fn default_of(device: &Device) -> Result<Self> {
        Self::open(device, Origin::Default)
    }

    fn create(device: &Device, audience: Audience) -> Result<Self> {
        let pool = Self::open(device, Origin::Created(audience))?;
        pool.set_release_threshold(usize::MAX)?;
        Ok(pool)
    }

    fn open(device: &Device, origin: Origin) -> Result<Self> {
        device.retired().release_finished(device.context())?;
        device.context().call(|driver| {
            let pools = device.need(Feature::MemoryPools, driver.pools())?;
            let frees = driver.create_stream(Priority::Normal)?;
            let raw = match origin {
                Origin::Created(_) => pools.create_pool(),
                Origin::Default => pools.default_pool(),
            };
            match raw {
                Ok(raw) => Ok(Self(Arc::new(Inner {
                    device: device.clone(),
                    raw,
                    origin,
                    frees: ManuallyDrop::new(frees),
                }))),
                Err(error) => driver.destroy_stream(frees).and(Err(error)),
            }
        })
    }

    /// The device whose memory it has.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The `hipMemPool_t` or `CUmemoryPool`, which is valid while this lives.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.raw.as_ptr()
    }

    /// A buffer of `len` elements whose values are unspecified, but valid. Any stream may use it.
    ///
    /// # Errors
    /// Fails if `stream` is another device's, or memory runs out.
    #[doc(alias("hipMallocFromPoolAsync", "hipMallocAsync", "hipFreeAsync"))]
    pub fn alloc<T: Pod>(&self, stream: &Stream, len: usize) -> Result<DeviceBuffer<T>> {
        stream.check_runs("MemoryPool::alloc")?;
        let device = &self.0.device;
        if stream.device() != device {
            return Err(stream.device().foreign(
                "the memory pool".to_owned(),
                device,
                "make a pool on each device",
            ));
        }
        let bytes = bytes_of::<T>(len)?;
        if bytes == 0 {
            return stream.alloc(len);
        }
        let allocate = || {
            device.retired().release_finished(device.context())?;
            let address = device.core().with_memory(|| {
                self.call(|pools| pools.allocate_from(self.0.raw, stream.queue().stream(), bytes))
            })?;
            let pool = self.clone();
            let audience = match self.0.origin {
                Origin::Created(audience) => audience,
                Origin::Default => Audience::Owner,
            };
            let lease = Lease::uncached(device, address, bytes, audience, move |driver| {
                // SAFETY: this runs once, after the buffer's last use.
                unsafe { pool.0.pools(driver)?.free_to_pool(&pool.0.frees, address) }
            });
            let buffer = DeviceBuffer::new(Region::whole(lease, len));
            // Other streams may use it only after this point of `stream`.
            stream.claim(Use::write(&buffer)).map(|()| buffer)
        };
        traced(stream, allocate, |_| What::Other("MemoryPool::alloc"))
    }

    /// What it holds.
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias = "hipMemPoolGetAttribute")]
    pub fn stats(&self) -> Result<PoolStats> {
        self.settle()?;
        self.call(|pools| pools.pool_stats(self.0.raw))
    }

    /// Gives unused memory back to the device, until it holds about `bytes`.
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias = "hipMemPoolTrimTo")]
    pub fn trim_to(&self, bytes: usize) -> Result<()> {
        let trim = || {
            self.settle()
                .and_then(|()| self.call(|pools| pools.trim_pool(self.0.raw, bytes)))
        };
        traced(&self.0.device, trim, |_| What::Other("MemoryPool::trim_to"))
    }

    /// Lets it give back by itself what it holds beyond `bytes`.
    ///
    /// HIP 7.2 has been reported to zero the live buffers of a pool that does. There, keep this at
    /// `usize::MAX`, and set it so before you allocate from [the default pool](Self::default_of).
    ///
    /// # Errors
    /// Fails if the device has.
    #[doc(alias = "hipMemPoolSetAttribute")]
    pub fn set_release_threshold(&self, bytes: usize) -> Result<()> {
        self.call(|pools| pools.set_release_threshold(self.0.raw, bytes as u64))
    }

    /// Returns to the pool every dropped buffer whose work has finished.
    fn settle(&self) -> Result<()> {
        let device = &self.0.device;
        device.retired().release_finished(device.context())?;
        device.context().synchronize_stream(&self.0.frees)
    }

    fn call<R>(&self, call: impl FnOnce(&dyn PoolDriver) -> Result<R>) -> Result<R> {
        self.0
            .device
            .context()
            .call(|driver| call(self.0.pools(driver)?))
    }
}

impl Inner {
    fn pools<'a>(&self, driver: &'a dyn Driver) -> Result<&'a dyn PoolDriver> {
        self.device.need(Feature::MemoryPools, driver.pools())
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if process::is_forked() {
            return;
        }
        // SAFETY: the field is not used again.
        let (raw, frees) = (self.raw, unsafe { ManuallyDrop::take(&mut self.frees) });
        let is_ours = self.origin != Origin::Default;
        self.device.retired().add(Vec::new(), move |driver| {
            driver.synchronize_stream(&frees)?;
            if let Some(pools) = driver.pools().filter(|_| is_ours) {
                // SAFETY: each buffer kept the pool until it was freed, and the frees have finished.
                unsafe { pools.destroy_pool(raw) }?;
            }
            driver.destroy_stream(frees)
        });
    }
}
