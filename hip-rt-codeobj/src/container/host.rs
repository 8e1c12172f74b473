//! The GPU code inside a host binary.

use super::Region;
use crate::elf::{self, Header, LE, SectionHeader64};
use crate::error::invalid;
use crate::{Error, Result, magic};

/// Finds `.hip_fatbin` or NVIDIA's `.nv_fatbin`, reading only the section table and its names.
pub(super) fn fatbin_section<'a>(file: Region<'a>, header: &Header) -> Result<Region<'a>> {
    let sections = elf::read_sections(file, header)?;
    let contents = |section: &SectionHeader64<LE>, what| {
        file.part(section.sh_offset.get(LE), section.sh_size.get(LE), what)
    };
    let missing = || {
        Error::Unsupported(format!(
            "not a GPU code object: it is an ELF file for machine {} with no `.hip_fatbin` \
             section; compile the kernels with `hipcc --genco`",
            header.e_machine.get(LE).0
        ))
    };
    let first = sections.first().ok_or_else(missing)?;
    let names_index = match header.e_shstrndx.get(LE) {
        elf::SHN_XINDEX => first.sh_link.get(LE) as usize,
        index => index.0.into(),
    };
    let names = sections.get(names_index);
    let names = names.ok_or_else(|| invalid!("the index of the section names is out of range"))?;
    let names = contents(names, "the table of section names")?.read()?;
    let find = |name: &[u8]| {
        sections.iter().find(|section| {
            let own = names.get(section.sh_name.get(LE) as usize..);
            section.sh_type.get(LE) != elf::SHT_NOBITS
                && own.is_some_and(|own| own.starts_with(name))
        })
    };

    if find(b".rocm_kpack_ref\0").is_some() {
        return Err(Error::Unsupported(format!(
            "the GPU code of this binary was moved into kpack archives, which its \
             `.rocm_kpack_ref` section names and which lie in a folder `.kpack`; {}",
            magic::UNPACK_KPACK
        )));
    }
    let fatbin = find(b".hip_fatbin\0").or_else(|| find(b".nv_fatbin\0"));
    contents(fatbin.ok_or_else(missing)?, "the section of GPU code")
}
