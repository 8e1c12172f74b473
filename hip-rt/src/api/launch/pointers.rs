//! References and smart pointers to a launch target are targets too.

use std::rc::Rc;
use std::sync::Arc;

use super::{Launch, LaunchTarget, Transfer, sealed};
use crate::api::library::Foreign;
use crate::api::{Device, Stream};
use crate::types::Result;

macro_rules! forward {
    ($($pointer:ty),*) => {$(
        impl<T: LaunchTarget + ?Sized> sealed::Sealed for $pointer {}

        impl<T: LaunchTarget + ?Sized> LaunchTarget for $pointer {
            type Output = T::Output;

            #[inline]
            fn device(&self) -> &Device {
                T::device(self)
            }

            fn accept_transfer(&self, transfer: Transfer<'_>) -> Result<T::Output> {
                T::accept_transfer(self, transfer)
            }

            fn as_stream(&self) -> Option<&Stream> {
                T::as_stream(self)
            }

            #[inline]
            fn accept_foreign(&self, call: Foreign<'_>) -> Result<T::Output> {
                T::accept_foreign(self, call)
            }

            #[inline(always)]
            unsafe fn accept(&self, launch: Launch<'_>) -> Result<T::Output> {
                // SAFETY: passed on to the caller.
                unsafe { T::accept(self, launch) }
            }
        }
    )*};
}

forward!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);
