//! Which parts of an allocation have ever been written.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::storage::{Storage, prefetch};

/// Bytes for each bit, so that a wave's usual access covers one word of bits.
const GRANULE: usize = 4;

#[derive(Debug)]
pub(crate) struct Shadow(Storage);

impl Shadow {
    /// The state of `size` bytes, none of them written.
    pub fn new(size: usize) -> Option<Self> {
        Storage::zeroed(size.div_ceil(GRANULE * 8), 8).map(Self)
    }

    #[inline(always)]
    pub fn mark_written(&self, bytes: Range<usize>) {
        if self.is_in_full_word(&bytes) {
            return;
        }
        for (word, mask) in self.bits(touched(bytes)) {
            // The plain load keeps rewriting cheap, and the cache line shared.
            if word.load(Relaxed) & mask != mask {
                word.fetch_or(mask, Relaxed);
            }
        }
    }

    pub fn mark_unwritten(&self, bytes: Range<usize>) {
        for (word, mask) in self.bits(bytes.start.div_ceil(GRANULE)..bytes.end / GRANULE) {
            if word.load(Relaxed) & mask != 0 {
                word.fetch_and(!mask, Relaxed);
            }
        }
    }

    #[inline(always)]
    pub fn all_written(&self, bytes: Range<usize>) -> bool {
        if self.is_in_full_word(&bytes) {
            return true;
        }
        for (word, mask) in self.bits(touched(bytes)) {
            if word.load(Relaxed) & mask != mask {
                return false;
            }
        }
        true
    }

    pub fn any_written(&self, bytes: Range<usize>) -> bool {
        self.bits(touched(bytes))
            .any(|(word, mask)| word.load(Relaxed) & mask != 0)
    }

    /// Whether one word has all the bits of `bytes`, and is all ones. That needs no masks.
    #[inline(always)]
    fn is_in_full_word(&self, bytes: &Range<usize>) -> bool {
        let index = bytes.start / (GRANULE * 64);
        prefetch(self.0.words().as_ptr().wrapping_add(index + 16));
        bytes.end <= (index + 1) * (GRANULE * 64)
            && (self.0.words().get(index)).is_some_and(|word| word.load(Relaxed) == u64::MAX)
    }

    /// The words that hold a range of bits, each with the mask of its share.
    #[inline]
    fn bits(&self, bits: Range<usize>) -> impl Iterator<Item = (&AtomicU64, u64)> {
        let words = self.0.words();
        let indices = if bits.is_empty() {
            0..0
        } else {
            bits.start / 64..bits.end.div_ceil(64)
        };
        indices.map(move |index| {
            let below = bits.start.saturating_sub(index * 64);
            let above = ((index + 1) * 64).saturating_sub(bits.end);
            (&words[index], u64::MAX << below & u64::MAX >> above)
        })
    }
}

#[inline]
fn touched(bytes: Range<usize>) -> Range<usize> {
    if bytes.is_empty() {
        0..0
    } else {
        bytes.start / GRANULE..bytes.end.div_ceil(GRANULE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list_of_flags() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut model = [false; 300];
        let shadow = Shadow::new(model.len() * GRANULE).unwrap();
        for _ in 0..5000 {
            let start = rng.usize(..model.len());
            let granules = start..rng.usize(start..=model.len().min(start + 140));
            let bytes = granules.start * GRANULE..granules.end * GRANULE;
            let flags = &mut model[granules];
            assert_eq!(shadow.all_written(bytes.clone()), !flags.contains(&false));
            assert_eq!(shadow.any_written(bytes.clone()), flags.contains(&true));
            let written = rng.bool();
            flags.fill(written);
            if written {
                shadow.mark_written(bytes)
            } else {
                shadow.mark_unwritten(bytes)
            }
        }
    }
}
