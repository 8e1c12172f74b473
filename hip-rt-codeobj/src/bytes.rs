//! Bounds-checked access to untrusted bytes.

use std::fmt;
use std::ops::Deref;

use crate::error::invalid;
use crate::{Error, Result};

/// The `size` bytes at `offset`, if they all exist.
pub(crate) fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes
        .get(usize::try_from(offset).ok()?..)?
        .get(..usize::try_from(size).ok()?)
}

/// Whether `size` bytes at `start` lie inside the `outer_size` bytes at `outer_start`.
pub(crate) fn lies_within(start: u64, size: u64, outer_start: u64, outer_size: u64) -> bool {
    let end = start
        .checked_sub(outer_start)
        .and_then(|offset| offset.checked_add(size));
    end.is_some_and(|end| end <= outer_size)
}

/// Reads little-endian fields one after another.
#[derive(Clone)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    what: &'static str,
}

impl<'a> Reader<'a> {
    /// `what` names the bytes in the error for running out of them.
    pub fn new(bytes: &'a [u8], what: &'static str) -> Self {
        Self { rest: bytes, what }
    }

    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub fn take(&mut self, size: u64) -> Result<&'a [u8]> {
        let taken = slice(self.rest, 0, size).ok_or_else(|| self.cut_off())?;
        self.rest = &self.rest[taken.len()..];
        Ok(taken)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self
            .rest
            .split_first_chunk()
            .ok_or_else(|| self.cut_off())?;
        self.rest = rest;
        Ok(*taken)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[cold]
    fn cut_off(&self) -> Error {
        invalid!("{} is cut off", self.what)
    }
}

/// Makes room for `size` more bytes, where running out of memory is an error and not an abort.
pub(crate) fn reserve(bytes: &mut Vec<u8>, size: u64) -> Result<usize> {
    let room = usize::try_from(size)
        .ok()
        .filter(|&size| bytes.try_reserve(size).is_ok());
    room.ok_or_else(|| {
        Error::Unsupported(format!("not enough memory for {size} bytes of GPU code"))
    })
}

/// A buffer of `size` zeros.
pub(crate) fn zeroed(size: u64) -> Result<Vec<u8>> {
    // `vec!` gets untouched pages from the system, but aborts where `reserve` fails.
    let size = reserve(&mut Vec::new(), size)?;
    Ok(vec![0; size])
}

/// Owned bytes that start on an 8-byte boundary, since runtimes read ELF headers in place.
pub(crate) struct AlignedBytes {
    storage: Vec<u8>,
    start: usize,
}

impl AlignedBytes {
    const ALIGN: usize = 8;

    /// Lets `fill` write `size` bytes, which start as zeros.
    pub fn filled(size: u64, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut storage = zeroed(size.saturating_add(Self::ALIGN as u64))?;
        let start = storage.as_ptr().addr().wrapping_neg() % Self::ALIGN;
        storage.truncate(storage.len() - Self::ALIGN + start);
        fill(&mut storage[start..])?;
        Ok(Self { storage, start })
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.start..]
    }
}

impl fmt::Debug for AlignedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} bytes]", self.len())
    }
}
