//! Finds the code objects in a file, without reading them.

mod bundle;
mod compressed;
mod compression;
mod fatbin;
mod host;
mod source;
mod unit;

use compression::Compression;
pub(crate) use source::{Region, Source};
pub(crate) use unit::Unit;

use crate::error::invalid;
use crate::nvidia::ptx;
use crate::{Container, Error, Result, elf};

const CONTAINER_MAGICS: [&[u8]; 3] = [bundle::MAGIC, compressed::MAGIC, fatbin::MAGIC];

/// Tells a file's format from its first bytes, and lists its translation units.
pub(crate) fn scan(file: Region) -> Result<(Container, Vec<Unit>)> {
    let head = file.prefix(elf::Header::SIZE)?;
    if CONTAINER_MAGICS.iter().any(|magic| head.starts_with(magic)) {
        return scan_bundles(file);
    }
    if head.starts_with(elf::MAGIC) {
        let header = elf::Header::parse(&head)?;
        if !matches!(header.machine, elf::EM_AMDGPU | elf::EM_CUDA) {
            let (_, units) = scan_bundles(host::fatbin_section(file, &header)?)?;
            return Ok((Container::Host, units));
        }
    } else if !ptx::is_ptx(&file.prefix(ptx::HEAD_SIZE)?) {
        return Err(unrecognized(&head));
    }
    Ok((Container::Bare, vec![Unit::new(0, Container::Bare, file)]))
}

/// Lists bundles that follow one another with zeros between them, as in `.hip_fatbin`.
fn scan_bundles(mut rest: Region) -> Result<(Container, Vec<Unit>)> {
    let mut units = Vec::new();
    let mut outermost = None;
    let (stored, mut decompressed) = (rest.size(), 0_u64);
    while rest.size() > 0 {
        let head = rest.prefix(compressed::Header::MAX_SIZE)?;
        let (container, size) = if head.starts_with(bundle::MAGIC) {
            (Container::Bundle, bundle::Table::read(rest)?.size)
        } else if head.starts_with(compressed::MAGIC) {
            let header = compressed::Header::parse(&head, rest.size())?;
            // Many small bundles may not do what one large one may not.
            decompressed = decompressed.saturating_add(header.decompressed_size);
            compression::check_growth(stored, decompressed)?;
            (
                Container::CompressedBundle {
                    version: header.version,
                },
                header.total_size,
            )
        } else if head.starts_with(fatbin::MAGIC) {
            let (header_size, entries_size) = fatbin::sizes(&head)?;
            (Container::Fatbin, header_size.saturating_add(entries_size))
        } else {
            return Err(invalid!(
                "the bytes at offset {} are not a bundle",
                rest.start()
            ));
        };
        units.push(Unit::new(
            units.len(),
            container,
            rest.part(0, size, "the bundle")?,
        ));
        outermost.get_or_insert(container);
        rest = skip_zeros(rest.skip(size))?;
    }
    let container = outermost.ok_or_else(|| invalid!("the section of GPU code is empty"))?;
    Ok((container, units))
}

fn skip_zeros(mut rest: Region) -> Result<Region> {
    while rest.size() > 0 {
        let chunk = rest.prefix(4096)?;
        match chunk.iter().position(|&byte| byte != 0) {
            Some(zeros) => return Ok(rest.skip(zeros as u64)),
            None => rest = rest.skip(chunk.len() as u64),
        }
    }
    Ok(rest)
}

/// Says what a file is instead of GPU code, for the mistakes that people make.
pub(crate) fn unrecognized(head: &[u8]) -> Error {
    const COMPILE: &str = "compile the kernels with `hipcc --genco`";
    let is_cut_off = |magic: &&[u8]| magic.starts_with(head);
    let reason = match head {
        [] => format!("it is empty; {COMPILE}"),
        _ if CONTAINER_MAGICS.iter().chain([&elf::MAGIC]).any(is_cut_off) => {
            return invalid!("it is cut off after {} bytes", head.len());
        }
        [b'B', b'C', 0xc0, 0xde, ..] => {
            "it is LLVM bitcode; link it first, or compile without `-fgpu-rdc`".to_owned()
        }
        [0x03, 0x02, 0x23, 0x07, ..] => "it is SPIR-V; compile for a `gfx` target".to_owned(),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "it is UTF-16 text; if it is PTX, save it as UTF-8".to_owned()
        }
        [b'M', b'Z', ..] => format!("it is a Windows program or library; {COMPILE}"),
        _ if head.starts_with(b"!<arch>\n") => {
            "it is a static library; extract an object file from it".to_owned()
        }
        _ if head.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; run `git lfs pull`".to_owned()
        }
        _ if head
            .iter()
            .all(|&byte| byte >= b' ' || byte.is_ascii_whitespace()) =>
        {
            format!("it is text, but not PTX; {COMPILE}")
        }
        _ => format!("it is neither an ELF file nor an offload bundle; {COMPILE}"),
    };
    Error::Unsupported(format!("not a GPU code object: {reason}"))
}
