//! Moving ordinary host memory through pinned chunks.
//!
//! A driver never sees the caller's memory: after a failed wait it might go on using it. Chunks
//! come from the caching allocator, which bounds how many are in flight and so makes them a ring.

use std::num::NonZero;
use std::ops::Range;
use std::sync::OnceLock;
use std::{panic, thread};

use crate::api::{PinnedBuffer, Stream};
use crate::base::sync::Mutex;
use crate::driver::MemoryKind;
use crate::order::Use;
use crate::types::{HostFlags, Result};
use crate::work::trace;

pub(super) const CHUNK_BYTES: usize = 2 << 20;

/// One core copies at a fraction of the bus's speed, and about this many match it.
const MAX_THREADS: usize = 12;

/// A thread is worth starting for this many chunks.
const CHUNKS_PER_THREAD: usize = 8;

pub(super) fn chunks(bytes: usize) -> impl Iterator<Item = Range<usize>> {
    (0..bytes)
        .step_by(CHUNK_BYTES)
        .map(move |start| start..bytes.min(start + CHUNK_BYTES))
}

impl Stream {
    /// A pinned buffer of at least `bytes`. Few sizes mean few allocations.
    pub(super) fn staging_buffer(&self, bytes: usize) -> Result<PinnedBuffer<u8>> {
        let len = if bytes < CHUNK_BYTES {
            bytes.next_power_of_two()
        } else {
            bytes
        };
        PinnedBuffer::alloc(&self.device, MemoryKind::Pinned(HostFlags::Default), len)
    }

    /// Queues a copy of `from` to the start of a staging buffer.
    pub(crate) fn stage_out(&self, from: Use<'_>) -> Result<PinnedBuffer<u8>> {
        let staged = self.staging_buffer(from.byte_len())?;
        if from.byte_len() != 0 {
            self.copy_directly(from, Use::write(&staged).part(0..from.byte_len()))?;
        }
        Ok(staged)
    }
}

/// Runs `worker` on this thread and, for many chunks, on others too. Each takes its chunks from
/// the iterator that it is given, until there are none left.
pub(super) fn share_out<I: ExactSizeIterator + Send>(
    mut chunks: I,
    worker: impl Fn(&mut dyn Iterator<Item = I::Item>) -> Result<()> + Sync,
) -> Result<()> {
    let wanted = chunks.len() / CHUNKS_PER_THREAD;
    if wanted <= 1 {
        return worker(&mut chunks);
    }
    let chunks = Mutex::new(chunks);
    let call = trace::Current::get();
    let work = || call.lend(|| worker(&mut std::iter::from_fn(|| chunks.lock().next())));
    thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let start = |_| {
            thread::Builder::new()
                .name("hip-rt-copy".into())
                .spawn_scoped(scope, work)
                .ok()
        };
        let helpers: Vec<_> = (1..wanted.min(usable_threads()))
            .filter_map(start)
            .collect();
        let own = work();
        let results = helpers.into_iter().map(|helper| helper.join());
        results
            .map(|result| result.unwrap_or_else(|panic| panic::resume_unwind(panic)))
            .fold(own, Result::and)
    })
}

fn usable_threads() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS.get_or_init(|| {
        thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(MAX_THREADS)
    })
}
