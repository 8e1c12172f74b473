//! ELF files whose tables, sections and names are known to lie in bounds.
//!
//! General ELF libraries forgive faults that GPU runtimes crash on, so the records are read here.

mod records;
mod strings;

pub(crate) use records::*;
use strings::Strings;

use crate::Result;
use crate::bytes::{self, lies_within};
use crate::container::Region;
use crate::error::{ensure, invalid};

pub(crate) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: Header,
    pub segments: Vec<ProgramHeader>,
    pub sections: Vec<NamedSection<'a>>,
}

pub(crate) struct NamedSection<'a> {
    pub name: &'a str,
    pub header: Section,
    /// Empty for a section that has no bytes in the file.
    pub data: &'a [u8],
}

pub(crate) struct NamedSymbol<'a> {
    pub name: &'a str,
    pub record: SymbolRecord,
}

fn read_table<R: Record>(
    file: Region,
    place: TablePlace,
    count: u64,
    what: &str,
) -> Result<Vec<R>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let TablePlace {
        offset, entry_size, ..
    } = place;
    ensure!(
        u64::from(entry_size) == R::SIZE,
        "{what} has entries of {entry_size} bytes, not {}",
        R::SIZE
    );
    R::read_all(
        &file
            .part(offset, count.saturating_mul(R::SIZE), what)?
            .read()?,
    )
}

pub(crate) fn read_sections(file: Region, header: &Header) -> Result<Vec<Section>> {
    let place = header.sections;
    let read = |count| read_table::<Section>(file, place, count, "the section table");
    match place.count {
        // A count too large for the header is kept in the first section.
        0 if place.offset != 0 => read(read(1)?[0].size),
        count => read(count.into()),
    }
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (file, header) = (Region::of(bytes), Header::parse(bytes)?);
        let count = header.segments.count.into();
        let segments: Vec<ProgramHeader> =
            read_table(file, header.segments, count, "the segment table")?;
        let sections = name_sections(bytes, &header, read_sections(file, &header)?)?;
        for (index, segment) in segments.iter().enumerate() {
            file.part(
                segment.offset,
                segment.file_size,
                format_args!("segment {index}"),
            )?;
        }
        Ok(Self {
            bytes,
            header,
            segments,
            sections,
        })
    }

    pub fn sections_of_kind(&self, kind: u32) -> impl Iterator<Item = &NamedSection<'a>> {
        self.sections
            .iter()
            .filter(move |section| section.header.kind == kind)
    }

    /// The section that `section` links to, which must be of the given kind.
    pub fn linked(
        &self,
        section: &NamedSection,
        kind: u32,
        what: &str,
    ) -> Result<&NamedSection<'a>> {
        let linked = self.sections.get(section.header.link as usize);
        let linked = linked.filter(|linked| linked.header.kind == kind);
        linked.ok_or_else(|| invalid!("section `{}` does not link to {what}", section.name))
    }

    /// The symbols of the one table of a kind, or none if there is no such table.
    pub fn symbols(&self, kind: u32) -> Result<Vec<NamedSymbol<'a>>> {
        let mut tables = self.sections_of_kind(kind);
        let Some(table) = tables.next() else {
            return Ok(Vec::new());
        };
        ensure!(
            tables.next().is_none(),
            "symbol table `{}` is repeated",
            table.name
        );
        let mut names = Strings::new(self.linked(table, SHT_STRTAB, "a string table")?.data);
        let named = |(index, record): (usize, SymbolRecord)| {
            let name = names.get(record.name_offset);
            let name = name.map_err(|error| {
                error.within(format_args!("symbol {index} of `{}`", table.name))
            })?;
            Ok(NamedSymbol { name, record })
        };
        table
            .records()?
            .into_iter()
            .enumerate()
            .map(named)
            .collect()
    }
}

impl NamedSection<'_> {
    pub fn records<R: Record>(&self) -> Result<Vec<R>> {
        ensure!(
            self.header.entry_size == R::SIZE && self.header.size.is_multiple_of(R::SIZE),
            "section `{}` does not consist of {}-byte entries",
            self.name,
            R::SIZE
        );
        R::read_all(self.data)
    }
}

fn name_sections<'a>(
    file: &'a [u8],
    header: &Header,
    sections: Vec<Section>,
) -> Result<Vec<NamedSection<'a>>> {
    let names = (sections.get(usize::from(header.section_names)))
        .filter(|names| names.kind == SHT_STRTAB)
        .ok_or_else(|| invalid!("the header does not point to a table of section names"))?;
    let names = bytes::slice(file, names.offset, names.size);
    let mut names =
        Strings::new(names.ok_or_else(|| invalid!("the table of section names is cut off"))?);
    let count = sections.len();

    let named = |(index, header): (usize, Section)| {
        let name = names.get(header.name_offset);
        let name = name.map_err(|error| error.within(format_args!("section {index}")))?;
        let (offset, size) = (header.offset, header.file_size());
        ensure!(
            lies_within(offset, size, 0, file.len() as u64),
            "section `{name}` lies past the end of the file: it takes {size} bytes at offset \
             {offset}, and the file has {}",
            file.len()
        );
        let data = &file[offset as usize..][..size as usize];
        ensure!(
            (header.link as usize) < count,
            "section `{name}` links to a section that does not exist"
        );
        ensure!(
            header.kind != SHT_STRTAB || data.last() == Some(&0),
            "string table `{name}` does not end in NUL"
        );
        Ok(NamedSection { name, header, data })
    };
    sections.into_iter().enumerate().map(named).collect()
}
