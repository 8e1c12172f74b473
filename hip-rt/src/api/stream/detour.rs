//! The ways other than straight to its queue that a stream's work can take.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::graph::{Recorder, check_turn};
use crate::api::{Device, Stream, recording};
use crate::driver::RawStream;
use crate::order::Queue;
use crate::types::{Priority, Result};
use crate::work::Op;

/// Counts the [`Detour`]s. Each stream points at this or at [`ALWAYS`], so a launch asks once.
pub(super) static DETOURS: AtomicUsize = AtomicUsize::new(0);
static ALWAYS: AtomicUsize = AtomicUsize::new(1);

/// While one lives, the work of every stream is looked at before it is queued.
pub(crate) struct Detour(());

impl Detour {
    pub(crate) fn begin() -> Self {
        DETOURS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Detour {
    fn drop(&mut self) {
        DETOURS.fetch_sub(1, Relaxed);
    }
}

impl Stream {
    /// A stream whose work goes to `recorder`. Nothing reaches its queue.
    pub(crate) fn recording(device: &Device, recorder: &Arc<Recorder>) -> Self {
        let raw = RawStream::from_ptr(ptr::null_mut());
        let queue = Queue::new(Arc::clone(&device.core().context), raw);
        Self {
            device: device.clone(),
            queue: Arc::new(queue),
            detours: &ALWAYS,
            recorder: Some(Arc::clone(recorder)),
            priority: Priority::Normal,
            pooled: None,
            is_exposed: Arc::default(),
            workspace: Arc::default(),
        }
    }

    #[inline]
    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_deref()
    }

    /// Fails if this stream only records. It comes before any use of the queue but a submission.
    pub(crate) fn check_runs(&self, call: &'static str) -> Result<()> {
        (self.recorder()).map_or(Ok(()), |recorder| Err(recorder.refuse(call)))
    }

    /// Fails as any call would, for one that has nothing to do.
    pub(crate) fn check_usable(&self, call: &'static str) -> Result<()> {
        match self.recorder() {
            Some(recorder) => recorder.check(call),
            None => self.device.context().check(),
        }
    }

    #[inline(always)]
    pub(super) fn has_detour(&self) -> bool {
        self.detours.load(Relaxed) != 0
    }

    /// `submit` is the straight way.
    #[cold]
    pub(super) fn take_detour(
        &self,
        op: &Op<'_>,
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if let Some(recorder) = self.recorder() {
            return recorder.add(op);
        }
        self.device.context().check()?;
        let call = op.name().unwrap_or("Stream");
        check_turn(call, op.uses())?;
        if let [Some(variables), _] = op.implied_uses() {
            check_turn(call, &[variables])?;
        }
        match recording::is_on() {
            true => recording::record(self, op, submit),
            false => submit(),
        }
    }
}
