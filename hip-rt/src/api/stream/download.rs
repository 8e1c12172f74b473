//! Copies to ordinary host memory.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::slice;
use std::task::{Context, Poll, ready};

use bytemuck::Pod;

use super::check_lengths;
use super::host_copy::{as_uninit, copy_chunk};
use super::staging::{CHUNK_BYTES, share_out};
use crate::api::graph::check_turn;
use crate::api::{DeviceSlice, EventFuture, PinnedBuffer, Stream};
use crate::order::Use;
use crate::types::{Error, Result};
use crate::work::trace::{What, traced};

impl Stream {
    /// Copies `from` into a new vector, and waits for the copy.
    ///
    /// # Errors
    /// Fails if `from` is another device's, or a kernel faulted.
    #[doc(alias("hipMemcpy", "hipMemcpyDtoH"))]
    pub fn download<T: Pod>(&self, from: &DeviceSlice<T>) -> Result<Vec<T>> {
        self.download_vec(Use::read(from), from.len())
    }

    /// Copies `from` into `host`, and waits for the copy.
    ///
    /// # Errors
    /// Fails if the lengths differ, `from` is another device's, or a kernel faulted.
    pub fn download_into<T: Pod>(&self, from: &DeviceSlice<T>, host: &mut [T]) -> Result<()> {
        check_lengths("download_into", from.len(), host.len())?;
        self.download_bytes(Use::read(from), bytemuck::cast_slice_mut(host))
    }

    /// Queues a copy of `from` as it is now, and returns a future of the vector.
    ///
    /// The copy runs whether or not the future is polled, and dropping the future is harmless.
    /// It holds pinned memory of the slice's size meanwhile.
    ///
    /// # Errors
    /// Fails if `from` is another device's, or memory runs out.
    #[doc(alias = "hipMemcpyDtoHAsync")]
    pub fn download_async<T: Pod>(&self, from: &DeviceSlice<T>) -> Result<Download<T>> {
        self.check_download("download_async", Use::read(from))?;
        let what = |_: Option<&_>| What::copy("download_async", Some(Use::read(from)), None);
        let staged = traced(self, || self.stage_out(Use::read(from)), what)?;
        let copied = EventFuture::new(self.latest());
        Ok(Download {
            staged,
            copied,
            len: from.len(),
            element: PhantomData,
        })
    }

    pub(crate) fn download_vec<T: Pod>(&self, from: Use<'_>, len: usize) -> Result<Vec<T>> {
        // SAFETY: `download_uninit` writes all of `bytes` when it succeeds.
        unsafe { new_vec(len, |bytes| self.download_uninit(from, bytes)) }
    }

    pub(crate) fn download_bytes(&self, from: Use<'_>, host: &mut [u8]) -> Result<()> {
        // SAFETY: `download_uninit` writes only initialised bytes.
        self.download_uninit(from, unsafe { as_uninit(host) })
    }

    fn download_uninit(&self, from: Use<'_>, host: &mut [MaybeUninit<u8>]) -> Result<()> {
        traced(
            self,
            || self.download_in_chunks(from, host),
            |_| What::copy("download", Some(from), None),
        )
    }

    fn check_download(&self, call: &'static str, from: Use<'_>) -> Result<()> {
        self.check_runs(call)?;
        self.device.check_local(call, from)?;
        check_turn(call, &[from])
    }

    fn download_in_chunks(&self, from: Use<'_>, host: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.check_download("download", from)?;
        share_out(host.chunks_mut(CHUNK_BYTES).enumerate(), |chunks| {
            // The next chunk is on its way while the last is copied out.
            let mut last = None;
            for (index, chunk) in chunks {
                let start = index * CHUNK_BYTES;
                let staged = self.stage_out(from.part(start..start + chunk.len()))?;
                if let Some((staged, chunk)) = last.replace((staged, chunk)) {
                    unstage(&staged, chunk, from.byte_len())?;
                }
            }
            last.map_or(Ok(()), |(staged, chunk)| {
                unstage(&staged, chunk, from.byte_len())
            })
        })
    }
}

/// The future of [`Stream::download_async`]. It works on any executor.
#[derive(Debug)]
#[must_use = "the downloaded data is lost unless this is awaited"]
pub struct Download<T> {
    staged: PinnedBuffer<u8>,
    copied: EventFuture,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.copied).poll(context))?;
        // SAFETY: `unstage` writes all of `bytes` when it succeeds.
        Poll::Ready(unsafe {
            new_vec(self.len, |bytes| {
                unstage(&self.staged, bytes, self.len * size_of::<T>())
            })
        })
    }
}

/// Waits for a staging buffer, and fills `host` from its start, as part of `total` bytes.
fn unstage(staged: &PinnedBuffer<u8>, host: &mut [MaybeUninit<u8>], total: usize) -> Result<()> {
    copy_chunk(&staged.read_now()?[..host.len()], host, total);
    Ok(())
}

/// A vector that `fill` writes, without zeroing it first.
///
/// # Safety
/// `fill` must initialise every byte if it returns `Ok`.
unsafe fn new_vec<T: Pod>(
    len: usize,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<()>,
) -> Result<Vec<T>> {
    let bytes = len * size_of::<T>();
    let mut vec = Vec::<T>::new();
    vec.try_reserve_exact(len).map_err(|_| Error::OutOfMemory {
        bytes: Some(bytes as u128),
    })?;
    // SAFETY: the vector has room for `bytes`, and nothing else refers to it.
    let spare = unsafe { slice::from_raw_parts_mut(vec.as_mut_ptr().cast(), bytes) };
    advise_huge_pages(spare);
    fill(spare)?;
    // SAFETY: `fill` initialised `len` elements, and any bytes make a `Pod`.
    unsafe { vec.set_len(len) };
    Ok(vec)
}

/// Page faults, not copying, dominate a large download into fresh memory.
#[cfg(target_os = "linux")]
fn advise_huge_pages(memory: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = memory.as_ptr().align_offset(HUGE_PAGE).min(memory.len());
    let pages = &mut memory[skipped..];
    let bytes = pages.len() / HUGE_PAGE * HUGE_PAGE;
    if bytes != 0 {
        // SAFETY: these are whole pages of our own, and the advice changes none of their bytes.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: &mut [MaybeUninit<u8>]) {}
