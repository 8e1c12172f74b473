//! Writing clang's offload bundles. Doing it here lets each target have its own compiler.

use ruzstd::decoding::FrameDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// An empty entry that LLVM's tools expect to find.
const HOST: &str = "host-x86_64-unknown-linux--";
/// HIP maps code objects straight out of the bundle.
const ALIGNMENT: usize = 4096;

/// `CCOB`, version 2 and method 1 (zstd).
const COMPRESSED: &[u8] = b"CCOB\x02\0\x01\0";
const COMPRESSED_HEADER: usize = 24;

/// Bundles code objects, each with the name of its target.
pub(crate) fn pack(objects: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut entries = vec![(HOST.to_owned(), &[][..])];
    for (target, elf) in objects {
        entries.push((entry_id(target), elf));
    }
    let table_size: usize = entries.iter().map(|(id, _)| 24 + id.len()).sum();
    let mut header = MAGIC.to_vec();
    header.extend((entries.len() as u64).to_le_bytes());
    let mut bundle = vec![0; header.len() + table_size];
    for (id, contents) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        for field in [bundle.len(), contents.len(), id.len()] {
            header.extend((field as u64).to_le_bytes());
        }
        header.extend(id.as_bytes());
        bundle.extend(contents);
    }
    bundle[..header.len()].copy_from_slice(&header);
    bundle
}

fn entry_id(target: &str) -> String {
    format!("hipv4-amdgcn-amd-amdhsa--{target}")
}

/// The code object for `target` in a bundle that [`pack`] made.
pub(crate) fn find<'a>(bundle: &'a [u8], target: &str) -> Option<&'a [u8]> {
    let number = |rest: &mut &[u8]| {
        let bytes = rest.split_off(..8)?.try_into().ok()?;
        usize::try_from(u64::from_le_bytes(bytes)).ok()
    };
    let mut table = bundle.strip_prefix(MAGIC)?;
    for _ in 0..number(&mut table)? {
        let (offset, size) = (number(&mut table)?, number(&mut table)?);
        let id_size = number(&mut table)?;
        if table.split_off(..id_size)? == entry_id(target).as_bytes() {
            return bundle.get(offset..)?.get(..size);
        }
    }
    None
}

/// Compresses a bundle, unless it is too large for the format's 32-bit sizes.
pub(crate) fn compress(bundle: &[u8]) -> Vec<u8> {
    let stream = compress_to_vec(bundle, CompressionLevel::Fastest);
    let total = COMPRESSED_HEADER + stream.len();
    let (Ok(total), Ok(size)) = (u32::try_from(total), u32::try_from(bundle.len())) else {
        return bundle.to_vec();
    };
    let hash = &md5::compute(bundle)[..8];
    [
        COMPRESSED,
        &total.to_le_bytes(),
        &size.to_le_bytes(),
        hash,
        &stream,
    ]
    .concat()
}

/// Undoes [`compress`], since HIP before 6.2 cannot. Other formats pass through unchanged.
///
/// Returns `None` for a damaged file.
pub(crate) fn decompress(file: Vec<u8>) -> Option<Vec<u8>> {
    if !file.starts_with(COMPRESSED) {
        return Some(file);
    }
    let (header, stream) = file.split_at_checked(COMPRESSED_HEADER)?;
    let size = u32::from_le_bytes(*header[12..].first_chunk()?);
    let mut bundle = Vec::new();
    bundle.try_reserve_exact(size as usize).ok()?;
    FrameDecoder::new()
        .decode_all_to_vec(stream, &mut bundle)
        .ok()?;
    (md5::compute(&bundle)[..8] == header[16..]).then_some(bundle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_compressed_bundle_never_gives_other_bytes() {
        let bundle = pack(&[("gfx90a".to_owned(), b"code".repeat(500))]);
        let file = compress(&bundle);
        assert!(file.len() < bundle.len() / 2);
        assert_eq!(decompress(file.clone()).as_ref(), Some(&bundle));
        for index in COMPRESSED.len()..file.len() {
            let mut damaged = file.clone();
            damaged[index] ^= 0x10;
            assert!(decompress(damaged).is_none_or(|bytes| bytes == bundle));
            assert_eq!(decompress(file[..index].to_vec()), None);
        }
    }
}
