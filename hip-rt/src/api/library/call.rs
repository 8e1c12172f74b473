//! One call of a library: what it touches, and the code that queues it.

use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Display};
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Lent, Memory, Resource};
use crate::api::memory::Region;
use crate::api::{Device, DeviceBuffer, DeviceSlice, LaunchTarget, Stream};
use crate::base::process;
use crate::driver::{Driver, HostWork, MemoryKind, RawStream};
use crate::order::{PooledEvent, Use};
use crate::types::{Feature, Mode, Result};
use crate::work::trace::{What, traced};
use crate::work::{Op, OwnedOp};

/// One call of a library, with all that its work touches.
///
/// That work is ordered as a kernel with these slices would be, and keeps them alive. Its code
/// finds them by their [addresses](DeviceSlice::address).
///
/// ```
/// use hip_rt::library::Call;
///
/// let stream = hip_rt::Backend::Emulator.device(0)?.stream()?;
/// let mut x = stream.upload(&[1u8, 2, 3])?;
/// let (address, len) = (x.address(), x.len());
///
/// let call = Call::new(stream.device(), "reverse").shape(&len).writes(&mut x, ..);
/// call.emulate(&stream, move |memory| {
///     let mut values = vec![0u8; len];
///     memory.read(address, &mut values)?;
///     values.reverse();
///     memory.write(address, &values)
/// })?;
/// assert_eq!(stream.download(&x)?, [3, 2, 1]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[must_use = "nothing is queued until `lend`, `emulate` or `skip`"]
pub struct Call<'a> {
    device: &'a Device,
    name: &'static str,
    shape: &'a dyn Display,
    uses: Vec<Use<'a>>,
    workspace: usize,
    identity: Option<&'a dyn Identity>,
}

/// What tells a graph's call from others on the same memory.
#[derive(Clone)]
pub(crate) struct Fingerprint(&'static str, Arc<dyn Identity>);

trait Identity: Any + Send + Sync {
    fn is(&self, other: &dyn Any) -> bool;
    fn keep(&self) -> Arc<dyn Identity>;
}

impl<T: Clone + PartialEq + Send + Sync + 'static> Identity for T {
    fn is(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn keep(&self) -> Arc<dyn Identity> {
        Arc::new(self.clone())
    }
}

/// A call that was checked for its target.
#[doc(hidden)]
#[derive(Debug)]
pub struct Foreign<'a> {
    call: Call<'a>,
    body: Body<'a>,
}

enum Body<'a> {
    Lend(&'a dyn Fn(&Lent<'_>) -> Result<()>),
    Emulate(Arc<HostWork>),
    Nothing,
}

impl<'a> Call<'a> {
    /// A call on `device`, which traces and errors know as `name`.
    #[inline]
    pub fn new(device: &'a Device, name: &'static str) -> Self {
        Self {
            device,
            name,
            shape: &"",
            uses: Vec::with_capacity(6),
            workspace: 0,
            identity: None,
        }
    }

    /// Gives its sizes and types, for traces and for pictures of graphs.
    #[inline]
    pub fn shape(mut self, shape: &'a dyn Display) -> Self {
        self.shape = shape;
        self
    }

    /// Says that it reads some elements.
    ///
    /// # Panics
    /// Panics if they are out of range.
    #[inline]
    #[track_caller]
    pub fn reads<T: Pod>(self, slice: &'a DeviceSlice<T>, range: impl RangeBounds<usize>) -> Self {
        self.with(part(slice, range))
    }

    /// Says that it writes some elements, and may read them.
    ///
    /// # Panics
    /// Panics if they are out of range.
    #[inline]
    #[track_caller]
    pub fn writes<T: Pod>(
        self,
        slice: &'a mut DeviceSlice<T>,
        range: impl RangeBounds<usize>,
    ) -> Self {
        self.with(part(slice, range).with_mode(Mode::Write))
    }

    /// Says that its work needs `resource`, as other work may at the same time.
    #[inline]
    pub fn uses<T>(self, resource: &'a Resource<T>) -> Self {
        self.with(resource.as_use(Mode::Read))
    }

    /// Says that its work needs `resource` to itself. Calls then take turns, on any streams.
    #[inline]
    pub fn locks<T>(self, resource: &'a Resource<T>) -> Self {
        self.with(resource.as_use(Mode::Write))
    }

    /// Asks for scratch memory from the device's allocator, which [`Lent::workspace`] gives. It
    /// holds nothing from one call to the next. The calls in a graph share one, and a stream keeps
    /// one of up to 64 MiB until it is dropped.
    #[inline]
    pub fn workspace(mut self, bytes: usize) -> Self {
        self.workspace = bytes;
        self
    }

    /// Says that a call with the same name, slices and resources, and an equal `value`, queues the
    /// same work. [`Graph::update_from_fn`](crate::Graph::update_from_fn) then keeps its node, and does
    /// not run the call's code again.
    #[inline]
    pub fn identity<T: Clone + PartialEq + Send + Sync + 'static>(mut self, value: &'a T) -> Self {
        self.identity = Some(value);
        self
    }

    #[inline]
    fn with(mut self, memory: Use<'a>) -> Self {
        self.uses.push(memory);
        self
    }

    /// Makes the checks that come before it is queued, for a wrapper that must know sooner.
    ///
    /// # Errors
    /// Fails if `target` is another device's, or the device cannot reach a slice or a resource.
    #[inline]
    pub fn check(&self, target: &impl LaunchTarget) -> Result<()> {
        if target.device() != self.device {
            let what = format!("the handle passed to `{}`", self.name);
            return Err((target.device()).foreign(what, self.device, "make one for each device"));
        }
        self.device.check_visible(self.name, &self.uses)
    }

    /// Has `queue` put the work on a raw stream, now. For a graph, that stream records it.
    ///
    /// `queue` runs as the closure of [`Stream::lend`] does. Its work must touch only what this
    /// call names, and its workspace.
    ///
    /// # Errors
    /// Fails if `queue` or [`check`](Self::check) does, or if the device lacks
    /// [`Feature::RawHandles`], or for a graph [`Feature::Capture`].
    #[inline]
    pub fn lend<T: LaunchTarget>(
        self,
        target: &T,
        queue: impl FnOnce(&Lent<'_>) -> Result<()>,
    ) -> Result<T::Output> {
        let queue = Cell::new(Some(queue));
        let once = |lent: &Lent<'_>| queue.take().map_or(Ok(()), |queue| queue(lent));
        self.submit(target, Body::Lend(&once))
    }

    /// Queues host code on an emulated device, in the library's place. A graph runs it in every
    /// replay.
    ///
    /// It runs on a thread of the emulator's, under the rules of a host callback, and may wait for
    /// the code on another stream. An error or a panic is a device fault.
    ///
    /// # Errors
    /// Fails if [`check`](Self::check) does, or if the device is not emulated.
    pub fn emulate<T: LaunchTarget>(
        self,
        target: &T,
        run: impl Fn(&Memory<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<T::Output> {
        if (self.device.context()).offers(|driver| driver.host_work().is_none()) {
            return Err(self.device.unsupported("host code in a library's place"));
        }
        let work = HostWork {
            name: self.name,
            shape: self.shape.to_string(),
            spans: (self
                .uses
                .iter()
                .filter(|memory| is_memory(memory))
                .map(Use::span))
            .collect(),
            code: Box::new(move |raw, spans| run(&Memory { raw, spans })),
        };
        self.submit(target, Body::Emulate(Arc::new(work)))
    }

    /// Queues nothing, for a call with nothing to do. A graph gets an empty node.
    ///
    /// # Errors
    /// Fails if [`check`](Self::check) does.
    pub fn skip<T: LaunchTarget>(self, target: &T) -> Result<T::Output> {
        self.submit(target, Body::Nothing)
    }

    #[inline]
    fn submit<T: LaunchTarget>(self, target: &T, body: Body<'a>) -> Result<T::Output> {
        self.check(target)?;
        target.accept_foreign(Foreign { call: self, body })
    }
}

#[inline]
#[track_caller]
fn part<T>(slice: &DeviceSlice<T>, range: impl RangeBounds<usize>) -> Use<'_> {
    let view = slice.slice(range);
    let start = (view.address() - slice.address()) as usize;
    Use::read(slice).part(start..start + view.byte_len())
}

/// Whether it is some bytes, and no resource.
pub(super) fn is_memory(memory: &Use<'_>) -> bool {
    memory.place().address != 0
}

impl Foreign<'_> {
    /// Queues it on a stream of its device, between two events if it is timed.
    pub(crate) fn submit(self, stream: &Stream, timer: Option<&[PooledEvent; 2]>) -> Result<()> {
        if let Some(recorder) = stream.recorder() {
            return recorder.add_foreign(self);
        }
        let bytes = match self.body {
            Body::Lend(_) => self.call.workspace,
            _ => 0,
        };
        stream.with_workspace(bytes, |workspace| {
            self.submit_with(stream, timer, workspace)
        })
    }

    fn submit_with(
        self,
        stream: &Stream,
        timer: Option<&[PooledEvent; 2]>,
        workspace: Option<&DeviceBuffer<u8>>,
    ) -> Result<()> {
        let Self { call, body } = self;
        let mut call: Call<'_> = call;
        call.uses.extend(workspace.map(|memory| Use::write(memory)));
        let queue = |driver: &dyn Driver, raw: &RawStream| {
            timer.map_or(Ok(()), |[start, _]| start.record(raw))?;
            match &body {
                Body::Lend(queue) => {
                    let lend = || call.run(queue, driver, raw, workspace, false);
                    call.device.while_current(driver, lend)??;
                }
                Body::Emulate(work) => {
                    (driver.host_work()).map_or(Ok(()), |it| it.run(raw, work))?
                }
                Body::Nothing => {}
            }
            timer.map_or(Ok(()), |[_, end]| end.record(raw))
        };
        let op = Op::nothing(&call.uses).unborrowed().through(&queue);
        let what = |_: Option<&()>| What::Library(call.name, call.shape.to_string().into());
        traced(stream, || stream.submit(&op), what)
    }

    /// As a graph's step, unless it does nothing. `workspace` is the graph's, and grows if need be.
    pub(crate) fn keep(self, workspace: &mut Option<DeviceBuffer<u8>>) -> Result<Option<OwnedOp>> {
        let Self { call, body } = self;
        let (device, bytes) = (call.device, call.workspace);
        let queue = match body {
            Body::Lend(queue) => queue,
            Body::Emulate(work) => return Op::emulated(&work, &call.uses).keep().map(Some),
            Body::Nothing => return Ok(None),
        };
        device.require(Feature::Capture)?;
        if workspace.as_ref().map_or(0, |own| own.len()) < bytes {
            let region = Region::allocate::<u8>(device, MemoryKind::Device, bytes, None)?;
            *workspace = Some(DeviceBuffer::new(region));
        }
        let (mut call, workspace): (Call<'_>, _) =
            (call, workspace.as_ref().filter(|_| bytes != 0));
        call.uses.extend(workspace.map(|memory| Use::write(memory)));
        let record =
            |driver: &dyn Driver, raw: &RawStream| call.run(queue, driver, raw, workspace, true);
        let (step, result) = device.record_step(&call.uses, record)?;
        result.map(|()| step)
    }

    /// Whether `step`, which a call with `old` made, does what this would.
    pub(crate) fn repeats(&self, old: &Fingerprint, step: &OwnedOp) -> bool {
        let has_workspace = matches!(self.body, Body::Lend(_)) && self.call.workspace != 0;
        !matches!(self.body, Body::Nothing)
            && self.call.name == old.0
            && (self.call.identity).is_some_and(|own| own.is(&*old.1))
            && step.has_arguments(&self.call.uses, has_workspace.into())
    }

    pub(crate) fn fingerprint(&self) -> Option<Fingerprint> {
        Some(Fingerprint(self.call.name, self.call.identity?.keep()))
    }

    pub(crate) fn name(&self) -> &'static str {
        self.call.name
    }

    pub(crate) fn uses(&self) -> &[Use<'_>] {
        &self.call.uses
    }

    /// Its name and its shape.
    pub(crate) fn label(&self) -> String {
        format!("{}\n{}", self.call.name, self.call.shape)
    }
}

impl Call<'_> {
    /// The device is current, and its uses, which include `workspace`, are ordered.
    fn run(
        &self,
        queue: &dyn Fn(&Lent<'_>) -> Result<()>,
        driver: &dyn Driver,
        stream: &RawStream,
        workspace: Option<&DeviceBuffer<u8>>,
        is_recording: bool,
    ) -> Result<()> {
        let lent = Lent {
            device: self.device,
            driver,
            stream,
            uses: &self.uses,
            workspace: (
                workspace.map_or(0, |memory| memory.address()),
                self.workspace,
            ),
            is_recording,
        };
        if let Some(driver) = driver.handles() {
            driver.forget_last_error();
        }
        // A stream may be locked, and others waiting for this submission.
        process::without_devices(|| queue(&lent))
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} on {}", self.name, self.shape, self.device)
    }
}

impl fmt::Debug for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Body")
    }
}
