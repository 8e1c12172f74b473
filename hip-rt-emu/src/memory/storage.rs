//! The host bytes behind an allocation.
//!
//! Kernels may race, with each other and with copies, so every access here is atomic. Rust also
//! forbids racing atomics of different sizes, so every access is to a whole aligned 64-bit word.
//! Foreign memory may start or end inside a word; those few bytes are always accessed singly.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

const WORD: usize = 8;

/// Zeroed or foreign memory that any number of threads may access at once.
///
/// Offsets out of range panic: callers check them first.
#[derive(Debug)]
pub(crate) struct Storage {
    start: NonNull<u8>,
    len: usize,
    /// How many bytes precede the first whole word, and how many whole words follow.
    lead: usize,
    word_count: usize,
    /// What to give back to the allocator, unless the memory is foreign.
    owned: Option<(NonNull<u8>, Layout)>,
}

// SAFETY: the bytes are only accessed atomically, and any thread may free them.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Storage {
    /// At least `len` zero bytes that start at a multiple of `align`, itself a multiple of 8.
    pub fn zeroed(len: usize, align: usize) -> Option<Self> {
        let len = len.checked_next_multiple_of(WORD)?;
        // Asking the allocator for a large alignment would make it touch every page.
        let layout = Layout::from_size_align(len.checked_add(align.max(WORD))?, WORD).ok()?;
        // SAFETY: the layout is at least one word long.
        let block = NonNull::new(unsafe { alloc_zeroed(layout) })?;
        let padding = block.addr().get().wrapping_neg() % align;
        // SAFETY: `padding` is less than `align`, which was added to the block's size.
        let start = unsafe { block.add(padding) };
        Some(Self::new(start, len, Some((block, layout))))
    }

    fn new(start: NonNull<u8>, len: usize, owned: Option<(NonNull<u8>, Layout)>) -> Self {
        let lead = (start.addr().get().wrapping_neg() % WORD).min(len);
        Self {
            start,
            len,
            lead,
            word_count: (len - lead) / WORD,
            owned,
        }
    }

    /// # Safety
    /// The `len` bytes at `start` must be initialised and stay valid while they are accessed
    /// through the result, and other code must not race with those accesses.
    pub unsafe fn foreign(start: NonNull<u8>, len: usize) -> Self {
        Self::new(start, len, None)
    }

    /// The address of the first byte, with its provenance exposed.
    pub fn host_address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    /// Every whole aligned word.
    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        let count = self.word_count;
        if count == 0 {
            return &[];
        }
        // SAFETY: `lead` reaches an aligned address, `count` initialised words follow it within
        // `len`, and they live as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start.add(self.lead).cast().as_ptr(), count) }
    }

    /// The word that holds the byte at `offset`, and that byte's bit position.
    #[inline]
    fn word_at(&self, offset: usize) -> Option<(&AtomicU64, usize)> {
        let at = offset.checked_sub(self.lead)?;
        Some((self.words().get(at / WORD)?, at % WORD * 8))
    }

    /// A byte that is in no whole word.
    fn edge(&self, offset: usize) -> &AtomicU8 {
        assert!(offset < self.len && self.word_at(offset).is_none());
        // SAFETY: the byte is in range and initialised, and is never accessed as part of a word.
        unsafe { AtomicU8::from_ptr(self.start.add(offset).as_ptr()) }
    }

    /// How many of the `len` bytes at `offset` precede the next word boundary.
    #[inline]
    fn to_boundary(&self, offset: usize, len: usize) -> usize {
        (self.start.addr().get().wrapping_add(offset).wrapping_neg() % WORD).min(len)
    }

    /// Loads `size` bytes that lie within one word.
    #[inline]
    fn load(&self, offset: usize, size: usize) -> u64 {
        match self.word_at(offset) {
            Some((word, shift)) => word.load(Acquire) >> shift & low_bytes(size),
            None => (0..size).fold(0, |value, i| {
                value | u64::from(self.edge(offset + i).load(Acquire)) << (i * 8)
            }),
        }
    }

    /// Atomically replaces `size` bytes that lie within one word, and returns what they held.
    #[inline]
    pub fn update(&self, offset: usize, size: usize, change: impl Fn(u64) -> u64) -> u64 {
        let Some((word, shift)) = self.word_at(offset) else {
            let old = self.load(offset, size);
            for (i, &byte) in change(old).to_le_bytes()[..size].iter().enumerate() {
                self.edge(offset + i).store(byte, Release);
            }
            return old;
        };
        let mask = low_bytes(size);
        let splice =
            |all: u64| all & !(mask << shift) | (change(all >> shift & mask) & mask) << shift;
        let (Ok(old) | Err(old)) = word.fetch_update(AcqRel, Acquire, |all| Some(splice(all)));
        old >> shift & mask
    }

    /// The words that hold exactly the `len` bytes at `offset`.
    #[inline(always)]
    fn exact_words(&self, offset: usize, len: usize) -> Option<&[AtomicU64]> {
        let at = offset
            .checked_sub(self.lead)
            .filter(|at| (at | len).is_multiple_of(WORD))?;
        self.words().get(at / WORD..)?.get(..len / WORD)
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        if let Some(words) = self.exact_words(offset, bytes.len()) {
            prefetch_after(words);
            load_words(words, bytes.as_chunks_mut().0);
        } else if self.within_word(offset, bytes.len()) {
            self.read_part(offset, bytes);
        } else {
            self.read_unaligned(offset, bytes);
        }
    }

    #[inline(always)]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        if let Some(words) = self.exact_words(offset, bytes.len()) {
            prefetch_after(words);
            store_words(words, bytes.as_chunks().0);
        } else if self.within_word(offset, bytes.len()) {
            self.write_part(offset, bytes);
        } else {
            self.write_unaligned(offset, bytes);
        }
    }

    #[inline(always)]
    fn within_word(&self, offset: usize, len: usize) -> bool {
        self.start.addr().get().wrapping_add(offset) % WORD + len <= WORD
    }

    fn read_unaligned(&self, offset: usize, bytes: &mut [u8]) {
        let (head, rest) = bytes.split_at_mut(self.to_boundary(offset, bytes.len()));
        let (body, tail) = rest.as_chunks_mut::<WORD>();
        self.read_part(offset, head);
        let offset = offset + head.len();
        load_words(self.words_from(offset), body);
        self.read_part(offset + body.len() * WORD, tail);
    }

    fn write_unaligned(&self, offset: usize, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(self.to_boundary(offset, bytes.len()));
        let (body, tail) = rest.as_chunks::<WORD>();
        self.write_part(offset, head);
        let offset = offset + head.len();
        store_words(self.words_from(offset), body);
        self.write_part(offset + body.len() * WORD, tail);
    }

    #[inline]
    fn words_from(&self, offset: usize) -> &[AtomicU64] {
        &self.words()[offset.saturating_sub(self.lead) / WORD..]
    }

    #[inline]
    fn read_part(&self, offset: usize, part: &mut [u8]) {
        match part.len() {
            0 => {}
            4 => part.copy_from_slice(&(self.load(offset, 4) as u32).to_le_bytes()),
            size => part.copy_from_slice(&self.load(offset, size).to_le_bytes()[..size]),
        }
    }

    #[inline]
    fn write_part(&self, offset: usize, part: &[u8]) {
        if !part.is_empty() {
            let value = part
                .iter()
                .rfold(0, |value, &byte| value << 8 | u64::from(byte));
            self.update(offset, part.len(), |_| value);
        }
    }
}

/// Asks for what later waves will most likely want. They come too slowly for the host to see that.
#[inline(always)]
fn prefetch_after(words: &[AtomicU64]) {
    const WORDS_AHEAD: usize = 256;
    for line in words.as_chunks::<8>().0.iter().take(16) {
        prefetch(line.as_ptr().wrapping_add(WORDS_AHEAD));
    }
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(super) fn prefetch(word: *const AtomicU64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has this instruction, and it accesses nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(word.cast())
    };
}

#[inline(always)]
fn load_words(words: &[AtomicU64], chunks: &mut [[u8; WORD]]) {
    for (chunk, word) in chunks.iter_mut().zip(words) {
        *chunk = word.load(Acquire).to_le_bytes();
    }
}

#[inline(always)]
fn store_words(words: &[AtomicU64], chunks: &[[u8; WORD]]) {
    for (chunk, word) in chunks.iter().zip(words) {
        word.store(u64::from_le_bytes(*chunk), Release);
    }
}

/// A mask of 1 to 8 bytes.
#[inline]
fn low_bytes(size: usize) -> u64 {
    u64::MAX >> (64 - size * 8)
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some((block, layout)) = self.owned {
            // SAFETY: `zeroed` allocated the block with this layout, and no borrow of it is left.
            unsafe { dealloc(block.as_ptr(), layout) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_memory_of_any_alignment_acts_like_a_byte_array() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut host = [0xAAu8; 64];
            let mut model = host;
            let (start, len) = (rng.usize(..16), rng.usize(..48));
            // SAFETY: the range is inside `host`, which is not touched until `storage` is gone.
            let storage =
                unsafe { Storage::foreign(NonNull::from(&mut host[start..]).cast(), len) };
            let offset = rng.usize(..=len);
            let bytes: Vec<u8> = (0..rng.usize(..=len - offset))
                .map(|_| rng.u8(..))
                .collect();
            storage.write(offset, &bytes);
            model[start + offset..][..bytes.len()].copy_from_slice(&bytes);

            let offset = rng.usize(..=len);
            let mut read = vec![0; rng.usize(..=len - offset)];
            storage.read(offset, &mut read);
            assert_eq!(read, model[start + offset..][..read.len()]);
            drop(storage);
            assert_eq!(host, model);
        }
    }

    #[test]
    fn an_impossible_size_is_refused() {
        assert!(Storage::zeroed(usize::MAX - 3, 8).is_none());
        assert!(Storage::zeroed(isize::MAX as usize / 2, 4096).is_none());
    }
}
