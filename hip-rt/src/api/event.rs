//! A moment in a stream, to wait for or to time.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::api::Device;
use crate::base::backoff::Backoff;
use crate::base::process;
use crate::order::{Point, PooledEvent, Ticket};
use crate::types::Result;
use crate::work::trace::{Origin, What, traced};

/// The moment at which a stream finishes the work submitted before
/// [`Stream::record`](crate::Stream::record).
///
/// An event is recorded once and never changes, so threads can share it. It can be awaited.
///
/// ```
/// # let stream = hip_rt::Device::new(0)?.stream()?;
/// let start = stream.record()?;
/// let zeros = stream.zeros::<f32>(1 << 20)?;
/// println!("took {:?}", stream.record()?.elapsed_since(&start)?);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias("hipEvent_t", "hipEventDestroy"))]
pub struct Event {
    device: Device,
    point: Point,
    timer: Arc<PooledEvent>,
}

impl Event {
    pub(crate) fn new(device: Device, point: Point, timer: Arc<PooledEvent>) -> Self {
        Self {
            device,
            point,
            timer,
        }
    }

    pub(crate) fn point(&self) -> &Point {
        &self.point
    }

    pub(crate) fn timer(&self) -> &PooledEvent {
        &self.timer
    }

    /// The device of the stream that recorded it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Blocks until the event has finished.
    ///
    /// # Errors
    /// Fails if a kernel faulted.
    #[doc(alias = "hipEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        let origin = Origin::new(self.device.core(), Some(self.point.timeline()));
        traced(
            origin,
            || self.point.wait_exactly(),
            |_| What::Synchronize("Event::synchronize"),
        )
    }

    /// Whether the event has finished. Does not wait.
    ///
    /// # Errors
    /// Fails if a kernel faulted.
    #[doc(alias = "hipEventQuery")]
    pub fn is_finished(&self) -> Result<bool> {
        self.point.poll()
    }

    /// Waits for both events, and gives the time between them on the device's clock: zero if
    /// `start` was the later.
    ///
    /// # Errors
    /// Fails if the events belong to different devices, or a kernel faulted.
    #[doc(alias = "hipEventElapsedTime")]
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        if self.device != start.device {
            let what = "the event passed to `elapsed_since`".to_owned();
            return Err(self
                .device
                .foreign(what, &start.device, "record both on one device"));
        }
        self.synchronize()?;
        start.synchronize()?;
        self.timer.elapsed_since(&start.timer)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("stream", &self.point.timeline().id())
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture::new(self.point)
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture::new(self.point.clone())
    }
}

/// The future of awaiting an [`Event`]. It works on any executor, and a fault ends it with an error.
///
/// For the first millisecond it yields to the executor and asks again, which is the quickest way
/// to learn of short work. After that it sleeps, and a background thread asks instead.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct EventFuture {
    point: Point,
    /// Keeps later work from delaying it.
    _mark: Option<Arc<PooledEvent>>,
    /// Starts at the first poll.
    backoff: Option<Backoff>,
    ticket: Option<Ticket>,
}

impl EventFuture {
    pub(crate) fn new(point: Point) -> Self {
        Self {
            _mark: (!process::is_forked()).then(|| point.hold_mark()).flatten(),
            point,
            backoff: None,
            ticket: None,
        }
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.ticket = None;
        if self.point.poll()? {
            return Poll::Ready(Ok(()));
        }
        if !self.backoff.get_or_insert_with(Backoff::new).is_eager() {
            self.ticket = Ticket::wake_when_finished(&self.point, context.waker());
        }
        if self.ticket.is_none() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }
}
