//! Buffers to and from files, a piece at a time, since a device may have more memory than its host.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use hip_rt::{DeviceBuffer, Stream};

use crate::Result;

const PIECE: usize = 16 << 20;

pub fn load(stream: &Stream, path: &Path) -> Result<DeviceBuffer<u8>> {
    let mut file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len())?;
    let mut bytes = Vec::new();
    // A pipe has no size until it has been read.
    if size <= PIECE {
        file.read_to_end(&mut bytes)?;
        return Ok(stream.upload(&bytes)?);
    }
    let mut buffer = stream.alloc(size)?;
    for start in (0..size).step_by(PIECE) {
        bytes.resize(PIECE.min(size - start), 0);
        file.read_exact(&mut bytes)?;
        stream.upload_into(&bytes, &mut buffer.slice_mut(start..start + bytes.len()))?;
    }
    Ok(buffer)
}

pub fn save(stream: &Stream, buffer: &DeviceBuffer<u8>, path: &Path) -> Result<()> {
    let piece =
        |start: usize| stream.download(&buffer.slice(start..buffer.len().min(start + PIECE)));
    // The file is kept unless the device answers.
    let first = piece(0)?;
    let mut file = File::create(path)?;
    file.write_all(&{ first })?;
    for start in (PIECE..buffer.len()).step_by(PIECE) {
        file.write_all(&piece(start)?)?;
    }
    Ok(())
}
