//! Allocation, copies and fills on a remote device.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;

use super::protocol::{CHUNK_BYTES, Memory, Question, Request, Work};
use super::{Remote, unexpected_answer};
use crate::driver::{ALIGNMENT, MemoryDriver, MemoryKind, Pattern, Place, RawMemory, RawStream};
use crate::types::{Error, HostFlags, Result};

/// With this many read backs on their way, the next waits. Each use of host memory looks at all.
const MAX_INCOMING: usize = 1024;

impl MemoryDriver for Remote {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<RawMemory> {
        let memory = match kind {
            MemoryKind::Pinned(flags) => Memory::Pinned(flags),
            MemoryKind::Managed => Memory::Managed,
            _ => {
                return Ok(RawMemory {
                    address: self.allocate_there(Memory::Device, bytes)?,
                    host: None,
                });
            }
        };
        let layout = host_layout(bytes)?;
        // SAFETY: `bytes` is never zero.
        let host = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })
            .ok_or(Error::OutOfMemory { bytes: None })?;
        // SAFETY: it was allocated just now with this layout, and nothing has seen it.
        self.mirror(host, memory, bytes)
            .inspect_err(|_| unsafe { alloc::dealloc(host.as_ptr(), layout) })
    }

    unsafe fn register(&self, host: NonNull<u8>, bytes: usize) -> Result<RawMemory> {
        self.mirror(host, Memory::Pinned(HostFlags::Default), bytes)
    }

    unsafe fn free(&self, kind: MemoryKind, memory: RawMemory) -> Result<()> {
        let size = self.connection.lock().mirrors.remove(memory.address);
        if let (Some(host), Some(size), false) = (memory.host, size, kind == MemoryKind::Registered)
        {
            // SAFETY: `allocate` made it with this layout, and nothing uses it or will write to it.
            unsafe { alloc::dealloc(host.as_ptr(), host_layout(size)?) };
        }
        self.connection.send(&Request::Free {
            address: memory.address,
        })
    }

    unsafe fn copy(&self, stream: &RawStream, from: Place, to: Place, bytes: usize) -> Result<()> {
        // SAFETY: the caller keeps both ranges allocated and free of conflicting use.
        unsafe {
            for part in self.upload_newer(stream, from, to.address, bytes)? {
                let (to, bytes) = (
                    to.address + (part.start - from.address),
                    (part.end - part.start) as usize,
                );
                self.queue(
                    stream,
                    Work::Copy {
                        from: part.start,
                        to,
                        bytes,
                    },
                )?;
            }
            self.read_back(stream, to, bytes)
        }
    }

    unsafe fn fill(
        &self,
        stream: &RawStream,
        to: Place,
        with: Pattern,
        bytes: usize,
    ) -> Result<()> {
        let pattern = &with.value().to_le_bytes()[..with.width()];
        self.queue(
            stream,
            Work::Fill {
                to: to.address,
                pattern,
                bytes,
            },
        )?;
        // SAFETY: the caller keeps the range allocated and free of conflicting use.
        unsafe { self.read_back(stream, to, bytes) }
    }
}

impl Remote {
    fn allocate_there(&self, memory: Memory, bytes: usize) -> Result<u64> {
        let address = self.ask_number(Question::Allocate { memory, bytes })?;
        address
            .checked_add(bytes as u64)
            .map(|_| address)
            .ok_or_else(unexpected_answer)
    }

    fn mirror(&self, host: NonNull<u8>, memory: Memory, bytes: usize) -> Result<RawMemory> {
        let address = self.allocate_there(memory, bytes)?;
        let mirrors = &mut self.connection.lock().mirrors;
        mirrors
            .add(address..address + bytes as u64)
            .ok_or_else(unexpected_answer)?;
        Ok(RawMemory {
            address,
            host: Some(host),
        })
    }

    /// Sends to `to` those of the bytes at `from` that the host has newer than the server, and
    /// returns the addresses of the others.
    ///
    /// # Safety
    /// The range must stay allocated, and nothing but this driver write to it, during the call.
    pub(super) unsafe fn upload_newer(
        &self,
        stream: &RawStream,
        from: Place,
        to: u64,
        bytes: usize,
    ) -> Result<Vec<Range<u64>>> {
        let range = from.address..from.address + bytes as u64;
        let Some(host) = from.host else {
            return Ok(vec![range]);
        };
        let (on_host, in_mirror) = self.connection.lock().mirrors.split(range);
        for (offset, len) in on_host
            .into_iter()
            .flat_map(|part| chunks(part, from.address))
        {
            // SAFETY: the part lies within the range, and no data is expected for it.
            let bytes =
                unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(host + offset), len) };
            self.queue(
                stream,
                Work::Upload {
                    to: to + offset as u64,
                    bytes,
                },
            )?;
        }
        Ok(in_mirror)
    }

    /// Has what queued work writes at `place` sent back, if that is host memory.
    ///
    /// # Safety
    /// The range must stay free of conflicting use until the stream's work so far has finished.
    pub(super) unsafe fn read_back(
        &self,
        stream: &RawStream,
        place: Place,
        bytes: usize,
    ) -> Result<()> {
        let Some(host) = place.host else {
            return Ok(());
        };
        let stream = stream.0 as u64;
        for (offset, bytes) in chunks(place.address..place.address + bytes as u64, place.address) {
            self.wait_until(|state| state.mirrors.incoming_count() < MAX_INCOMING)?;
            self.connection.send_with(|state| {
                let (serial, from) = (state.new_id(), place.address + offset as u64);
                // SAFETY: work counts as finished only once a later mark is reached.
                unsafe {
                    state
                        .mirrors
                        .expect(stream, serial, from..from + bytes as u64, host + offset)
                };
                state.push(&Request::Queue {
                    stream,
                    work: Work::ReadBack {
                        serial,
                        from,
                        bytes,
                    },
                });
            })?;
        }
        Ok(())
    }
}

/// Offsets from `base`, and lengths, that cover `range` and each fit a message.
fn chunks(range: Range<u64>, base: u64) -> impl Iterator<Item = (usize, usize)> {
    let (start, end) = ((range.start - base) as usize, (range.end - base) as usize);
    (start..end)
        .step_by(CHUNK_BYTES)
        .map(move |offset| (offset, CHUNK_BYTES.min(end - offset)))
}

fn host_layout(bytes: usize) -> Result<Layout> {
    Layout::from_size_align(bytes, ALIGNMENT).map_err(|_| Error::OutOfMemory { bytes: None })
}
