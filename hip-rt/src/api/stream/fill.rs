//! Filling a slice with one value of any size.

#![allow(unsafe_code)]

use bytemuck::Pod;

use crate::api::{Device, DeviceBuffer, DeviceSlice, Stream};
use crate::driver::Pattern;
use crate::order::Use;
use crate::types::{Mode, Result};
use crate::work::Op;
use crate::work::trace::{What, traced};

/// What a driver's `fill` needs of its address.
const FILL_ALIGNMENT: u64 = 8;

/// About how much of a value that no memset can write is uploaded, before copies double it.
const SEED_BYTES: usize = 64 << 10;

impl Stream {
    /// A new buffer of `len` zeros.
    ///
    /// # Errors
    /// Fails if memory runs out.
    #[doc(alias = "hipMemset")]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        let buffer = self.alloc(len)?;
        self.fill_bytes(Use::write(&buffer), &[0])?;
        Ok(buffer)
    }

    /// Sets every element of `slice` to `value`.
    ///
    /// # Errors
    /// Fails if `slice` is another device's.
    #[doc(alias(
        "hipMemsetAsync",
        "hipMemsetD8Async",
        "hipMemsetD16Async",
        "hipMemsetD32Async"
    ))]
    pub fn fill<T: Pod>(&self, slice: &mut DeviceSlice<T>, value: T) -> Result<()> {
        self.fill_bytes(Use::write(slice), bytemuck::bytes_of(&value))
    }

    /// Repeats `value` through `to`, which is a whole number of them.
    pub(crate) fn fill_bytes(&self, to: Use<'_>, value: &[u8]) -> Result<()> {
        if to.byte_len() == 0 {
            self.check_usable("fill")?;
        }
        let upload = |bytes: &[u8], to: Use<'_>| self.upload_bytes(bytes, to);
        let fill = || plan_fill(&self.device, to, value, upload, |op| self.submit(op));
        let bytes = to.byte_len();
        traced(self, fill, |_| What::Fill { bytes })
    }
}

/// Repeats `value` through `to`, by uploads and by operations, in order. None is empty.
pub(crate) fn plan_fill(
    device: &Device,
    to: Use<'_>,
    value: &[u8],
    upload: impl Fn(&[u8], Use<'_>) -> Result<()>,
    each: impl Fn(&Op<'_>) -> Result<()>,
) -> Result<()> {
    device.check_local("fill", to)?;
    let total = to.byte_len();
    if total == 0 {
        return Ok(());
    }
    let address = to.place().address;
    let head = total.min((address.next_multiple_of(FILL_ALIGNMENT) - address) as usize);
    let Some(pattern) = pattern_from(value, head) else {
        let mut filled = total.min(SEED_BYTES.next_multiple_of(value.len()));
        upload(&repeat(value, 0, filled), to.part(0..filled))?;
        while filled < total {
            let bytes = filled.min(total - filled);
            let done = to.part(0..bytes).with_mode(Mode::Read);
            each(&Op::copy(
                device.core(),
                &[done, to.part(filled..filled + bytes)],
            )?)?;
            filled += bytes;
        }
        return Ok(());
    };
    let tail = total - (total - head) % pattern.width();
    for edge in [0..head, tail..total] {
        if !edge.is_empty() {
            upload(&repeat(value, edge.start, edge.len()), to.part(edge))?;
        }
    }
    if head == tail {
        return Ok(());
    }
    let middle = [to.part(head..tail)];
    // SAFETY: it is local, starts on a boundary and holds a whole number of patterns, at least one.
    each(&unsafe { Op::fill(&middle, pattern) })
}

/// Bytes `start..start + len` of `value` repeated without end.
fn repeat(value: &[u8], start: usize, len: usize) -> Vec<u8> {
    value
        .iter()
        .copied()
        .cycle()
        .skip(start % value.len())
        .take(len)
        .collect()
}

/// The memset that writes `value` repeated, from byte `start` on.
fn pattern_from(value: &[u8], start: usize) -> Option<Pattern> {
    let byte = |index: usize| value[(start + index) % value.len()];
    let repeats_every = |period| (0..value.len()).all(|index| byte(index) == byte(index + period));
    if repeats_every(1) {
        Some(Pattern::U8(byte(0)))
    } else if repeats_every(2) {
        Some(Pattern::U16(u16::from_le_bytes([0, 1].map(byte))))
    } else if repeats_every(4) {
        Some(Pattern::U32(u32::from_le_bytes([0, 1, 2, 3].map(byte))))
    } else {
        None
    }
}
