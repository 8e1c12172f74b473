//! Streams that other code queues work on too.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{Device, DeviceBuffer, Stream};
use crate::driver::RawStream;
use crate::types::{Priority, Result};
use crate::work::Op;

/// The largest workspace that a stream keeps. Work that needs more dwarfs an allocation.
const KEPT_WORKSPACE: usize = 64 << 20;

impl Stream {
    /// `raw` is a stream of `device` that something else owns.
    pub(crate) fn foreign(device: &Device, raw: RawStream, priority: Priority) -> Self {
        let queue = device.streams().adopt(device.context(), raw);
        let mut stream = Self::new(device.clone(), queue, priority);
        stream.pooled = None;
        stream.expose();
        stream
    }

    /// The raw stream, for other code to queue work on.
    pub(crate) fn expose(&self) -> &RawStream {
        self.is_exposed.store(true, Relaxed);
        self.queue.stream()
    }

    /// Makes the newest submission stand for any foreign work too, so that a wait includes that.
    pub(super) fn count_foreign_work(&self) -> Result<()> {
        if !self.is_exposed.load(Relaxed) {
            return Ok(());
        }
        self.submit(&Op::nothing(&[]))
    }

    /// Gives `submit` at least `bytes` of scratch memory, if it needs any. Using the same memory as
    /// the last call spares it both the allocator and the search for conflicts.
    #[inline]
    pub(crate) fn with_workspace(
        &self,
        bytes: usize,
        submit: impl FnOnce(Option<&DeviceBuffer<u8>>) -> Result<()>,
    ) -> Result<()> {
        if bytes == 0 {
            return submit(None);
        } else if bytes > KEPT_WORKSPACE {
            return submit(Some(&self.alloc(bytes)?));
        }
        // A call from inside another is refused here, before it can meet the lock.
        self.device.context().check()?;
        let mut kept = self.workspace.lock();
        if kept.as_ref().is_none_or(|memory| memory.len() < bytes) {
            *kept = None;
            *kept = Some(self.alloc(bytes)?);
        }
        submit(kept.as_ref())
    }

    /// Makes the device forget this stream, whose work has finished.
    pub(crate) fn unregister(mut self) -> Result<(), Self> {
        let (pooled, is_exposed) = (self.pooled.take(), Arc::clone(&self.is_exposed));
        let (device, queue, priority) =
            (self.device.clone(), Arc::clone(&self.queue), self.priority);
        drop(self);
        device.streams().forget(queue).map_err(|queue| {
            let mut stream = Self::new(device, queue, priority);
            (stream.pooled, stream.is_exposed) = (pooled, is_exposed);
            stream
        })
    }
}
