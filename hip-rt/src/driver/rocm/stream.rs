//! Streams, events and host callbacks on HIP.

use std::ffi::{c_int, c_void};
use std::time::Duration;
use std::{panic, ptr, thread};

use hip_sys::{hipError_t, hipStream_t};

use super::Rocm;
use super::call::{call, check, pointer};
use super::release::Ability;
use crate::base::process;
use crate::base::sync::Mutex;
use crate::driver::{Callback, EventKind, RawEvent, RawStream, StreamDriver};
use crate::types::{Priority, Result};

impl StreamDriver for Rocm {
    // A device's first stream has HIP link kernels of its own, with a linker that crashes on a
    // thread whose thread-locals are being destroyed. So that one is made on a new thread.
    fn create_stream(&self, priority: Priority) -> Result<RawStream> {
        static LINKED: Mutex<Vec<c_int>> = Mutex::new(Vec::new());
        let create = || self.new_stream(priority);
        let mut linked = LINKED.lock();
        if linked.contains(&self.ordinal) {
            drop(linked);
            return create();
        }
        let stream =
            thread::scope(
                |scope| match thread::Builder::new().spawn_scoped(scope, create) {
                    Ok(thread) => thread
                        .join()
                        .unwrap_or_else(|panic| panic::resume_unwind(panic)),
                    Err(_) => create(),
                },
            )?;
        linked.push(self.ordinal);
        // The linker has exit handlers of its own.
        process::watch();
        Ok(stream)
    }

    fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live, and given up here.
        unsafe { call!(self.hip, hipStreamDestroy(pointer(stream.0))) }
    }

    fn synchronize_stream(&self, stream: &RawStream) -> Result<()> {
        if !self.release.has(Ability::StreamWaits) {
            return self.wait_through_event(stream);
        }
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the handle is live.
        unsafe { call!(self.hip, hipStreamSynchronize(pointer(stream.0))) }
    }

    fn create_event(&self, kind: EventKind) -> Result<RawEvent> {
        let _current = self.make_current()?;
        let flags = match kind {
            EventKind::Untimed => hip_sys::hipEventDisableTiming,
            EventKind::Timed => hip_sys::hipEventDefault,
        };
        let mut event = ptr::null_mut();
        // SAFETY: `event` is valid for a write.
        unsafe { call!(self.hip, hipEventCreateWithFlags(&mut event, flags)) }?;
        Ok(RawEvent(event.expose_provenance()))
    }

    fn destroy_event(&self, event: RawEvent) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live, and given up here.
        unsafe { call!(self.hip, hipEventDestroy(pointer(event.0))) }
    }

    // A stream starts with a ring of 32 signals. Each resting event holds one of the few thousand
    // that a process can have, so this covers a few streams and not every case.
    fn resting_events(&self) -> usize {
        match self.release.has(Ability::EventReuse) {
            true => 0,
            false => 256,
        }
    }

    fn record_event(&self, event: &RawEvent, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: both handles are live, and of this device.
        unsafe {
            call!(
                self.hip,
                hipEventRecord(pointer(event.0), pointer(stream.0))
            )
        }
    }

    fn wait_event(&self, stream: &RawStream, event: &RawEvent) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: both handles are live.
        unsafe {
            call!(
                self.hip,
                hipStreamWaitEvent(pointer(stream.0), pointer(event.0), 0)
            )
        }
    }

    fn query_event(&self, event: &RawEvent) -> Result<bool> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the handle is live.
        match unsafe { self.hip.hipEventQuery(pointer(event.0)) } {
            Ok(hipError_t::hipErrorNotReady) => Ok(false),
            result => check(self.hip, "hipEventQuery", result).map(|()| true),
        }
    }

    fn elapsed(&self, start: &RawEvent, end: &RawEvent) -> Result<Duration> {
        let _current = self.make_current()?;
        let (mut millis, start, end) = (0.0, pointer(start.0), pointer(end.0));
        // SAFETY: both handles are live, and `millis` is valid for a write.
        unsafe { call!(self.hip, hipEventElapsedTime(&mut millis, start, end)) }?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }

    // HIP 5.2 has no `hipLaunchHostFunc`, and every release has this.
    fn add_callback(&self, stream: &RawStream, callback: Callback) -> Result<()> {
        unsafe extern "C" fn run(_: hipStream_t, _: hipError_t, callback: *mut c_void) {
            // SAFETY: HIP calls this at most once, with the box that was leaked for it.
            (unsafe { Box::from_raw(callback.cast::<Callback>()) })();
        }
        let _current = self.make_current()?;
        // After a failure HIP may or may not have kept the pointer, so the box is leaked.
        let callback = Box::into_raw(Box::new(callback)).cast();
        // SAFETY: the handle is live, and `run` expects this pointer.
        unsafe {
            call!(
                self.hip,
                hipStreamAddCallback(pointer(stream.0), Some(run), callback, 0)
            )
        }
    }
}

impl Rocm {
    fn wait_through_event(&self, stream: &RawStream) -> Result<()> {
        let rested = {
            let mut unused = self.events_of_waits.lock();
            (unused.len() > self.resting_events()).then(|| unused.pop_front())
        };
        let event = (rested.flatten()).map_or_else(|| self.create_event(EventKind::Untimed), Ok)?;
        self.record_event(&event, stream)?;
        self.synchronize_event(&event)?;
        self.events_of_waits.lock().push_back(event);
        Ok(())
    }

    fn new_stream(&self, priority: Priority) -> Result<RawStream> {
        let _current = self.make_current()?;
        let (mut lowest, mut highest) = (0, 0);
        // SAFETY: both are valid for a write.
        unsafe {
            call!(
                self.hip,
                hipDeviceGetStreamPriorityRange(&mut lowest, &mut highest)
            )
        }?;
        let priority = match priority {
            Priority::Low => lowest,
            Priority::Normal => 0,
            Priority::High => highest,
        };
        let (mut stream, flags) = (ptr::null_mut(), hip_sys::hipStreamNonBlocking);
        // SAFETY: `stream` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipStreamCreateWithPriority(&mut stream, flags, priority)
            )
        }?;
        Ok(RawStream(stream.expose_provenance()))
    }
}
