//! NVIDIA's fat binaries. The layout is that which `fatbinary` writes; it is not documented.

use super::unit::{Code, Entry};
use super::{Compression, Region};
use crate::bytes::Reader;
use crate::error::ensure;
use crate::{Error, Format, Result, Target, limits};

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;
const ENTRY_HEADER_SIZE: u64 = 64;

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const ARCHITECTURE_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;

/// The size of the header, and of the entries after it.
pub(super) fn sizes(head: &[u8]) -> Result<(u64, u64)> {
    let mut fields = Reader::new(head, "the fat binary's header");
    let (_magic, version, header_size) = (fields.u32()?, fields.u16()?, fields.u16()?);
    ensure!(
        version == 1 && header_size >= 16,
        "the fat binary's header is not of version 1"
    );
    Ok((header_size.into(), fields.u64()?))
}

pub(super) fn entries(fatbin: Region) -> Result<Vec<Entry>> {
    let (mut offset, _) = sizes(&fatbin.prefix(16)?)?;
    let mut entries = Vec::new();
    while offset < fatbin.size() {
        let header = fatbin.skip(offset).prefix(ENTRY_HEADER_SIZE)?;
        let mut fields = Reader::new(&header, "an entry of the fat binary");
        let (kind, _version, header_size) =
            (fields.u16()?, fields.u16()?, u64::from(fields.u32()?));
        let (padded_size, compressed_size) = (fields.u64()?, fields.u32()?);
        let (_options, _code_version, architecture) = (fields.u32()?, fields.u32()?, fields.u32()?);
        let (_name, flags, _, decompressed_size) =
            (fields.u64()?, fields.u64()?, fields.u64()?, fields.u64()?);
        ensure!(
            header_size >= ENTRY_HEADER_SIZE,
            "an entry of the fat binary has a short header"
        );
        let start = offset + header_size;
        fatbin.part(start, padded_size, "an entry of the fat binary")?;
        offset = start + padded_size;

        let format = match kind {
            KIND_PTX => Format::Ptx,
            KIND_CUBIN => Format::Cubin,
            _ => continue,
        };
        let compression = match flags & (LZ4 | ZSTD) {
            0 => None,
            LZ4 => Some((Compression::Lz4, decompressed_size)),
            _ => Some((Compression::Zstd, decompressed_size)),
        };
        let size = if compression.is_some() {
            padded_size.min(compressed_size.into())
        } else {
            padded_size
        };
        let target = target(architecture, flags);
        let id = format!(
            "{}-{target}",
            if kind == KIND_PTX { "ptx" } else { "cubin" }
        );
        entries.push(Entry {
            target,
            format,
            code: Code::Packed {
                id,
                offset: start,
                size,
                compression,
            },
        });
        limits::check(
            "the number of bundle entries",
            entries.len() as u64,
            limits::BUNDLE_ENTRIES,
        )?;
    }
    if entries.is_empty() {
        return Err(Error::Unsupported(
            "the fat binary holds neither PTX nor a cubin".to_owned(),
        ));
    }
    Ok(entries)
}

fn target(architecture: u32, flags: u64) -> Target {
    let suffix = match flags & (ARCHITECTURE_SPECIFIC | FAMILY_SPECIFIC) {
        0 => "",
        FAMILY_SPECIFIC => "f",
        _ => "a",
    };
    Target::new(&format!("sm_{architecture}{suffix}"), None, None)
}
