//! Lending a stream and memory to a foreign library, for one call.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::ptr;

use bytemuck::Pod;

use crate::api::{Device, DeviceSlice, Stream};
use crate::base::process;
use crate::driver::{Driver, RawStream};
use crate::order::Use;
use crate::types::{Feature, Result};
use crate::work::Op;

impl Stream {
    /// Lets `call` queue foreign work, which is then ordered as a kernel with these arguments would
    /// be. Returns the result of `call`.
    ///
    /// `call` gets this stream's `hipStream_t` or `CUstream`, and a pointer for each reference in
    /// `memory`. It runs with the device current. Its work must go to that stream, and write only
    /// what was lent by `&mut`. It may drop buffers, but any call of ours that needs a device
    /// fails with [`Error::InCallback`](crate::Error::InCallback).
    ///
    /// ```no_run
    /// # use std::ffi::c_void;
    /// # unsafe fn library_copy(_: *mut c_void, _: *const f32, _: *mut f32, _: usize) -> i32 { 0 }
    /// # let stream = hip_rt::Device::new(0)?.stream()?;
    /// let (x, mut y) = (stream.upload(&[1.0f32; 8])?, stream.alloc::<f32>(8)?);
    /// // SAFETY: the library reads 8 elements of `x` and writes 8 of `y`, on that stream.
    /// let status = stream.lend((&x, &mut y), |raw, (x, y)| unsafe { library_copy(raw, x, y, 8) })?;
    /// # Ok::<(), hip_rt::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails, without running `call`, if the device lacks [`Feature::RawHandles`] or cannot reach
    /// `memory`.
    pub fn lend<M: Lend, R>(
        &self,
        memory: M,
        call: impl FnOnce(*mut c_void, M::Pointers) -> R,
    ) -> Result<R> {
        self.check_runs("lend")?;
        let device = self.device();
        device.require(Feature::RawHandles)?;
        let mut uses = Vec::new();
        let pointers = memory.lend(&mut uses);
        device.check_visible("lend", &uses)?;
        let (call, result) = (Cell::new(Some((call, pointers))), Cell::new(None));
        let lend = |driver: &dyn Driver, raw: &RawStream| {
            let (call, pointers) = call.take().expect("an operation is queued once");
            // The stream is locked, and others may be waiting for this submission.
            let call = || process::without_devices(|| call(raw.as_ptr(), pointers));
            result.set(Some(device.while_current(driver, call)));
            Ok(())
        };
        let op = Op::nothing(&uses).named("Stream::lend").unborrowed();
        self.submit(&op.through(&lend))?;
        result.into_inner().expect("it was queued")
    }
}

impl Device {
    /// Runs foreign code with this as the thread's current device. `driver` is this device's.
    pub(crate) fn while_current<R>(
        &self,
        driver: &dyn Driver,
        call: impl FnOnce() -> R,
    ) -> Result<R> {
        let (mut call, mut result) = (Some(call), None);
        if let Some(driver) = driver.handles() {
            driver.while_current(&mut || result = call.take().map(|call| call()))?;
        }
        result.ok_or_else(|| self.lacks(Feature::RawHandles))
    }
}

/// Memory that foreign work reads and writes. This trait is sealed.
///
/// | Type | Pointers |
/// |---|---|
/// | `&` of a buffer, a view or a [`DeviceSlice<T>`] | `*const T` |
/// | `&mut` of one | `*mut T` |
/// | a tuple of up to 8 of these, or of such tuples | a tuple of theirs |
pub trait Lend: sealed::Sealed {
    /// The addresses at which kernels find the memory.
    type Pointers;

    #[doc(hidden)]
    fn lend<'a>(&'a self, uses: &mut Vec<Use<'a>>) -> Self::Pointers;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! references {
    ($([$($generics:tt)*] $reference:ty => $use:ident, $pointer:ty;)*) => {$(
        impl<T: Pod, $($generics)*> sealed::Sealed for $reference {}

        impl<T: Pod, $($generics)*> Lend for $reference {
            type Pointers = $pointer;

            fn lend<'a>(&'a self, uses: &mut Vec<Use<'a>>) -> $pointer {
                let slice: &DeviceSlice<T> = self;
                uses.push(Use::$use(slice));
                ptr::with_exposed_provenance_mut::<T>(slice.address() as usize)
            }
        }
    )*};
}

references! {
    [] &DeviceSlice<T> => read, *const T;
    [] &mut DeviceSlice<T> => write, *mut T;
    [S: Deref<Target = DeviceSlice<T>>] &S => read, *const T;
    [S: DerefMut<Target = DeviceSlice<T>>] &mut S => write, *mut T;
}

impl sealed::Sealed for () {}

impl Lend for () {
    type Pointers = ();

    fn lend(&self, _: &mut Vec<Use<'_>>) {}
}

/// Implements the traits for a tuple of these types, and for all shorter ones.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Lend, $($rest: Lend),*> sealed::Sealed for ($first, $($rest,)*) {}

        impl<$first: Lend, $($rest: Lend),*> Lend for ($first, $($rest,)*) {
            type Pointers = ($first::Pointers, $($rest::Pointers,)*);

            #[allow(non_snake_case)]
            fn lend<'a>(&'a self, uses: &mut Vec<Use<'a>>) -> Self::Pointers {
                let ($first, $($rest,)*) = self;
                ($first.lend(uses), $($rest.lend(uses),)*)
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);
