//! Decompression that stops at the stated size, and refuses sizes that no real code reaches.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use crate::bytes::{self, Reader};
use crate::error::{ensure, invalid};
use crate::{Result, limits};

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
        let mut data = Vec::new();
        let most = bytes::reserve(&mut data, size + 1)?;
        match self {
            Self::Zstd => zstd(stream, most, &mut data),
            Self::Lz4 => lz4(stream, most, &mut data),
        }
        .map_err(|error| error.within("the compressed data is damaged"))?;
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

fn zstd(stream: &[u8], most: usize, out: &mut Vec<u8>) -> Result<()> {
    // LLVM searches far back for matches, and a window as large as the data costs no more than it.
    let window = (most as u64).max(ruzstd::decoding::DEFAULT_MAX_WINDOW_SIZE);
    let decoder = StreamingDecoder::new_with_max_window_size(stream, window)
        .map_err(|cause| invalid!("{cause}"))?;
    decoder
        .take(most as u64)
        .read_to_end(out)
        .map(drop)
        .map_err(|cause| invalid!("{cause}"))
}

/// Decodes one LZ4 block: runs of new bytes, each but the last followed by a copy of older ones.
fn lz4(stream: &[u8], most: usize, out: &mut Vec<u8>) -> Result<()> {
    const SHORTEST_COPY: usize = 4;
    let mut input = Reader::new(stream, "the stream");
    while out.len() < most {
        let token = input.u8()?;
        let len = lz4_length(token >> 4, &mut input)?;
        out.extend_from_slice(input.take(len as u64)?);
        if input.remaining() == 0 {
            break;
        }
        let distance = usize::from(input.u16()?);
        ensure!(
            (1..=out.len()).contains(&distance),
            "a copy starts outside the data"
        );
        let (start, len) = (
            out.len() - distance,
            lz4_length(token & 0xf, &mut input)? + SHORTEST_COPY,
        );
        let end = out.len().saturating_add(len).min(most);
        // A copy that overlaps its own output repeats it.
        while out.len() < end {
            out.extend_from_within(start..out.len().min(start + end - out.len()));
        }
    }
    Ok(())
}

/// A length of 15 goes on in further bytes, for as long as they are 255.
fn lz4_length(nibble: u8, input: &mut Reader) -> Result<usize> {
    let (mut len, mut goes_on) = (usize::from(nibble), nibble == 15);
    while goes_on {
        let byte = input.u8()?;
        (len, goes_on) = (len + usize::from(byte), byte == 255);
    }
    Ok(len)
}
