//! Decompression that stops at the stated size, and refuses sizes that no real code reaches.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use crate::error::{ensure, invalid};
use crate::{Error, Result, bytes, limits};

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Zstd,
    Lz4,
}

impl Compression {
    /// Decompresses `stream`, which must give exactly `size` bytes.
    pub fn decompress(self, stream: &[u8], size: u64) -> Result<Vec<u8>> {
        check_growth(stream.len() as u64, size)?;
        limits::check("the decompressed size", size, limits::DECOMPRESSED_SIZE)?;
        // One byte more than stated shows a stream that is too long.
        let data = match self {
            Self::Zstd => zstd(stream, size + 1),
            Self::Lz4 => lz4(stream, size + 1),
        }
        .map_err(|error| match error {
            Error::Invalid(_) => error.within("the compressed data is damaged"),
            _ => error,
        })?;
        ensure!(
            data.len() as u64 == size,
            "the compressed data does not have the size in its header"
        );
        Ok(data)
    }
}

/// Refuses `stored` bytes that claim to grow far more than real code does.
pub(super) fn check_growth(stored: u64, decompressed: u64) -> Result<()> {
    let limit = stored
        .saturating_mul(limits::COMPRESSION_RATIO)
        .max(limits::DECOMPRESSED_FREELY);
    limits::check("the decompressed size", decompressed, limit)
}

fn zstd(stream: &[u8], most: u64) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    bytes::reserve(&mut data, most)?;
    // LLVM searches far back for matches, and a window as large as the data costs no more than it.
    let window = most.max(ruzstd::decoding::DEFAULT_MAX_WINDOW_SIZE);
    let decoder = StreamingDecoder::new_with_max_window_size(stream, window)
        .map_err(|cause| invalid!("{cause}"))?;
    (decoder.take(most).read_to_end(&mut data)).map_err(|cause| invalid!("{cause}"))?;
    Ok(data)
}

/// More than a zstd frame's header and its first block take.
pub(super) const ZSTD_START: u64 = 129 << 10;

/// What the first block of a zstd frame holds. The decoder gives nothing out while it is within
/// the window, so that block is made the last of a frame of its own (RFC 8878, section 3.1.1).
pub(super) fn zstd_start(stream: &[u8]) -> Result<Vec<u8>> {
    const SMALL_WINDOW: [u8; 2] = [0, 8 << 3];
    let mut fields = bytes::Reader::new(stream, "the compressed data");
    let (magic, flags) = (fields.array::<4>()?, usize::from(fields.array::<1>()?[0]));
    let is_one_segment = flags >> 5 & 1;
    let content_size = [is_one_segment, 2, 4, 8][flags >> 6];
    fields.take((1 - is_one_segment + [0, 1, 2, 4][flags & 3] + content_size) as u64)?;
    let first = fields.array::<1>()?[0] | 1;
    let rest = &stream[stream.len() - fields.remaining()..];
    zstd(
        &[&magic, &SMALL_WINDOW[..], &[first], rest].concat(),
        ZSTD_START,
    )
}

fn lz4(block: &[u8], most: u64) -> Result<Vec<u8>> {
    let mut data = bytes::zeroed(most)?;
    let size =
        lz4_flex::block::decompress_into(block, &mut data).map_err(|cause| invalid!("{cause}"))?;
    data.truncate(size);
    Ok(data)
}
