//! Streams that other code queues work on too.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{Device, Stream};
use crate::driver::RawStream;
use crate::types::{Priority, Result};
use crate::work::Op;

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
