//! Debug information: the types of parameters and variables, and source lines.
//!
//! No runtime reads it, so a fault in it is no reason to refuse the code. What cannot be read
//! is simply unknown.

mod entries;
mod lines;
mod types;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use lines::LineTable;
pub use lines::SourceLine;
use types::Declarations;

use crate::bytes::AlignedBytes;
use crate::elf::{self, Elf};
use crate::{Parameter, Type};

type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
type Dwarf<'a> = gimli::Dwarf<Slice<'a>>;
type Unit<'u, 'a> = gimli::UnitRef<'u, Slice<'a>>;
type Attribute<'a> = gimli::AttributeValue<Slice<'a>>;

/// A code object's DWARF, parsed on first use.
pub(crate) struct DebugInfo {
    file: Arc<AlignedBytes>,
    sections: HashMap<String, Range<usize>>,
    /// The addresses of the kernels, which are the only functions of interest.
    kernel_entries: Vec<u64>,
    declarations: OnceLock<Declarations>,
    lines: OnceLock<LineTable>,
}

impl DebugInfo {
    pub fn find(
        elf: &Elf,
        file: &Arc<AlignedBytes>,
        kernel_entries: impl Iterator<Item = u64>,
    ) -> Option<Arc<Self>> {
        let sections: HashMap<_, _> = (elf.sections.iter())
            .filter(|section| section.name.starts_with(".debug_"))
            .filter(|section| !section.has_flag(elf::SHF_COMPRESSED))
            .map(|section| {
                let start = section.offset() as usize;
                (section.name.to_string(), start..start + section.data.len())
            })
            .collect();
        sections.contains_key(".debug_info").then(|| {
            Arc::new(Self {
                file: Arc::clone(file),
                sections,
                kernel_entries: kernel_entries.collect(),
                declarations: OnceLock::new(),
                lines: OnceLock::new(),
            })
        })
    }

    /// The parameters of the kernel whose code starts at `entry`.
    pub fn parameters(&self, entry: u64) -> Option<&[Parameter]> {
        self.declarations().kernels.get(&entry).map(Vec::as_slice)
    }

    /// The type of the variable with this linker name.
    pub fn variable(&self, name: &str) -> Option<&Type> {
        self.declarations().variables.get(name)
    }

    pub fn source_line(&self, address: u64) -> Option<SourceLine> {
        self.lines
            .get_or_init(|| LineTable::read(&self.dwarf()))
            .find(address)
    }

    fn declarations(&self) -> &Declarations {
        self.declarations
            .get_or_init(|| Declarations::read(&entries::read(&self.dwarf()), &self.kernel_entries))
    }

    fn dwarf(&self) -> Dwarf<'_> {
        let Ok(mut dwarf) = Dwarf::load(|id| {
            let range = self.sections.get(id.name()).cloned().unwrap_or_default();
            Ok::<_, std::convert::Infallible>(Slice::new(&self.file[range], gimli::LittleEndian))
        });
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        dwarf
    }
}

/// Visits each compilation unit, up to the first that cannot be read.
fn for_each_unit<'a>(
    dwarf: &Dwarf<'a>,
    mut visit: impl FnMut(Unit<'_, 'a>) -> gimli::Result<()>,
) -> gimli::Result<()> {
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        visit(dwarf.unit(header)?.unit_ref(dwarf))?;
    }
    Ok(())
}

fn text<'a>(unit: Unit<'_, 'a>, attribute: Attribute<'a>) -> Option<&'a str> {
    unit.attr_string(attribute).ok()?.to_string().ok()
}

impl fmt::Debug for DebugInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DebugInfo").finish_non_exhaustive()
    }
}
