//! Owned memory that both the host and devices can reach.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use bytemuck::Pod;

use super::slice::derefs_to_slice;
use super::{ReadGuard, Region, WriteGuard};
use crate::api::Device;
use crate::api::graph::check_turn;
use crate::driver::MemoryKind;
use crate::order::{Block, Lease, Origin, Use};
use crate::types::{HostFlags, Rejected, Result};
use crate::work::trace::{What, traced};

/// Page-locked host memory. Copies to and from it overlap kernels, and kernels can use it directly.
///
/// It dereferences to [`DeviceSlice`](crate::DeviceSlice) for devices. The host goes through
/// [`read`](Self::read) and [`write`](Self::write), which wait for the work that conflicts.
///
/// ```
/// # use hip_rt::{Device, PinnedBuffer};
/// # let device = Device::new(0)?;
/// # let stream = device.stream()?;
/// let x = stream.upload(&[1, 2, 3])?;
/// let mut host = PinnedBuffer::<i32>::zeros(&device, 3)?;
/// stream.copy(&x, &mut host)?;
/// assert_eq!(*host.read()?, [1, 2, 3]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[doc(alias("hipHostMalloc", "hipHostAlloc", "hipMallocHost"))]
pub struct PinnedBuffer<T> {
    region: Region,
    element: PhantomData<T>,
}

/// Memory that moves between the host and the devices that use it, where the system can do that.
///
/// It is used as a [`PinnedBuffer`] is.
#[doc(alias = "hipMallocManaged")]
pub struct ManagedBuffer<T> {
    region: Region,
    element: PhantomData<T>,
}

macro_rules! host_buffer {
    ($name:ident, $kind:expr) => {
        derefs_to_slice!($name<T>, mut);

        impl<T: Pod> $name<T> {
            /// A buffer of `len` zeros.
            ///
            /// # Errors
            /// Fails if memory runs out.
            pub fn zeros(device: &Device, len: usize) -> Result<Self> {
                Self::alloc(device, $kind, len)?.zeroed()
            }

            /// A copy of `host`.
            ///
            /// # Errors
            /// Fails if memory runs out.
            pub fn from_slice(device: &Device, host: &[T]) -> Result<Self> {
                let mut buffer = Self::alloc(device, $kind, host.len())?;
                buffer.write_now()?.copy_from_slice(host);
                Ok(buffer)
            }

            /// Waits for the work that writes this buffer, then lets the host read it.
            ///
            /// # Errors
            /// Fails if a kernel faulted, or a graph is recording such work on this thread.
            pub fn read(&self) -> Result<ReadGuard<'_, T>> {
                self.device().context().check()?;
                check_turn("read", &[Use::read(self)])?;
                self.read_now()
            }

            pub(crate) fn read_now(&self) -> Result<ReadGuard<'_, T>> {
                ReadGuard::new(&self.region)
            }

            /// Waits for all the work that uses this buffer, then lets the host change it.
            ///
            /// # Errors
            /// Fails if a kernel faulted, or a graph is recording such work on this thread.
            pub fn write(&mut self) -> Result<WriteGuard<'_, T>> {
                self.device().context().check()?;
                check_turn("write", &[Use::write(self)])?;
                self.write_now()
            }

            pub(crate) fn write_now(&mut self) -> Result<WriteGuard<'_, T>> {
                WriteGuard::new(&mut self.region)
            }

            /// The contents are whatever the block last held.
            pub(crate) fn alloc(device: &Device, kind: MemoryKind, len: usize) -> Result<Self> {
                let region = Region::allocate::<T>(device, kind, len, None)?;
                Ok(Self {
                    region,
                    element: PhantomData,
                })
            }

            fn zeroed(mut self) -> Result<Self> {
                bytemuck::fill_zeroes(&mut self.write_now()?);
                Ok(self)
            }
        }
    };
}

host_buffer!(PinnedBuffer, MemoryKind::Pinned(HostFlags::Default));
host_buffer!(ManagedBuffer, MemoryKind::Managed);

impl<T: Pod> PinnedBuffer<T> {
    /// A buffer of `len` zeros, cached as `flags` says.
    ///
    /// # Errors
    /// Fails if memory runs out.
    pub fn zeros_with(device: &Device, len: usize, flags: HostFlags) -> Result<Self> {
        Self::alloc(device, MemoryKind::Pinned(flags), len)?.zeroed()
    }

    /// Pins a vector's memory where it lies, without copying it.
    ///
    /// Unlike other pinned memory, it can be passed only to `device`'s kernels.
    ///
    /// # Errors
    /// Fails, giving the vector back, if the runtime cannot pin it.
    #[doc(alias("hipHostRegister", "hipHostUnregister"))]
    pub fn register(device: &Device, vec: Vec<T>) -> Result<Self, Rejected<Vec<T>>> {
        let mut vec = ManuallyDrop::new(vec);
        match Self::pin(device, &mut vec) {
            Ok(Some(lease)) => {
                let region = Region {
                    lease,
                    offset: 0,
                    len: vec.len(),
                };
                Ok(Self {
                    region,
                    element: PhantomData,
                })
            }
            nothing_pinned => {
                let vec = ManuallyDrop::into_inner(vec);
                let empty = nothing_pinned.and_then(|_| Self::zeros(device, vec.len()));
                empty.map_err(|error| Rejected::new(error, vec))
            }
        }
    }

    /// A lease that has taken over the vector's allocation, unless the vector has no bytes.
    fn pin(device: &Device, vec: &mut ManuallyDrop<Vec<T>>) -> Result<Option<Lease>> {
        let bytes = size_of_val(vec.as_slice());
        let host = NonNull::new(vec.as_mut_ptr().cast::<u8>()).filter(|_| bytes != 0);
        let (Some(host), Ok(layout)) = (host, Layout::array::<T>(vec.capacity())) else {
            return Ok(None);
        };
        device.retired().release_finished(device.context())?;
        let register = || {
            // SAFETY: the elements are initialised, and only the block's release frees them.
            let memory =
                device.call_with_memory(|driver| unsafe { driver.register(host, bytes) })?;
            let block = Block::new(memory, MemoryKind::Registered, bytes, Origin::Heap(layout));
            Ok(Lease::new(device.core(), block))
        };
        traced(device, register, |lease| What::allocate(lease, bytes)).map(Some)
    }
}
