//! Dynamic relocations, which AMD's loader applies without checking where they point.

use super::segments::Segments;
use super::symbols::Symbols;
use crate::elf::{self, Elf, LE, Rela64};
use crate::error::{ensure, invalid};
use crate::{Relocation, RelocationKind, Result};

const ABS32_LO: u32 = 1;
const ABS32_HI: u32 = 2;
const ABS64: u32 = 3;
const ABS32: u32 = 6;
const RELATIVE64: u32 = 13;

pub(super) fn read(elf: &Elf, segments: &Segments, symbols: &Symbols) -> Result<Vec<Relocation>> {
    // The loader ignores these, which would leave pointers unset.
    for section in &elf.sections {
        ensure!(
            !matches!(section.kind(), elf::SHT_REL | elf::SHT_RELR)
                || !section.has_flag(elf::SHF_ALLOC),
            "relocation section `{}` is not of type RELA",
            section.name
        );
    }
    let sections = || elf.sections_of_kind(elf::SHT_RELA);
    elf.check_total_size(sections().map(|section| section.data))?;
    let mut relocations = Vec::new();
    for section in sections() {
        let (name, patched) = (&section.name, section.header.sh_info.get(LE));
        // `--emit-relocs` keeps those that the linker has applied, and the loader passes over them.
        if patched != 0 {
            ensure!(
                (patched as usize) < elf.sections.len() && !section.has_flag(elf::SHF_ALLOC),
                "the relocations of `{name}` are neither dynamic nor those of a section"
            );
            elf.linked(section, elf::SHT_SYMTAB, "the symbols")?;
            continue;
        }
        elf.linked(section, elf::SHT_DYNSYM, "the dynamic symbols")?;
        for (index, record) in section.records()?.iter().enumerate() {
            let relocation = resolve(record, segments, symbols)
                .map_err(|error| error.within(format_args!("relocation {index} of `{name}`")))?;
            relocations.push(relocation);
        }
    }
    Ok(relocations)
}

fn resolve(record: &Rela64<LE>, segments: &Segments, symbols: &Symbols) -> Result<Relocation> {
    let (address, addend) = (record.r_offset.get(LE), record.r_addend.get(LE) as u64);
    let code = record.r_type(LE, false).0;
    let kind = match code {
        ABS64 | RELATIVE64 => RelocationKind::Whole,
        ABS32 | ABS32_LO => RelocationKind::Low32,
        ABS32_HI => RelocationKind::High32,
        _ => {
            return Err(invalid!(
                "its type is {code}, which the loader does not know"
            ));
        }
    };
    ensure!(
        segments.containing(address, kind.size() as u64).is_some(),
        "it patches address {address:#x}, which is in no segment"
    );
    let symbol = symbols
        .get(record.r_sym(LE, false))
        .ok_or_else(|| invalid!("its symbol does not exist"))?;
    let name = &symbol.name;
    ensure!(
        !matches!(symbol.kind(), elf::STT_OBJECT | elf::STT_FUNC)
            || segments.containing(symbol.address(), 0).is_some(),
        "its symbol `{name}` is in no segment"
    );
    let (target, relative) = if code == RELATIVE64 {
        (addend, true)
    } else {
        ensure!(
            symbol.section() != elf::SHN_UNDEF,
            "it needs the undefined symbol `{name}`"
        );
        (
            symbol.address().wrapping_add(addend),
            symbol.section() != elf::SHN_ABS,
        )
    };
    Ok(Relocation {
        address,
        kind,
        target,
        relative,
    })
}
