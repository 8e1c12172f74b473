//! Stream capture on HIP.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;

use hip_sys::{Hip, hipGraph_t, hipGraphNode_t, hipStreamCaptureMode};

use super::Rocm;
use super::call::{call, pointer};
use crate::driver::{CaptureDriver, RawStream, RawTemplate};
use crate::types::Result;

const RELAXED: hipStreamCaptureMode = hipStreamCaptureMode::hipStreamCaptureModeRelaxed;

impl CaptureDriver for Rocm {
    fn begin_capture(&self, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live.
        unsafe { call!(self.hip, hipStreamBeginCapture(pointer(stream.0), RELAXED)) }
    }

    fn end_capture(&self, stream: &RawStream) -> Result<RawTemplate> {
        let _current = self.make_current()?;
        let mut graph = ptr::null_mut();
        // SAFETY: the handle is live, and `graph` is valid for a write.
        unsafe { call!(self.hip, hipStreamEndCapture(pointer(stream.0), &mut graph)) }?;
        Ok(RawTemplate(graph.expose_provenance()))
    }

    unsafe fn clone_template(&self, foreign: *mut c_void) -> Result<RawTemplate> {
        let _current = self.make_current()?;
        let mut graph = ptr::null_mut();
        // SAFETY: `graph` is valid for a write; the rest is the caller's.
        unsafe { call!(self.hip, hipGraphClone(&mut graph, foreign.cast())) }?;
        Ok(RawTemplate(graph.expose_provenance()))
    }

    /// Makes it a chain, since HIP loses edges between the branches of a child graph.
    fn prepare_template(&self, template: &RawTemplate) -> Result<bool> {
        let _current = self.make_current()?;
        let (hip, graph) = (self.hip, pointer(template.0));
        let (from, to) = self.edges(graph)?;
        let order = in_order(self.nodes(graph)?, &from, &to);
        if !from.is_empty() {
            let (count, from, to) = (from.len(), from.as_ptr(), to.as_ptr());
            // SAFETY: both arrays have `count` nodes of this graph.
            unsafe { call!(hip, hipGraphRemoveDependencies(graph, from, to, count)) }?;
        }
        if let [_, rest @ ..] = &*order
            && !rest.is_empty()
        {
            let (count, from, to) = (rest.len(), order.as_ptr(), rest.as_ptr());
            // SAFETY: as above.
            unsafe { call!(hip, hipGraphAddDependencies(graph, from, to, count)) }?;
        }
        Ok(!order.is_empty())
    }

    fn destroy_template(&self, template: RawTemplate) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live, and given up here.
        unsafe { call!(self.hip, hipGraphDestroy(pointer(template.0))) }
    }
}

impl Rocm {
    fn nodes(&self, graph: hipGraph_t) -> Result<Vec<hipGraphNode_t>> {
        let mut count = 0;
        // SAFETY: the graph is live, and without an array HIP only counts.
        unsafe {
            call!(
                self.hip,
                hipGraphGetNodes(graph, ptr::null_mut(), &mut count)
            )
        }?;
        let mut nodes = vec![ptr::null_mut(); count];
        if count != 0 {
            // SAFETY: the array has room for `count`.
            unsafe {
                call!(
                    self.hip,
                    hipGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count)
                )
            }?;
        }
        Ok(nodes)
    }

    fn edges(&self, graph: hipGraph_t) -> Result<(Vec<hipGraphNode_t>, Vec<hipGraphNode_t>)> {
        let (mut count, none) = (0, ptr::null_mut());
        // SAFETY: the graph is live, and without arrays HIP only counts.
        unsafe { call!(self.hip, hipGraphGetEdges(graph, none, none, &mut count)) }?;
        let (mut from, mut to) = (vec![ptr::null_mut(); count], vec![ptr::null_mut(); count]);
        if count != 0 {
            let (from, to) = (from.as_mut_ptr(), to.as_mut_ptr());
            // SAFETY: both arrays have room for `count`.
            unsafe { call!(self.hip, hipGraphGetEdges(graph, from, to, &mut count)) }?;
        }
        Ok((from, to))
    }

    /// Lets this thread allocate, free and wait while another library captures in global mode.
    /// Otherwise the call would fail, and ruin that capture.
    pub(super) fn ignore_captures(&self) -> Result<IgnoredCaptures<'_>> {
        let mut mode = RELAXED;
        // SAFETY: `mode` is valid for a read and a write.
        unsafe { call!(self.hip, hipThreadExchangeStreamCaptureMode(&mut mode)) }?;
        Ok(IgnoredCaptures(self.hip, mode))
    }
}

/// Gives the thread its own capture mode back when dropped.
pub(super) struct IgnoredCaptures<'a>(&'a Hip, hipStreamCaptureMode);

impl Drop for IgnoredCaptures<'_> {
    fn drop(&mut self) {
        // SAFETY: the runtime gave this mode, which is also why the call cannot fail.
        _ = unsafe { self.0.hipThreadExchangeStreamCaptureMode(&mut self.1) };
    }
}

/// The nodes, each after all that it has an edge from.
fn in_order(
    nodes: Vec<hipGraphNode_t>,
    from: &[hipGraphNode_t],
    to: &[hipGraphNode_t],
) -> Vec<hipGraphNode_t> {
    let mut successors = HashMap::<_, Vec<_>>::new();
    let mut awaited = HashMap::<_, usize>::new();
    for (&from, &to) in from.iter().zip(to) {
        successors.entry(from).or_default().push(to);
        *awaited.entry(to).or_default() += 1;
    }
    let mut order = nodes;
    order.retain(|node| !awaited.contains_key(node));
    let mut done = 0;
    while let Some(node) = order.get(done) {
        for next in successors.remove(node).unwrap_or_default() {
            let count = awaited.entry(next).or_default();
            *count -= 1;
            if *count == 0 {
                order.push(next);
            }
        }
        done += 1;
    }
    order
}
