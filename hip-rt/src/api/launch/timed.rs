//! Launches that are timed by events of their own.

use std::sync::Arc;
use std::time::Duration;

use super::{Launch, LaunchTarget, Transfer, sealed};
use crate::api::library::Foreign;
use crate::api::{Device, Stream};
use crate::driver::{Driver, EventKind, RawStream};
use crate::order::{PooledEvent, Timeline, Use};
use crate::types::Result;
use crate::work::Op;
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
    /// A target to pass to a launcher in place of the stream, which times the launch. It works on
    /// every backend.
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

    fn device(&self) -> &Device {
        self.0.device()
    }

    fn accept_transfer(&self, transfer: Transfer<'_>) -> Result<LaunchTime> {
        self.0.check_runs("timed")?;
        let device = self.0.device().clone();
        let record = |uses: &[Use<'_>]| {
            let event = device.context().event(EventKind::Timed)?;
            let record = |_: &dyn Driver, stream: &RawStream| event.record(stream);
            (self.0.submit(&Op::nothing(uses).through(&record))).map(|()| event)
        };
        // The start follows the waits for other streams.
        let is_local = |memory: &Use<'_>| device.check_local("copy", *memory).is_ok();
        let start = record(
            &transfer
                .uses()
                .into_iter()
                .filter(is_local)
                .collect::<Vec<_>>(),
        )?;
        transfer.submit(self.0)?;
        Ok(LaunchTime {
            events: Some([start, record(&[])?]),
            timeline: Arc::clone(self.0.queue().timeline()),
            device,
        })
    }

    fn as_stream(&self) -> Option<&Stream> {
        self.0.as_stream()
    }

    fn accept_foreign(&self, call: Foreign<'_>) -> Result<LaunchTime> {
        self.0.check_runs("timed")?;
        let event = || self.0.device().context().event(EventKind::Timed);
        let events = [event()?, event()?];
        call.submit(self.0, Some(&events))?;
        Ok(LaunchTime {
            device: self.0.device().clone(),
            timeline: Arc::clone(self.0.queue().timeline()),
            events: Some(events),
        })
    }

    unsafe fn accept(&self, launch: Launch<'_>) -> Result<LaunchTime> {
        self.0.check_runs("timed")?;
        let device = self.0.device().clone();
        let timeline = Arc::clone(self.0.queue().timeline());
        device.context().check()?;
        // SAFETY: passed on to the caller.
        let events = unsafe { launch.with_op(&device, |op| self.submit(op)) }?;
        Ok(LaunchTime {
            device,
            timeline,
            events,
        })
    }
}

impl TimedStream<'_> {
    fn submit(&self, op: &Op<'_>) -> Result<[PooledEvent; 2]> {
        let (launch, _) = op.as_launch().expect("only launches are timed");
        let event = || self.0.device().context().event(EventKind::Timed);
        let events = [event()?, event()?];
        let [start, end] = events.each_ref().map(PooledEvent::raw);
        // SAFETY: this is the operation's own launch, and is called only in its submission.
        let queue = |driver: &dyn Driver, stream: &RawStream| unsafe {
            if let Some(timed) = driver.timed_launches().filter(|_| !launch.cooperative) {
                // Otherwise `end` keeps pointing at its last stream, which may be destroyed.
                driver.record_event(end, stream)?;
                return timed.launch_timed(stream, launch, [start, end]);
            }
            driver.record_event(start, stream)?;
            driver.launch(stream, launch)?;
            driver.record_event(end, stream)
        };
        self.0.submit(&op.through(&queue))?;
        Ok(events)
    }
}
