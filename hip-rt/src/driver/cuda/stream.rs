//! Streams, events and host callbacks on CUDA.

use std::ffi::c_void;
use std::time::Duration;

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::driver::{Callback, EventKind, RawEvent, RawStream, StreamDriver};
use crate::types::{Priority, Result};

impl StreamDriver for Cuda {
    fn create_stream(&self, priority: Priority) -> Result<RawStream> {
        let _current = self.make_current()?;
        let (mut lowest, mut highest, mut stream) = (0, 0, 0);
        // SAFETY: both are valid for a write.
        unsafe {
            call!(
                self.api,
                cuCtxGetStreamPriorityRange(&mut lowest, &mut highest)
            )
        }?;
        // CUDA's default is its lowest.
        let priority = if priority == Priority::High {
            highest
        } else {
            lowest
        };
        // SAFETY: `stream` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuStreamCreateWithPriority(&mut stream, CU_STREAM_NON_BLOCKING, priority)
            )
        }?;
        Ok(RawStream(stream))
    }

    fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live, and given up here.
        unsafe { call!(self.api, cuStreamDestroy_v2(stream.0)) }
    }

    fn synchronize_stream(&self, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the handle is live.
        unsafe { call!(self.api, cuStreamSynchronize(stream.0)) }
    }

    fn create_event(&self, kind: EventKind) -> Result<RawEvent> {
        let _current = self.make_current()?;
        let flags = if kind == EventKind::Timed {
            0
        } else {
            CU_EVENT_DISABLE_TIMING
        };
        let mut event = 0;
        // SAFETY: `event` is valid for a write.
        unsafe { call!(self.api, cuEventCreate(&mut event, flags)) }?;
        Ok(RawEvent(event))
    }

    fn destroy_event(&self, event: RawEvent) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live, and given up here.
        unsafe { call!(self.api, cuEventDestroy_v2(event.0)) }
    }

    fn record_event(&self, event: &RawEvent, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: both handles are live, and of this device.
        unsafe { call!(self.api, cuEventRecord(event.0, stream.0)) }
    }

    fn wait_event(&self, stream: &RawStream, event: &RawEvent) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: both handles are live.
        unsafe { call!(self.api, cuStreamWaitEvent(stream.0, event.0, 0)) }
    }

    fn query_event(&self, event: &RawEvent) -> Result<bool> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the handle is live.
        match unsafe { self.api.cuEventQuery(event.0) }? {
            CUDA_ERROR_NOT_READY => Ok(false),
            code => self.api.check("cuEventQuery", code).map(|()| true),
        }
    }

    fn elapsed(&self, start: &RawEvent, end: &RawEvent) -> Result<Duration> {
        let _current = self.make_current()?;
        let mut millis = 0.0;
        // SAFETY: both handles are live, and `millis` is valid for a write.
        unsafe { call!(self.api, cuEventElapsedTime(&mut millis, start.0, end.0)) }?;
        Ok(Duration::try_from_secs_f32(millis / 1e3).unwrap_or_default())
    }

    // Unlike `cuLaunchHostFunc`, this also runs after a fault, so the box is not lost.
    fn add_callback(&self, stream: &RawStream, callback: Callback) -> Result<()> {
        unsafe extern "C" fn run(_: CUstream, code: CUresult, callback: *mut c_void) {
            // SAFETY: CUDA calls this once, with the box that was leaked for it.
            let callback = unsafe { Box::from_raw(callback.cast::<Callback>()) };
            if code == CUDA_SUCCESS {
                callback();
            }
        }
        let _current = self.make_current()?;
        let callback = Box::into_raw(Box::new(callback)).cast();
        // SAFETY: the handle is live, and `run` expects this pointer.
        unsafe {
            call!(
                self.api,
                cuStreamAddCallback(stream.0, Some(run), callback, 0)
            )
        }
    }
}
