//! From the address of an instruction to its line of source.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gimli::constants as dw;

use super::{Attribute, Dwarf, Unit, for_each_unit, text};
use crate::limits;

/// A place in a source file. It displays as `file:line`, followed by the calls that led there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file, as the compiler was given it.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
    /// The call that this code was inlined at, if it was.
    pub inlined_at: Option<Arc<SourceLine>>,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.inlined_at
            .iter()
            .try_for_each(|call| write!(f, ", inlined at {call}"))
    }
}

/// A file and a line.
type Place = (Arc<str>, u32);

#[derive(Default)]
pub(super) struct LineTable {
    /// Ordered by address. Each row holds up to the next, and `None` marks a gap.
    rows: Vec<(u64, Option<Place>)>,
    /// Inlined code and its call, callers before their callees.
    inlined: Vec<(Range<u64>, Arc<SourceLine>)>,
}

impl LineTable {
    pub fn read(dwarf: &Dwarf) -> Self {
        let mut table = Self::default();
        // The rows before a fault are still right.
        let _ = for_each_unit(dwarf, |unit| {
            let mut files = Files {
                unit,
                paths: HashMap::new(),
            };
            table.read_rows(&mut files)?;
            table.read_inlined(&mut files)
        });
        table
            .rows
            .sort_by_key(|(address, place)| (*address, place.is_some()));
        table
    }

    fn read_rows(&mut self, files: &mut Files) -> gimli::Result<()> {
        let Some(program) = files.unit.line_program.clone() else {
            return Ok(());
        };
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            let line = row.line().filter(|_| !row.end_sequence());
            let place = line.and_then(|line| files.place(row.file_index(), line.get()));
            // Of several rows at one address, the last is the one that covers any code.
            self.rows
                .pop_if(|(address, earlier)| *address == row.address() && earlier.is_some());
            self.rows.push((row.address(), place));
        }
        Ok(())
    }

    fn read_inlined(&mut self, files: &mut Files) -> gimli::Result<()> {
        let unit = files.unit;
        // Range lists can be shared, so a small file could list any number.
        let most = self.inlined.len() + unit.unit_length() + 16 * self.rows.len();
        let mut callers: Vec<(isize, Arc<SourceLine>)> = Vec::new();
        let mut cursor = unit.entries();
        while let Some(entry) = cursor.next_dfs()? {
            callers.truncate(callers.partition_point(|(depth, _)| *depth < entry.depth()));
            if entry.tag() != dw::DW_TAG_inlined_subroutine
                || callers.len() as u64 == limits::NESTING
            {
                continue;
            }
            let line = entry
                .attr(dw::DW_AT_call_line)
                .and_then(|line| line.udata_value());
            let (Some(Attribute::FileIndex(file)), Some(line)) =
                (entry.attr_value(dw::DW_AT_call_file), line)
            else {
                continue;
            };
            let Some((file, line)) = files.place(file, line) else {
                continue;
            };
            let inlined_at = callers.last().map(|(_, caller)| Arc::clone(caller));
            let call = Arc::new(SourceLine {
                file,
                line,
                inlined_at,
            });
            let mut ranges = unit.die_ranges(entry)?;
            while self.inlined.len() < most
                && let Some(range) = ranges.next()?
            {
                self.inlined
                    .push((range.begin..range.end, Arc::clone(&call)));
            }
            callers.push((entry.depth(), call));
        }
        Ok(())
    }

    pub fn find(&self, address: u64) -> Option<SourceLine> {
        let row = self
            .rows
            .partition_point(|(start, _)| *start <= address)
            .checked_sub(1)?;
        let (file, line) = self.rows[row].1.clone()?;
        let call = self
            .inlined
            .iter()
            .rfind(|(range, _)| range.contains(&address));
        Some(SourceLine {
            file,
            line,
            inlined_at: call.map(|(_, call)| Arc::clone(call)),
        })
    }
}

/// The paths of one unit's files.
struct Files<'u, 'a> {
    unit: Unit<'u, 'a>,
    paths: HashMap<u64, Option<Arc<str>>>,
}

impl Files<'_, '_> {
    fn place(&mut self, file: u64, line: u64) -> Option<Place> {
        let path = self
            .paths
            .entry(file)
            .or_insert_with(|| path(self.unit, file));
        Some((path.clone()?, line.try_into().ok()?))
    }
}

fn path(unit: Unit, index: u64) -> Option<Arc<str>> {
    let header = unit.unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let name = text(unit, file.path_name())?;
    // Directory 0 is where the compiler ran.
    let is_whole = file.directory_index() == 0 || name.starts_with('/');
    match file
        .directory(header)
        .filter(|_| !is_whole)
        .and_then(|directory| text(unit, directory))
    {
        Some(directory) => Some(format!("{directory}/{name}").into()),
        None => Some(name.into()),
    }
}
