//! Graphs of work that another library queues.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::thread;

use super::work::{Kind, Work};
use crate::api::{Device, Graph, Lend};
use crate::driver::{CaptureDriver, Driver, RawStream};
use crate::order::Use;
use crate::types::{Feature, Priority, Result};
use crate::work::{OwnedOp, Template};

impl Device {
    /// Records the work that `record` queues on a raw stream, and returns a graph with that work as
    /// its one node, together with the result of `record`. Nothing runs.
    ///
    /// This is [`Stream::lend`](crate::Stream::lend) for a graph: the work may use `memory` in
    /// every replay, and whatever else it uses must outlive the replays. The stream is valid only
    /// within `record`, and must not be waited for. Add the graph to another with
    /// [`GraphBuilder::child`](crate::GraphBuilder::child).
    ///
    /// Any thread may go on using the device. What is dropped meanwhile is released afterwards.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Capture`], if the device cannot reach `memory`, or if
    /// `record` made a call that cannot be captured.
    #[doc(alias("hipStreamBeginCapture", "hipStreamEndCapture"))]
    #[doc(alias = "hipThreadExchangeStreamCaptureMode")]
    #[doc(alias("hipGraphGetNodes", "hipGraphGetEdges"))]
    #[doc(alias("hipGraphAddDependencies", "hipGraphRemoveDependencies"))]
    pub fn capture<M: Lend, R>(
        &self,
        memory: M,
        record: impl FnOnce(*mut c_void, M::Pointers) -> R,
    ) -> Result<(Graph, R)> {
        let (uses, pointers) = self.prepare_capture("capture", &memory)?;
        let (step, result) = self.record_step(&uses, |_, raw| record(raw.as_ptr(), pointers))?;
        Ok((self.graph_of(step)?, result))
    }

    /// Records work that touches `uses`, with the device current. `None` if nothing was queued.
    pub(crate) fn record_step<R>(
        &self,
        uses: &[Use<'_>],
        record: impl FnOnce(&dyn Driver, &RawStream) -> R,
    ) -> Result<(Option<OwnedOp>, R)> {
        let context = self.context();
        self.retired().release_finished(context)?;
        let stream = context.call(|driver| driver.create_stream(Priority::Normal))?;
        let captured = self.while_capturing(&stream, |driver| record(driver, &stream));
        let destroyed = context.call(|driver| driver.destroy_stream(stream));
        let (template, outcome) = captured?;
        let result = outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
        destroyed?;
        Ok((self.step_of(template?, uses)?, result))
    }

    /// Ends the capture even if `record` panics.
    fn while_capturing<R>(
        &self,
        stream: &RawStream,
        record: impl FnOnce(&dyn Driver) -> R,
    ) -> Result<(Result<Template>, thread::Result<R>)> {
        let _deferral = self.context().defer_releases();
        self.capturer(|driver| driver.begin_capture(stream))?;
        let outcome = self.context().call(|driver| {
            self.while_current(driver, || {
                panic::catch_unwind(AssertUnwindSafe(|| record(driver)))
            })
        });
        let raw = self.capturer(|driver| driver.end_capture(stream));
        let template = raw.map(|raw| Template::new(self.core(), raw));
        Ok((template, outcome?))
    }

    fn prepare_capture<'a, M: Lend>(
        &self,
        call: &str,
        memory: &'a M,
    ) -> Result<(Vec<Use<'a>>, M::Pointers)> {
        self.require(Feature::Capture)?;
        let mut uses = Vec::new();
        let pointers = memory.lend(&mut uses);
        self.check_visible(call, &uses)?;
        Ok((uses, pointers))
    }

    fn step_of(&self, template: Template, uses: &[Use<'_>]) -> Result<Option<OwnedOp>> {
        let has_nodes =
            template.with(|raw| self.capturer(|driver| driver.prepare_template(raw)))?;
        Ok(has_nodes.then(|| OwnedOp::captured(template, uses.iter().map(Use::retain).collect())))
    }

    fn graph_of(&self, step: Option<OwnedOp>) -> Result<Graph> {
        let builder = self.graph();
        builder.add(Work::new(Kind::Captured, step));
        builder.build()
    }

    fn capturer<T>(&self, call: impl FnOnce(&dyn CaptureDriver) -> Result<T>) -> Result<T> {
        self.context().call(|driver| match driver.capture() {
            Some(driver) => call(driver),
            None => Err(self.lacks(Feature::Capture)),
        })
    }
}

impl Graph {
    /// A graph of one node, with a copy of a `hipGraph_t` or `CUgraph` that uses `memory`.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Capture`], or if `device` cannot reach `memory`.
    ///
    /// # Safety
    /// `raw` must be a live graph of `device`'s runtime whose nodes run on `device`. They must use
    /// `memory` only as its references allow, and whatever else they use must outlive the replays.
    #[doc(alias = "hipGraphClone")]
    pub unsafe fn from_raw(device: &Device, raw: *mut c_void, memory: impl Lend) -> Result<Self> {
        let (uses, _) = device.prepare_capture("from_raw", &memory)?;
        device.retired().release_finished(device.context())?;
        // SAFETY: passed on to the caller.
        let raw = device.capturer(|driver| unsafe { driver.clone_template(raw) })?;
        device.graph_of(device.step_of(Template::new(device.core(), raw), &uses)?)
    }
}
