//! Dynamic relocations, which AMD's loader applies without checking where they point.

use super::segments::Segments;
use super::symbols::Symbols;
use crate::elf::{self, Elf, Rela};
use crate::error::{ensure, invalid};
use crate::{Relocation, RelocationKind, Result};

const ABS32_LO: u32 = 1;
const ABS32_HI: u32 = 2;
const ABS64: u32 = 3;
const ABS32: u32 = 6;
const RELATIVE64: u32 = 13;

pub(super) fn read(elf: &Elf, segments: &Segments, symbols: &Symbols) -> Result<Vec<Relocation>> {
    let mut relocations = Vec::new();
    for section in &elf.sections {
        let name = section.name;
        ensure!(
            !matches!(section.header.kind, elf::SHT_REL | elf::SHT_RELR),
            "relocation section `{name}` is not of type RELA"
        );
        if section.header.kind != elf::SHT_RELA {
            continue;
        }
        elf.linked(section, elf::SHT_DYNSYM, "the dynamic symbols")?;
        ensure!(
            section.header.info == 0,
            "the relocations of `{name}` are not dynamic"
        );
        for (index, record) in section.records()?.iter().enumerate() {
            let relocation = resolve(record, segments, symbols)
                .map_err(|error| error.within(format_args!("relocation {index} of `{name}`")))?;
            relocations.push(relocation);
        }
    }
    Ok(relocations)
}

fn resolve(record: &Rela, segments: &Segments, symbols: &Symbols) -> Result<Relocation> {
    let &Rela {
        address, addend, ..
    } = record;
    let kind = match record.kind {
        ABS64 | RELATIVE64 => RelocationKind::Whole,
        ABS32 | ABS32_LO => RelocationKind::Low32,
        ABS32_HI => RelocationKind::High32,
        other => {
            return Err(invalid!(
                "its type is {other}, which the loader does not know"
            ));
        }
    };
    ensure!(
        segments
            .containing(address, kind.size() as u64)
            .is_some_and(|segment| segment.writable),
        "it patches address {address:#x}, which is in no writable segment"
    );
    let symbol = symbols
        .get(record.symbol)
        .ok_or_else(|| invalid!("its symbol does not exist"))?;
    if record.kind == RELATIVE64 && record.symbol == 0 {
        return Ok(Relocation {
            address,
            kind,
            target: addend,
            relative: true,
        });
    }
    ensure!(
        symbol.record.section != elf::SHN_UNDEF,
        "it needs the undefined symbol `{}`",
        symbol.name
    );
    ensure!(
        record.kind != RELATIVE64,
        "it is relative, yet names symbol `{}`",
        symbol.name
    );
    let target = symbol.record.value.wrapping_add(addend);
    Ok(Relocation {
        address,
        kind,
        target,
        relative: symbol.record.section != elf::SHN_ABS,
    })
}
