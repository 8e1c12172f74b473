//! Stream capture on CUDA.

use std::ffi::c_void;
use std::ptr;

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::driver::{CaptureDriver, RawStream, RawTemplate};
use crate::types::Result;

impl CaptureDriver for Cuda {
    fn begin_capture(&self, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live.
        unsafe {
            call!(
                self.api,
                cuStreamBeginCapture_v2(stream.0, CU_STREAM_CAPTURE_MODE_RELAXED)
            )
        }
    }

    fn end_capture(&self, stream: &RawStream) -> Result<RawTemplate> {
        let _current = self.make_current()?;
        let mut graph = RawTemplate(0);
        // SAFETY: the handle is live, and `graph` is valid for a write.
        unsafe { call!(self.api, cuStreamEndCapture(stream.0, &mut graph.0)) }?;
        Ok(graph)
    }

    unsafe fn clone_template(&self, foreign: *mut c_void) -> Result<RawTemplate> {
        let _current = self.make_current()?;
        let (mut graph, foreign) = (RawTemplate(0), foreign.expose_provenance());
        // SAFETY: `graph` is valid for a write; the rest is the caller's.
        unsafe { call!(self.api, cuGraphClone(&mut graph.0, foreign)) }?;
        Ok(graph)
    }

    fn prepare_template(&self, template: &RawTemplate) -> Result<bool> {
        let _current = self.make_current()?;
        let (mut count, none) = (0, ptr::null_mut());
        // SAFETY: the graph is live, and without an array CUDA only counts.
        unsafe { call!(self.api, cuGraphGetNodes(template.0, none, &mut count)) }?;
        Ok(count != 0)
    }

    fn destroy_template(&self, template: RawTemplate) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the handle is live, and given up here.
        unsafe { call!(self.api, cuGraphDestroy(template.0)) }
    }
}

impl Cuda {
    /// Lets this thread allocate, free and wait while another library captures in global mode.
    /// Otherwise the call would fail, and ruin that capture.
    pub(super) fn ignore_captures(&self) -> Result<IgnoredCaptures<'_>> {
        let mut mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: `mode` is valid for a read and a write.
        unsafe { call!(self.api, cuThreadExchangeStreamCaptureMode(&mut mode)) }?;
        Ok(IgnoredCaptures(self.api, mode))
    }
}

/// Gives the thread its own capture mode back when dropped.
pub(super) struct IgnoredCaptures<'a>(&'a Api, CUstreamCaptureMode);

impl Drop for IgnoredCaptures<'_> {
    fn drop(&mut self) {
        // SAFETY: the driver gave this mode, which is also why the call cannot fail.
        _ = unsafe { self.0.cuThreadExchangeStreamCaptureMode(&mut self.1) };
    }
}
