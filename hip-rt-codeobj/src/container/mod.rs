//! Finds the code objects in a file, without reading them.

mod bundle;
mod compressed;
mod compression;
mod fatbin;
mod host;
mod unit;

use compression::Compression;
pub(crate) use unit::{Entry, OpenUnit, Unit};

use crate::error::invalid;
use crate::nvidia::ptx;
use crate::source::Region;
use crate::{Result, elf, magic};

/// The outermost format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// None: the file is one code object.
    Bare,
    /// A Clang offload bundle.
    Bundle,
    /// A compressed offload bundle.
    CompressedBundle {
        /// The version of its header.
        version: u16,
    },
    /// An NVIDIA fat binary.
    Fatbin,
    /// A host library, program or object file, with a `.hip_fatbin` or `.nv_fatbin` section.
    Host,
}

/// Tells a file's format from its first bytes, and lists its translation units.
pub(crate) fn scan(file: Region) -> Result<(Container, Vec<Unit>)> {
    let head = file.prefix(elf::HEADER_SIZE)?;
    if magic::CONTAINERS
        .iter()
        .any(|magic| head.starts_with(magic))
    {
        return scan_bundles(file);
    }
    if head.starts_with(magic::ELF) {
        let header = elf::header(&head)?;
        if !matches!(header.e_machine.get(elf::LE), elf::EM_AMDGPU | elf::EM_CUDA) {
            let (_, units) = scan_bundles(host::fatbin_section(file, &header)?)?;
            return Ok((Container::Host, units));
        }
    } else if !ptx::is_ptx(&file.prefix(ptx::HEAD_SIZE)?) {
        return Err(magic::unrecognized(&head));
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
        let (container, size) = if head.starts_with(magic::BUNDLE) {
            (Container::Bundle, bundle::Table::read(rest)?.size)
        } else if head.starts_with(magic::COMPRESSED_BUNDLE) {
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
        } else if head.starts_with(magic::FATBIN) {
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
