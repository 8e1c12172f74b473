//! The symbol tables, and the variables in them.

use std::collections::HashMap;

use super::segments::Segments;
use crate::bytes::lies_within;
use crate::elf::{self, Elf, NamedSymbol, SymbolRecord};
use crate::error::{ensure, invalid};
use crate::{Global, Result, Symbol, SymbolKind};

/// What the name of the variable that clang adds to each HIP unit starts with.
const HIP_MARKER: &str = "__hip_cuid_";

/// The dynamic symbols.
pub(super) struct Symbols<'a> {
    table: Vec<NamedSymbol<'a>>,
    defined: HashMap<&'a str, SymbolRecord>,
}

pub(super) fn read<'a>(elf: &Elf<'a>) -> Result<Symbols<'a>> {
    let table = elf.symbols(elf::SHT_DYNSYM)?;
    ensure!(!table.is_empty(), "there is no dynamic symbol table");
    let mut defined = HashMap::with_capacity(table.len());
    for symbol @ NamedSymbol { name, record } in &table {
        check_place(elf, symbol)?;
        if record.section != elf::SHN_UNDEF {
            ensure!(
                defined.insert(*name, *record).is_none(),
                "symbol `{name}` is defined twice"
            );
        }
    }

    // HIP looks names up in one table, and its loader in the other.
    for symbol @ NamedSymbol { name, record } in &elf.symbols(elf::SHT_SYMTAB)? {
        check_place(elf, symbol)?;
        if let Some(dynamic) = defined
            .get(name)
            .filter(|_| record.binding != elf::STB_LOCAL)
        {
            let meaning =
                |record: &SymbolRecord| (record.kind, record.section, record.value, record.size);
            ensure!(
                meaning(dynamic) == meaning(record),
                "the two symbol tables disagree on `{name}`"
            );
        }
    }
    Ok(Symbols { table, defined })
}

fn kind(record: &SymbolRecord) -> Option<SymbolKind> {
    match record.kind {
        _ if record.section == elf::SHN_UNDEF => None,
        elf::STT_OBJECT => Some(SymbolKind::Object),
        elf::STT_FUNC => Some(SymbolKind::Function),
        _ => None,
    }
}

fn check_place(elf: &Elf, NamedSymbol { name, record }: &NamedSymbol) -> Result<()> {
    let takes_memory = kind(record).is_some();
    if record.section == elf::SHN_ABS && !takes_memory {
        return Ok(());
    }
    let section = (elf.sections.get(usize::from(record.section)))
        .ok_or_else(|| invalid!("symbol `{name}` is in a section that does not exist"))?;
    let header = &section.header;
    ensure!(
        !takes_memory
            || header.is_allocated()
                && lies_within(record.value, record.size, header.address, header.size),
        "symbol `{name}` claims {} bytes at {:#x}, which do not lie in its section `{}`",
        record.size,
        record.value,
        section.name
    );
    Ok(())
}

impl<'a> Symbols<'a> {
    pub fn get(&self, index: u32) -> Option<&NamedSymbol<'a>> {
        self.table.get(index as usize)
    }

    /// The defined data symbol with this name.
    pub fn object(&self, name: &str) -> Option<&SymbolRecord> {
        self.defined
            .get(name)
            .filter(|record| record.kind == elf::STT_OBJECT)
    }

    pub fn has_hip_marker(&self) -> bool {
        self.defined.keys().any(|name| name.starts_with(HIP_MARKER))
    }

    pub fn exported(&self) -> Vec<Symbol> {
        let export = |NamedSymbol { name, record }: &NamedSymbol| {
            let kind = kind(record)?;
            Some(Symbol {
                name: (*name).to_owned(),
                address: record.value,
                size: record.size,
                kind,
            })
        };
        self.table.iter().filter_map(export).collect()
    }

    /// The variables of the source, without descriptors and the compiler's own markers.
    pub fn globals(&self, segments: &Segments) -> Result<Vec<Global>> {
        let writable = |record: &SymbolRecord| {
            segments
                .containing(record.value, record.size)
                .is_some_and(|segment| segment.writable)
        };
        let mut globals = Vec::new();
        for NamedSymbol { name, record } in &self.table {
            let is_internal = name.ends_with(".kd") || name.starts_with(HIP_MARKER);
            if kind(record) != Some(SymbolKind::Object)
                || is_internal
                || self.object(&format!("{name}.managed")).is_some()
            {
                continue;
            }
            let mut global = Global {
                name: (*name).to_owned(),
                symbol: (*name).to_owned(),
                address: record.value,
                size: record.size,
                writable: writable(record),
                ..Global::default()
            };
            if let Some(stem) = name.strip_suffix(".managed")
                && let Some(pointer) = self.object(stem)
            {
                ensure!(
                    pointer.size == 8 && writable(pointer),
                    "symbol `{stem}` of a managed variable is not a writable pointer"
                );
                global.name = stem.to_owned();
                global.managed_pointer = Some(pointer.value);
            }
            globals.push(global);
        }
        globals.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(globals)
    }
}
