//! The host's half of a download.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr;

/// A transfer of this size would not stay in the caches anyway.
const UNCACHED_BYTES: usize = 32 << 20;

/// Copies one chunk of a transfer of `total` bytes. Panics if the lengths differ.
pub(super) fn copy_chunk(from: &[u8], to: &mut [MaybeUninit<u8>], total: usize) {
    assert_eq!(from.len(), to.len());
    if total >= UNCACHED_BYTES {
        copy_past_caches(from, to);
    } else {
        copy(from, to);
    }
}

/// # Safety
/// Only initialised bytes may be written to the result.
pub(super) unsafe fn as_uninit(bytes: &mut [u8]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: the layouts are the same; the rest is the caller's.
    unsafe { &mut *(ptr::from_mut(bytes) as *mut [MaybeUninit<u8>]) }
}

fn copy(from: &[u8], to: &mut [MaybeUninit<u8>]) {
    let from = &from[..to.len()];
    // SAFETY: both have that length, and `to` is borrowed exclusively.
    unsafe { ptr::copy_nonoverlapping(from.as_ptr(), to.as_mut_ptr().cast(), to.len()) };
}

/// `memcpy` sees only a chunk, so it writes through the caches, which first read every line.
#[cfg(target_arch = "x86_64")]
fn copy_past_caches(from: &[u8], to: &mut [MaybeUninit<u8>]) {
    use std::arch::x86_64::{
        _MM_HINT_T1, _mm_loadu_si128, _mm_prefetch, _mm_sfence, _mm_stream_si128,
    };

    const LINE: usize = 64;
    const PAGE: usize = 4096;
    /// The processor prefetches within a page, so several pages are copied side by side.
    const GROUP: usize = 4 * PAGE;

    let start = to.as_ptr().align_offset(LINE).min(to.len());
    let end = to.len() - (to.len() - start) % GROUP;
    copy(from, &mut to[..start]);
    copy(&from[end..], &mut to[end..]);

    let (from, to) = (from.as_ptr(), to.as_mut_ptr());
    for group in (start..end).step_by(GROUP) {
        for line in (0..PAGE).step_by(LINE) {
            for at in [0, PAGE, 2 * PAGE, 3 * PAGE].map(|page| group + page + line) {
                // SAFETY: the line ends by `end`, which is within both slices, and is aligned in
                // `to`. A prefetch may name any address.
                unsafe {
                    _mm_prefetch::<_MM_HINT_T1>(from.wrapping_add(at + GROUP).cast());
                    for at in [at, at + 16, at + 32, at + 48] {
                        _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
                    }
                }
            }
        }
    }
    // SAFETY: every x86-64 has it. It orders those stores before anything else touches `to`.
    unsafe { _mm_sfence() };
}

#[cfg(not(target_arch = "x86_64"))]
use copy as copy_past_caches;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_length_and_alignment_is_copied_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        let source: Vec<_> = (0..50_100).map(|_| random.u8(1..)).collect();
        for len in [0, 1, 63, 64, 16_383, 16_384, 16_447, 32_768, 50_000] {
            for start in 0..64 {
                let from = &source[random.usize(0..64)..][..len];
                let (mut copied, mut expected) = (vec![0; len + 128], vec![0; len + 128]);
                expected[start..][..len].copy_from_slice(from);
                // SAFETY: only bytes of `from` are written.
                let to = unsafe { as_uninit(&mut copied[start..][..len]) };
                copy_chunk(from, to, UNCACHED_BYTES);
                assert!(copied == expected, "{len} bytes at {start}");
            }
        }
    }
}
