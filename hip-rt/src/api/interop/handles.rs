//! The vendor's own handles of streams, events and functions.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;

use crate::api::{Device, Event, Function, Stream};
use crate::driver::{ForeignStream, RawEvent, RawStream};
use crate::types::{Error, Feature, Priority, Rejected, Result};
use crate::work::Op;

/// HIP and CUDA give these numbers to the default stream, and to each thread's own.
const LEGACY_STREAM: usize = 1;
const PER_THREAD_STREAM: usize = 2;

impl Device {
    /// The null stream, where libraries that take no stream queue their work.
    ///
    /// Our other streams never wait for it by themselves. Wrap such a library's call in
    /// [`lend`](Stream::lend) on this stream to order it by its memory, or use
    /// [`record`](Stream::record) and [`wait`](Stream::wait).
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::RawHandles`].
    #[doc(alias("hipStreamLegacy", "null stream"))]
    pub fn default_stream(&self) -> Result<Stream> {
        self.require(Feature::RawHandles)?;
        self.make_first_stream()?;
        let raw = RawStream::from_ptr(ptr::null_mut());
        Ok(Stream::foreign(self, raw, Priority::Normal))
    }
}

impl Stream {
    /// Uses a `hipStream_t` or `CUstream` that something else owns. Null is the
    /// [default stream](Device::default_stream).
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::RawHandles`], or if the stream is another device's, is
    /// capturing, or is the per-thread one.
    ///
    /// # Safety
    /// `raw` must be a stream of `device`'s runtime. Later calls may ask about its work even after
    /// the result is dropped, so it must stay alive, and not capture, until
    /// [`into_raw`](Self::into_raw) gives it back. If that is never called, the stream must never
    /// be destroyed.
    #[doc(alias("hipStreamGetDevice", "hipGetStreamDeviceId"))]
    #[doc(alias("hipStreamGetPriority", "hipStreamIsCapturing"))]
    pub unsafe fn from_raw(device: &Device, raw: *mut c_void) -> Result<Self> {
        let refuse = |reason: String| Error::Import {
            what: "stream",
            reason,
        };
        let raw = match raw.addr() {
            0 | LEGACY_STREAM => return device.default_stream(),
            PER_THREAD_STREAM => {
                let reason = "it means another stream on each thread; create one of its own";
                return Err(refuse(reason.to_owned()));
            }
            _ => RawStream::from_ptr(raw),
        };
        let found = device.context().call(|driver| match driver.handles() {
            // SAFETY: passed on to the caller.
            Some(driver) => unsafe { driver.inspect_stream(&raw) },
            None => Err(device.lacks(Feature::RawHandles)),
        });
        match found? {
            ForeignStream::Usable(priority) => Ok(Self::foreign(device, raw, priority)),
            ForeignStream::OfAnotherDevice => Err(refuse(format!(
                "it is not of {device}; pass the device that it was created on"
            ))),
            ForeignStream::Capturing => Err(refuse(
                "it is capturing; end the capture first, and use `Graph::from_raw`".to_owned(),
            )),
        }
    }

    /// Waits for this stream's work and gives up its handle, which the caller may then destroy.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::RawHandles`], if a kernel faulted, or if another
    /// `Stream` has the same handle, or a tensor that was exported on it is still alive. The error
    /// gives the stream back, whose handle must then stay alive.
    pub fn into_raw(self) -> Result<*mut c_void, Rejected<Self>> {
        let idle = self
            .as_raw()
            .and_then(|raw| self.synchronize().map(|()| raw));
        match idle {
            Ok(raw) => (self.unregister().map(|()| raw))
                .map_err(|stream| Rejected::new(Error::StreamInUse {}, stream)),
            Err(error) => Err(Rejected::new(error, self)),
        }
    }

    /// The `hipStream_t` or `CUstream`, which is valid while this lives. Do not start a capture on
    /// it.
    ///
    /// This stream's waits and events include work that is queued there, but other streams are not
    /// ordered with that work. Use [`lend`](Self::lend) to order them.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::RawHandles`].
    pub fn as_raw(&self) -> Result<*mut c_void> {
        self.check_runs("as_raw")?;
        self.device().require(Feature::RawHandles)?;
        Ok(self.expose().as_ptr())
    }

    /// Makes later work on this stream wait for the latest recording of a `hipEvent_t` or
    /// `CUevent`, which may be destroyed afterwards.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::RawHandles`].
    ///
    /// # Safety
    /// `event` must be a live event of this stream's runtime, and not recorded in a capture.
    pub unsafe fn wait_raw(&self, event: *mut c_void) -> Result<()> {
        self.device().require(Feature::RawHandles)?;
        let event = RawEvent::from_ptr(event);
        self.submit(&Op::nothing(&[]).through(&|driver, raw| driver.wait_event(raw, &event)))
    }
}

impl Event {
    /// The `hipEvent_t` or `CUevent`, which is valid while this lives. Do not record it again.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::RawHandles`].
    pub fn as_raw(&self) -> Result<*mut c_void> {
        self.device().require(Feature::RawHandles)?;
        Ok(self.timer().raw().as_ptr())
    }
}

impl Function {
    /// The `hipFunction_t` or `CUfunction`, which is valid while this lives. Launch it inside
    /// [`Stream::lend`], so that the module outlasts the launch.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::RawHandles`].
    pub fn as_raw(&self) -> Result<*mut c_void> {
        self.module().device().require(Feature::RawHandles)?;
        Ok(self.raw().as_ptr())
    }
}
