//! Finds the code objects in a file, without reading them.

mod bundle;
mod compressed;
mod host;
mod source;
mod unit;

pub(crate) use source::{Region, Source};
pub(crate) use unit::Unit;

use crate::error::invalid;
use crate::{Container, Error, Result, elf};

/// Tells a file's format from its first bytes, and lists its translation units.
pub(crate) fn scan(file: Region) -> Result<(Container, Vec<Unit>)> {
    let head = file.prefix(elf::Header::SIZE)?;
    let bare = || Ok((Container::Bare, vec![Unit::new(0, Container::Bare, file)]));
    if head.starts_with(bundle::MAGIC) || head.starts_with(compressed::MAGIC) {
        scan_bundles(file)
    } else if head.starts_with(elf::MAGIC) {
        let header = elf::Header::parse(&head)?;
        if header.machine == elf::EM_AMDGPU {
            return bare();
        }
        let (_, units) = scan_bundles(host::fatbin_section(file, &header)?)?;
        Ok((Container::Host, units))
    } else {
        Err(unrecognized(&head))
    }
}

/// Lists bundles that follow one another with zeros between them, as in `.hip_fatbin`.
fn scan_bundles(mut rest: Region) -> Result<(Container, Vec<Unit>)> {
    let mut units = Vec::new();
    let mut outermost = None;
    while rest.size() > 0 {
        let head = rest.prefix(compressed::Header::MAX_SIZE)?;
        let (container, size) = if head.starts_with(bundle::MAGIC) {
            (Container::Bundle, bundle::Table::read(rest)?.size)
        } else if head.starts_with(compressed::MAGIC) {
            let header = compressed::Header::parse(&head, rest.size())?;
            (
                Container::CompressedBundle {
                    version: header.version,
                },
                header.total_size,
            )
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
    let container = outermost.ok_or_else(|| invalid!("section `.hip_fatbin` is empty"))?;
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
        _ if [elf::MAGIC, bundle::MAGIC, compressed::MAGIC]
            .iter()
            .any(is_cut_off) =>
        {
            return invalid!("it is cut off after {} bytes", head.len());
        }
        [b'B', b'C', 0xc0, 0xde, ..] => {
            "it is LLVM bitcode; link it first, or compile without `-fgpu-rdc`".to_owned()
        }
        [0x03, 0x02, 0x23, 0x07, ..] => "it is SPIR-V; compile for a `gfx` target".to_owned(),
        [b'M', b'Z', ..] => format!("it is a Windows program or library; {COMPILE}"),
        _ if head.starts_with(b"!<arch>\n") => {
            "it is a static library; extract an object file from it".to_owned()
        }
        _ if head.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; run `git lfs pull`".to_owned()
        }
        _ if !head.contains(&0) && head.utf8_chunks().count() == 1 => {
            format!("it is text; {COMPILE}")
        }
        _ => format!("it is neither an ELF file nor an offload bundle; {COMPILE}"),
    };
    Error::Unsupported(format!("not a GPU code object: {reason}"))
}
