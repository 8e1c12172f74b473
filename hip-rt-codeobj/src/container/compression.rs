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

fn lz4(block: &[u8], most: u64) -> Result<Vec<u8>> {
    let mut data = bytes::zeroed(most)?;
    let size =
        lz4_flex::block::decompress_into(block, &mut data).map_err(|cause| invalid!("{cause}"))?;
    data.truncate(size);
    Ok(data)
}
