//! The GPU code inside a host binary.

use super::Region;
use crate::elf::{self, Header, Section};
use crate::error::invalid;
use crate::{Error, Result};

/// Finds `.hip_fatbin` or NVIDIA's `.nv_fatbin`, reading only the section table and its names.
pub(super) fn fatbin_section<'a>(file: Region<'a>, header: &Header) -> Result<Region<'a>> {
    let sections = elf::read_sections(file, header)?;
    let contents = |section: &Section, what| file.part(section.offset, section.size, what);
    let missing = || {
        Error::Unsupported(format!(
            "not a GPU code object: it is an ELF file for machine {} with no `.hip_fatbin` \
             section; compile the kernels with `hipcc --genco`",
            header.machine
        ))
    };
    let first = sections.first().ok_or_else(missing)?;
    let names_index = match header.section_names {
        elf::SHN_XINDEX => first.link as usize,
        index => index.into(),
    };
    let names = sections.get(names_index);
    let names = names.ok_or_else(|| invalid!("the index of the section names is out of range"))?;
    let names = contents(names, "the table of section names")?.read()?;
    let is_fatbin = |section: &&Section| {
        let name = names
            .get(section.name_offset as usize..)
            .unwrap_or_default();
        section.kind != elf::SHT_NOBITS
            && (name.starts_with(b".hip_fatbin\0") || name.starts_with(b".nv_fatbin\0"))
    };
    contents(
        sections.iter().find(is_fatbin).ok_or_else(missing)?,
        "the section of GPU code",
    )
}
