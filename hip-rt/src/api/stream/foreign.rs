//! Streams that other code queues work on too.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{Device, Stream};
use crate::driver::RawStream;
use crate::types::{Priority, Result};
use crate::work::Op;

impl Stream {
    /// `raw` is a stream of `device` that something else owns.
    pub(crate) fn foreign(device: &Device, raw: RawStream, priority: Priority) -> Self {
        Self {
            device: device.clone(),
            queue: device.streams().adopt(device.context(), raw),
            priority,
            is_pooled: false,
            is_exposed: AtomicBool::new(true),
        }
    }

    /// Another handle to the same stream, which keeps it from being destroyed but not reused.
    #[cfg(feature = "dlpack")]
    pub(crate) fn share(&self) -> Self {
        let mut shared = Self::new(self.device.clone(), Arc::clone(&self.queue), self.priority);
        shared.is_pooled = false;
        shared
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

    /// Makes the device forget this stream, whose work has finished.
    pub(crate) fn unregister(mut self) -> Result<(), Self> {
        let is_pooled = mem::replace(&mut self.is_pooled, false);
        let (device, queue, priority) =
            (self.device.clone(), Arc::clone(&self.queue), self.priority);
        drop(self);
        device.streams().forget(queue).map_err(|queue| {
            let mut stream = Self::new(device, queue, priority);
            stream.is_pooled = is_pooled;
            stream.expose();
            stream
        })
    }
}
