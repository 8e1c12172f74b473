//! The part of a driver that records the work of other libraries.

use std::ffi::c_void;

use super::RawStream;
use crate::types::Result;

/// A driver that has this also has [`GraphDriver`](super::GraphDriver) and
/// [`HandleDriver`](super::HandleDriver).
pub(crate) trait CaptureDriver {
    /// Makes an idle stream record work instead of running it. Every thread may go on allocating,
    /// and waiting for other streams.
    fn begin_capture(&self, stream: &RawStream) -> Result<()>;
    /// Called by the thread that began.
    fn end_capture(&self, stream: &RawStream) -> Result<RawTemplate>;
    /// # Safety
    /// `foreign` must be a live graph of this runtime, which no other thread is using.
    unsafe fn clone_template(&self, foreign: *mut c_void) -> Result<RawTemplate>;
    /// Readies a template to be a node of other graphs. `false` if it is empty, and cannot be.
    fn prepare_template(&self, template: &RawTemplate) -> Result<bool>;
    fn destroy_template(&self, template: RawTemplate) -> Result<()>;
}

/// A graph that is not instantiated, whose nodes are none of ours.
#[derive(Debug)]
pub(crate) struct RawTemplate(pub(super) usize);
