//! The symbol tables, and the variables in them.

use std::borrow::Cow;
use std::collections::HashMap;

use super::segments::Segments;
use crate::bytes::lies_within;
use crate::elf::{self, Elf, NamedSymbol};
use crate::error::ensure;
use crate::{Global, Result, Symbol, SymbolKind};

/// The loader takes any object whose name ends so for a kernel's descriptor.
pub(super) const DESCRIPTOR_SUFFIX: &str = ".kd";
pub(super) const DESCRIPTOR_SIZE: u64 = 64;

/// What the name of the variable that clang adds to each HIP unit starts with.
const HIP_MARKER: &str = "__hip_cuid_";

/// The dynamic symbols.
pub(super) struct Symbols<'a> {
    table: Vec<NamedSymbol<'a>>,
    /// Positions in `table`.
    objects: HashMap<Cow<'a, str>, usize>,
}

pub(super) fn read<'a>(elf: &Elf<'a>) -> Result<Symbols<'a>> {
    let table = elf.symbols(elf::SHT_DYNSYM)?;
    ensure!(!table.is_empty(), "there is no dynamic symbol table");
    let mut objects = HashMap::with_capacity(table.len());
    for (position, symbol) in table.iter().enumerate() {
        if is_object(symbol) {
            check_place(elf, symbol)?;
            ensure!(
                objects.insert(symbol.name.clone(), position).is_none(),
                "symbol `{}` is defined twice",
                symbol.name
            );
        }
    }
    let symbols = Symbols { table, objects };

    // HIP looks names up in one table, and its loader in the other.
    let meaning = |symbol: &NamedSymbol| (symbol.section(), symbol.address(), symbol.size());
    for symbol in elf
        .symbols(elf::SHT_SYMTAB)?
        .iter()
        .filter(|it| is_object(it))
    {
        check_place(elf, symbol)?;
        ensure!(
            (symbols.object(&symbol.name)).is_none_or(|other| meaning(other) == meaning(symbol)),
            "the two symbol tables disagree on `{}`",
            symbol.name
        );
    }
    Ok(symbols)
}

/// Whether it is a variable or a descriptor that others may use. The loader reads no other symbol.
fn is_object(symbol: &NamedSymbol) -> bool {
    matches!(symbol.kind(), elf::STT_OBJECT | elf::STT_COMMON)
        && symbol.section() != elf::SHN_UNDEF
        && symbol.record.st_bind() != elf::STB_LOCAL
}

fn check_place(elf: &Elf, symbol: &NamedSymbol) -> Result<()> {
    let section = elf.section_of(symbol)?;
    let (size, room) = if symbol.name.ends_with(DESCRIPTOR_SUFFIX) {
        (
            symbol.size().max(DESCRIPTOR_SIZE),
            section.data.len() as u64,
        )
    } else {
        (symbol.size(), section.size())
    };
    ensure!(
        section.has_flag(elf::SHF_ALLOC)
            && lies_within(symbol.address(), size, section.address(), room),
        "symbol `{}` claims {size} bytes at {:#x}, which do not lie in its section `{}`",
        symbol.name,
        symbol.address(),
        section.name
    );
    Ok(())
}

impl<'a> Symbols<'a> {
    pub fn get(&self, index: u32) -> Option<&NamedSymbol<'a>> {
        self.table.get(index as usize)
    }

    /// The variable or descriptor with this name.
    pub fn object(&self, name: &str) -> Option<&NamedSymbol<'a>> {
        Some(&self.table[*self.objects.get(name)?])
    }

    pub fn has_hip_marker(&self) -> bool {
        self.objects.keys().any(|name| name.starts_with(HIP_MARKER))
    }

    pub fn exported(&self, segments: &Segments) -> Vec<Symbol> {
        let export = |symbol: &NamedSymbol| {
            let (address, size) = (symbol.address(), symbol.size());
            let is_function = symbol.kind() == elf::STT_FUNC
                && symbol.section() != elf::SHN_UNDEF
                && segments.containing(address, size).is_some();
            let kind = match is_object(symbol) {
                true => SymbolKind::Object,
                false => is_function.then_some(SymbolKind::Function)?,
            };
            Some(Symbol {
                name: symbol.name.to_string(),
                address,
                size,
                kind,
            })
        };
        self.table.iter().filter_map(export).collect()
    }

    /// The variables of the source, without descriptors and the compiler's own markers.
    pub fn globals(&self, segments: &Segments) -> Result<Vec<Global>> {
        let writable = |symbol: &NamedSymbol| {
            segments
                .containing(symbol.address(), symbol.size())
                .is_some_and(|segment| segment.writable)
        };
        let mut globals = Vec::new();
        for symbol @ NamedSymbol { name, .. } in &self.table {
            let is_internal = name.ends_with(DESCRIPTOR_SUFFIX) || name.starts_with(HIP_MARKER);
            if !is_object(symbol)
                || is_internal
                || self.object(&format!("{name}.managed")).is_some()
            {
                continue;
            }
            let mut global = Global {
                name: name.to_string(),
                symbol: name.to_string(),
                address: symbol.address(),
                size: symbol.size(),
                writable: writable(symbol),
                ..Global::default()
            };
            if let Some(stem) = name.strip_suffix(".managed")
                && let Some(pointer) = self.object(stem)
            {
                ensure!(
                    pointer.size() == 8 && writable(pointer),
                    "symbol `{stem}` of a managed variable is not a writable pointer"
                );
                global.name = stem.to_owned();
                global.managed_pointer = Some(pointer.address());
            }
            globals.push(global);
        }
        globals.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(globals)
    }
}
