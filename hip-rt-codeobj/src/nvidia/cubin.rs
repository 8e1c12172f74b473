//! Reads a cubin, and checks that its tables and sections lie in the file.
//!
//! The driver is given no length, so it would read past the end of a cut-off one. NVIDIA does not
//! document the format; the values here are those that `ptxas` writes and `cuobjdump` names.

use std::collections::HashMap;

use super::{Listing, bound_threads, checked_place, new_kernel};
use crate::bytes::{AlignedBytes, Reader};
use crate::contents::Contents;
use crate::elf::{self, Elf, Header, LE};
use crate::error::{ensure, invalid};
use crate::{Arg, Error, Format, Kernel, Result, Target};

const STO_CUDA_ENTRY: u8 = 0x10;

/// An attribute whose 16-bit field is the size of what follows.
const EIFMT_SVAL: u8 = 4;
const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_REQNTID: u8 = 0x10;
const EIATTR_KPARAM_INFO: u8 = 0x17;
const EIATTR_KPARAM_INFO_V2: u8 = 0x45;

pub(crate) fn read(bytes: AlignedBytes) -> Result<Contents> {
    let header = elf::header(&bytes)?;
    if header.e_type.get(LE) == elf::ET_REL {
        return Err(Error::Unsupported(
            "the cubin is not linked; link it with `nvlink`".to_owned(),
        ));
    }
    let listing = list(&Elf::parse(&bytes)?)?;
    listing.into_contents(
        bytes,
        Format::Cubin,
        target(&header),
        header.e_ident.abi_version.into(),
    )
}

fn target(header: &Header) -> Target {
    let [low, high, ..] = header.e_flags.get(LE).0.to_le_bytes();
    let (version, features) = if header.e_ident.abi_version < 8 {
        (low, high)
    } else {
        (high, low)
    };
    let suffix = if features & 8 == 0 { "" } else { "a" };
    Target::new(&format!("sm_{version}{suffix}"), None, None)
}

fn list(elf: &Elf) -> Result<Listing> {
    let mut attributes: HashMap<_, _> = (elf.sections.iter())
        .filter_map(|section| Some((section.name.strip_prefix(".nv.info.")?, section.data)))
        .collect();
    elf.check_total_size(attributes.values().copied())?;

    let mut listing = Listing::default();
    for symbol in elf.symbols(elf::SHT_SYMTAB)? {
        if matches!(symbol.section(), elf::SHN_UNDEF | elf::SHN_ABS) {
            continue;
        }
        let (name, section) = (&*symbol.name, elf.section_of(&symbol)?);
        let is_writable = section.name.starts_with(".nv.global");
        let is_variable = is_writable || section.name == ".nv.constant3";
        if symbol.kind() == elf::STT_FUNC && symbol.record.st_other.0 & STO_CUDA_ENTRY != 0 {
            let attributes = attributes
                .remove(name)
                .ok_or_else(|| invalid!("kernel `{name}` has no `.nv.info` section"))?;
            let kernel = kernel(name, attributes)
                .map_err(|error| error.within(format_args!("kernel `{name}`")))?;
            listing.kernels.push(kernel);
        } else if symbol.kind() == elf::STT_OBJECT && is_variable && !name.contains('$') {
            listing.add_global(name, symbol.size(), is_writable);
        }
    }
    Ok(listing)
}

fn kernel(name: &str, attributes: &[u8]) -> Result<Kernel> {
    const WHAT: &str = "an attribute";
    let mut kernel = new_kernel(name);
    let mut attributes = Reader::new(attributes, WHAT);
    while attributes.remaining() > 0 {
        let (format, attribute, size) = (attributes.u8()?, attributes.u8()?, attributes.u16()?);
        if format != EIFMT_SVAL {
            continue;
        }
        let mut value = Reader::new(attributes.take(size.into())?, WHAT);
        match attribute {
            EIATTR_KPARAM_INFO | EIATTR_KPARAM_INFO_V2 => {
                let (_, _position, offset, packed) =
                    (value.u32()?, value.u16()?, value.u16()?, value.u32()?);
                let size = if attribute == EIATTR_KPARAM_INFO {
                    packed >> 18
                } else {
                    packed & 0xffff
                };
                let (offset, size) = checked_place(offset.into(), size.into())?;
                kernel.args.push(Arg {
                    offset,
                    size,
                    ..Arg::default()
                });
            }
            EIATTR_MAX_THREADS | EIATTR_REQNTID => {
                let size = [value.u32()?, value.u32()?, value.u32()?];
                bound_threads(&mut kernel, size, attribute == EIATTR_REQNTID);
            }
            _ => {}
        }
    }
    kernel.args.sort_unstable_by_key(|arg| arg.offset);
    let is_apart = |pair: &[Arg]| pair[0].offset + pair[0].size <= pair[1].offset;
    ensure!(
        kernel.args.windows(2).all(is_apart),
        "its arguments overlap"
    );
    Ok(kernel)
}
