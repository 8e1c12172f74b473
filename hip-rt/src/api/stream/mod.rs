//! A queue of work for one device.

mod batch;
mod callback;
mod copy;
mod detour;
mod download;
mod fill;
mod foreign;
mod host_copy;
mod mask;
mod pitched;
mod signal;
mod staging;
mod upload;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use bytemuck::Pod;
pub(crate) use detour::Detour;
pub use download::Download;
pub(crate) use fill::plan_fill;
pub(crate) use pitched::Grid;
pub use signal::{Signal, SignalValue};

use crate::api::graph::Recorder;
use crate::api::memory::Region;
use crate::api::{Device, DeviceBuffer, Event};
use crate::base::process;
use crate::base::sync::Mutex;
use crate::driver::MemoryKind;
use crate::order::{Borrows, Mark, Point, Queue, Submission};
use crate::types::{Error, Priority, Result};
use crate::work::trace::{Origin, Site, What, traced};
use crate::work::{self, Op};

/// A queue of work for one device. Its methods queue work and return, unless they say otherwise.
///
/// Work on one stream runs in order. Work on different streams runs concurrently, except where it
/// touches the same bytes and one side writes them: then it runs in the order that it was
/// submitted, with no events to write.
///
/// ```
/// # let device = hip_rt::Device::new(0)?;
/// let (first, second) = (device.stream()?, device.stream()?);
/// let x = first.upload(&[1, 2, 3])?;
/// assert_eq!(second.download(&x)?, [1, 2, 3]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
///
/// Clones are the same stream. Dropping one does not wait, and its work still runs.
#[derive(Clone)]
#[doc(alias("hipStream_t", "hipStreamDestroy"))]
pub struct Stream {
    device: Device,
    queue: Arc<Queue>,
    /// Unless this is zero, work takes a [detour].
    detours: &'static AtomicUsize,
    /// Present if it only records a graph.
    recorder: Option<Arc<Recorder>>,
    priority: Priority,
    /// Present if the last clone gives the queue back to the device, for reuse.
    pooled: Option<Arc<()>>,
    /// Whether other code has the raw stream, and may queue work that the timeline has not counted.
    is_exposed: Arc<AtomicBool>,
    /// That of the last library call.
    workspace: Arc<Mutex<Option<DeviceBuffer<u8>>>>,
}

impl Stream {
    pub(crate) fn new(device: Device, queue: Arc<Queue>, priority: Priority) -> Self {
        Self {
            device,
            queue,
            detours: &detour::DETOURS,
            recorder: None,
            priority,
            pooled: Some(Arc::default()),
            is_exposed: Arc::default(),
            workspace: Arc::default(),
        }
    }

    pub(crate) fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    /// The device that runs its work.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The priority that this stream was made with.
    pub fn priority(&self) -> Priority {
        self.priority
    }

    /// A buffer of `len` elements whose values are unspecified, but valid.
    ///
    /// # Errors
    /// Fails if memory runs out.
    #[inline]
    #[doc(alias = "hipMalloc")]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        if let Some(recorder) = self.recorder() {
            return recorder.alloc(len);
        }
        let timeline = Some(self.queue.timeline());
        Region::allocate::<T>(&self.device, MemoryKind::Device, len, timeline)
            .map(DeviceBuffer::new)
    }

    /// Waits for all work submitted to this stream so far.
    ///
    /// # Errors
    /// Fails if a kernel faulted.
    #[doc(alias = "hipStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.check_runs("synchronize")?;
        self.count_foreign_work()?;
        traced(
            self,
            || self.latest().wait(),
            |_| What::Synchronize("Stream::synchronize"),
        )?;
        self.device
            .allocator()
            .release_excess(self.device.context())
    }

    /// Whether all work submitted so far has finished. Does not wait.
    ///
    /// # Errors
    /// Fails if a kernel faulted.
    #[doc(alias = "hipStreamQuery")]
    pub fn is_idle(&self) -> Result<bool> {
        self.check_runs("is_idle")?;
        self.count_foreign_work()?;
        self.latest().poll()
    }

    /// Records an event, which finishes once all work submitted so far has finished.
    ///
    /// # Errors
    /// Fails if the device has failed, as it does after a kernel's fault.
    #[doc(alias("hipEventRecord", "hipEventCreate", "hipEventCreateWithFlags"))]
    pub fn record(&self) -> Result<Event> {
        self.check_runs("record")?;
        let (point, timer) = traced(
            self,
            || self.queue.record(),
            |_| What::Other("Stream::record"),
        )?;
        Ok(Event::new(self.device.clone(), point, timer))
    }

    /// Makes later work on this stream wait for `event`, which may be another device's.
    ///
    /// Work that shares memory needs no events, since streams order it themselves. For an event of
    /// another backend, the host waits.
    ///
    /// # Errors
    /// Fails if either device has failed, as one does after a kernel's fault.
    #[doc(alias = "hipStreamWaitEvent")]
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.check_runs("wait")?;
        traced(
            self,
            || self.follow(event.device(), event.point()),
            |_| What::Other("Stream::wait"),
        )
    }

    /// Names it in traces. A new stream may take over that of a dropped one.
    pub(crate) fn id(&self) -> u64 {
        self.queue.timeline().id()
    }

    fn latest(&self) -> Point {
        self.queue.timeline().latest()
    }

    /// Makes later work wait for a point on one of `device`'s streams.
    fn follow(&self, device: &Device, point: &Point) -> Result<()> {
        if !device.is_related_to(&self.device) {
            return point.wait_exactly();
        }
        // Following a failed device would end this one too.
        device.context().check()?;
        let submission = Submission {
            accesses: std::iter::empty(),
            borrows: Borrows::Held,
            after: Some(point),
            mark: Mark::IfShared,
        };
        self.queue.submit(submission, |_, _| Ok(()))
    }

    /// The way of all work on this stream. `op` was checked for its device.
    #[inline]
    pub(crate) fn submit(&self, op: &Op<'_>) -> Result<()> {
        let submit = || work::submit(self.device.core(), &self.queue, op);
        if self.has_detour() {
            return self.take_detour(op, submit);
        }
        submit()
    }

    /// The whole of a user's call that is one operation, once its memory proves to be local.
    pub(crate) fn submit_local(&self, op: &Op<'_>) -> Result<()> {
        let check = |&memory| {
            self.device
                .check_local(op.name().unwrap_or_default(), memory)
        };
        let submit = || {
            op.uses()
                .iter()
                .try_for_each(check)
                .and_then(|()| self.submit(op))
        };
        traced(self, submit, |_| What::of(op))
    }
}

pub(crate) fn check_lengths(call: &'static str, from: usize, to: usize) -> Result<()> {
    if from == to {
        Ok(())
    } else {
        Err(Error::LengthMismatch { call, from, to })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let is_last = self.pooled.take().and_then(Arc::into_inner).is_some();
        if is_last && !process::is_forked() {
            self.device
                .streams()
                .put_back(self.priority, Arc::clone(&self.queue));
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("id", &self.id())
            .field("device", &self.device)
            .field("priority", &self.priority)
            .finish()
    }
}

impl Site for &Stream {
    fn origin(self) -> Option<Origin> {
        let origin = Origin::new(self.device.core(), Some(self.queue.timeline()));
        self.recorder.is_none().then_some(origin)
    }
}
