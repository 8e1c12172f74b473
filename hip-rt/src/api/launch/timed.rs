//! Launches that are timed by events of their own.

use std::sync::Arc;
use std::time::Duration;

use super::{Launch, LaunchTarget, sealed};
use crate::api::{Device, Stream};
use crate::driver::{Driver, EventKind, RawStream};
use crate::order::{PooledEvent, Timeline};
use crate::types::Result;
use crate::work::trace::{What, traced};

/// A [`LaunchTarget`] that launches on a stream and returns a [`LaunchTime`].
#[derive(Clone, Copy, Debug)]
pub struct TimedStream<'a>(&'a Stream);

/// How long one kernel runs, without the time that it waits for other streams.
#[derive(Debug)]
pub struct LaunchTime {
    device: Device,
    timeline: Arc<Timeline>,
    /// Its start and its end; `None` if it covered no items.
    events: Option<[PooledEvent; 2]>,
}

impl Stream {
    /// Times the launches that are given this in place of the stream, on every backend.
    ///
    /// HIP 6 and later take the times from the kernel's own dispatch. Elsewhere, and for a cooperative
    /// launch, they are those of events just before and after it.
    #[doc(alias("hipExtModuleLaunchKernel", "hipExtLaunchKernel"))]
    pub fn timed(&self) -> TimedStream<'_> {
        TimedStream(self)
    }
}

impl LaunchTime {
    /// Waits for the kernel, and gives its time on the device's clock.
    ///
    /// # Errors
    /// Fails if a kernel faulted.
    pub fn elapsed(&self) -> Result<Duration> {
        let Some([start, end]) = &self.events else {
            return Ok(Duration::ZERO);
        };
        self.device.context().check()?;
        traced(
            &self.device,
            || (self.timeline.hold_stream()).map_or(Ok(()), |_stream| end.synchronize()),
            |_| What::Synchronize("LaunchTime::elapsed"),
        )?;
        end.elapsed_since(start)
    }
}

impl sealed::Sealed for TimedStream<'_> {}

impl LaunchTarget for TimedStream<'_> {
    type Output = LaunchTime;

    unsafe fn submit(&self, launch: Launch<'_>) -> Result<LaunchTime> {
        let device = self.0.device().clone();
        let timeline = Arc::clone(self.0.queue().timeline());
        let context = device.context();
        context.check()?;
        let Some(raw) = launch.check(&device)? else {
            return Ok(LaunchTime {
                device,
                timeline,
                events: None,
            });
        };
        let events = [
            context.event(EventKind::Timed)?,
            context.event(EventKind::Timed)?,
        ];
        let [start, end] = events.each_ref().map(PooledEvent::raw);
        // SAFETY: `check` passed, `launch_through` orders and keeps the memory, and the rest is
        // the caller's promise.
        let queue = |driver: &dyn Driver, stream: &RawStream| unsafe {
            if let Some(timed) = driver.timed_launches().filter(|_| !raw.cooperative) {
                // Otherwise `end` keeps pointing at its last stream, which may be destroyed.
                driver.record_event(end, stream)?;
                return timed.launch_timed(stream, &raw, [start, end]);
            }
            driver.record_event(start, stream)?;
            driver.launch(stream, &raw)?;
            driver.record_event(end, stream)
        };
        self.0
            .launch_through(launch.function, launch.parameters, &raw, &queue)?;
        Ok(LaunchTime {
            device,
            timeline,
            events: Some(events),
        })
    }
}
