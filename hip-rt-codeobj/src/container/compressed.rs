//! Compressed offload bundles.

use super::{Compression, Region, compression};
use crate::bytes::Reader;
use crate::error::ensure;
use crate::{Error, Result, magic};

const ZSTD: u16 = 1;

pub(super) struct Header {
    pub version: u16,
    /// Bytes in the header and the compressed stream.
    pub total_size: u64,
    size: u64,
    method: u16,
    pub decompressed_size: u64,
    /// The start of the decompressed data's MD5.
    hash: [u8; 8],
}

impl Header {
    pub const MAX_SIZE: u64 = 32;

    /// Version 1 states no total size, and so takes all `available` bytes.
    pub fn parse(head: &[u8], available: u64) -> Result<Self> {
        let mut fields = Reader::new(head, "the compressed bundle's header");
        fields.take(magic::COMPRESSED_BUNDLE.len() as u64)?;
        let (version, method) = (fields.u16()?, fields.u16()?);
        let (total_size, decompressed_size) = match version {
            1 => (available, fields.u32()?.into()),
            2 => (fields.u32()?.into(), fields.u32()?.into()),
            3 => (fields.u64()?, fields.u64()?),
            _ => return Err(unsupported(format_args!("has format version {version}"))),
        };
        let hash = fields.array()?;
        let size = (head.len() - fields.remaining()) as u64;
        ensure!(
            total_size >= size,
            "the compressed bundle is smaller than its own header"
        );
        Ok(Self {
            version,
            total_size,
            size,
            method,
            decompressed_size,
            hash,
        })
    }
}

fn unsupported(reason: std::fmt::Arguments) -> Error {
    Error::Unsupported(format!(
        "the compressed bundle {reason}, which cannot be read; build without `--offload-compress`"
    ))
}

/// Its header, and its compressed stream.
fn open(bundle: Region) -> Result<(Header, Region)> {
    let header = Header::parse(&bundle.prefix(Header::MAX_SIZE)?, bundle.size())?;
    if header.method != ZSTD {
        return Err(unsupported(format_args!(
            "uses method {}, not zstd",
            header.method
        )));
    }
    let stream = bundle.skip(header.size);
    Ok((header, stream))
}

/// The first bytes of the bundle, unchecked by its hash. RCCL's whole is over a gigabyte.
pub(super) fn decompress_start(bundle: Region) -> Result<Vec<u8>> {
    compression::zstd_start(&open(bundle)?.1.prefix(compression::ZSTD_START)?)
}

pub(super) fn decompress(bundle: Region) -> Result<Vec<u8>> {
    let (header, stream) = open(bundle)?;
    let stream = stream.read()?;
    let data = Compression::Zstd.decompress(&stream, header.decompressed_size)?;
    ensure!(
        md5::compute(&data).starts_with(&header.hash),
        "the compressed data does not have the hash in its header"
    );
    Ok(data)
}
