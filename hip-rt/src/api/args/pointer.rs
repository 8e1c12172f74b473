//! Raw pointers as arguments.

use std::fmt;
use std::marker::PhantomData;

use hip_rt_codeobj::Constness;

use super::{KernelArg, Writer};
use crate::api::{DeviceBuffer, DeviceSlice};
use crate::order::Use;
use crate::types::{Kind, Pointee, Shape};

/// A raw pointer for a kernel: what a `*const T` or `*mut T` parameter takes.
///
/// Unlike slices, pointers may alias, so a kernel can be given one buffer as both its input and
/// its output. Such a launch is always `unsafe`. A pointer from [`DeviceSlice::as_ptr`] keeps that
/// memory alive, and its launches are ordered as if they had been given the whole slice.
///
/// ```
/// # let stream = hip_rt::Device::new(0)?.stream()?;
/// let x = stream.zeros::<f32>(8)?;
/// let third = x.as_ptr().wrapping_add(2);
/// assert_eq!(third.address(), x.address() + 8);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[doc(alias = "hipDeviceptr_t")]
pub struct DevicePtr<T> {
    address: u64,
    /// The slice that it was made from.
    origin: Option<DeviceBuffer<u8>>,
    element: PhantomData<fn(T) -> T>,
}

impl<T> DeviceSlice<T> {
    /// A pointer to the first element, which keeps the slice's memory alive and ordered.
    pub fn as_ptr(&self) -> DevicePtr<T> {
        DevicePtr {
            origin: Some(self.retain()),
            ..DevicePtr::from_address(self.address())
        }
    }
}

impl<T> DevicePtr<T> {
    /// The null pointer.
    pub const fn null() -> Self {
        Self::from_address(0)
    }

    /// A pointer to memory that something else owns. Whoever launches with it must keep that
    /// memory alive, and order its uses.
    pub const fn from_address(address: u64) -> Self {
        Self {
            address,
            origin: None,
            element: PhantomData,
        }
    }

    /// The address that the kernel receives.
    pub const fn address(&self) -> u64 {
        self.address
    }

    /// Whether its address is zero.
    pub const fn is_null(&self) -> bool {
        self.address == 0
    }

    /// The pointer `count` elements further on. It stands for the same slice as this one.
    #[must_use]
    pub fn wrapping_add(mut self, count: usize) -> Self {
        let bytes = (count as u64).wrapping_mul(size_of::<T>() as u64);
        self.address = self.address.wrapping_add(bytes);
        self
    }

    /// The same pointer, to another type. A pointer to [`c_void`](std::ffi::c_void) matches a
    /// parameter of any pointer type.
    pub fn cast<U>(self) -> DevicePtr<U> {
        DevicePtr {
            origin: self.origin,
            ..DevicePtr::from_address(self.address)
        }
    }

    pub(super) fn origin(&self) -> Option<&DeviceSlice<u8>> {
        self.origin.as_deref()
    }

    #[inline(always)]
    fn write_as<'a>(&'a self, writes: bool, offset: usize, writer: &mut Writer<'a, '_>) {
        let memory = match &self.origin {
            Some(slice) if writes => Use::write(slice),
            Some(slice) => Use::read(slice),
            None => Use::NONE,
        };
        writer.pointer(offset, self.address, memory);
    }
}

impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        Self {
            origin: self.origin.as_deref().map(DeviceSlice::retain),
            ..*self
        }
    }
}

impl<T> Default for DevicePtr<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> From<&DeviceSlice<T>> for DevicePtr<T> {
    fn from(slice: &DeviceSlice<T>) -> Self {
        slice.as_ptr()
    }
}

impl<T> fmt::Debug for DevicePtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePtr({:#x})", self.address)
    }
}

/// Counts as a write, since nothing says otherwise.
// SAFETY: it writes one pointer and one use, and its shape says that the pointer is raw.
unsafe impl<T: 'static> KernelArg for DevicePtr<T> {
    type Twin = u64;
    type Uses = Use<'static>;

    const SHAPE: &'static Shape = &shape::<T>(Constness::Unknown);

    #[inline(always)]
    fn write<'a>(&'a self, offset: usize, writer: &mut Writer<'a, '_>) {
        self.write_as(true, offset, writer);
    }
}

/// A [`DevicePtr`] that was declared as `*const T` or `*mut T`.
#[derive(Debug)]
pub struct RawPointer<T, const MUTABLE: bool>(DevicePtr<T>);

impl<T, const MUTABLE: bool> RawPointer<T, MUTABLE> {
    /// Says how `pointer` was declared.
    #[inline(always)]
    pub fn new(pointer: DevicePtr<T>) -> Self {
        Self(pointer)
    }
}

// SAFETY: as for `DevicePtr`.
unsafe impl<T: 'static, const MUTABLE: bool> KernelArg for RawPointer<T, MUTABLE> {
    type Twin = u64;
    type Uses = Use<'static>;

    const SHAPE: &'static Shape = &shape::<T>(if MUTABLE {
        Constness::Mut
    } else {
        Constness::Const
    });

    #[inline(always)]
    fn write<'a>(&'a self, offset: usize, writer: &mut Writer<'a, '_>) {
        self.0.write_as(MUTABLE, offset, writer);
    }
}

const fn shape<T: 'static>(constness: Constness) -> Shape {
    Shape::new::<u64>("DevicePtr<_>", Kind::Pointer(Pointee::of::<T>(constness)))
}
