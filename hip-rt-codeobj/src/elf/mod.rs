//! ELF files whose tables, sections and names are known to lie in bounds.
//!
//! The records are `object`'s. Its `read` module would make them cost 6% of a cold build, not 3%.

mod strings;

use std::borrow::Cow;

pub(crate) use object::LittleEndian as LE;
pub(crate) use object::elf::*;
use object::pod::{self, Pod};
use strings::Strings;

use crate::bytes::{self, lies_within};
use crate::error::{Error, Result, ensure, invalid};
use crate::source::Region;

pub(crate) const HEADER_SIZE: u64 = size_of::<Header>() as u64;

pub(crate) type Header = FileHeader64<LE>;

pub(crate) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: Header,
    pub segments: Vec<ProgramHeader64<LE>>,
    pub sections: Vec<Section<'a>>,
}

pub(crate) struct Section<'a> {
    pub name: Cow<'a, str>,
    pub header: SectionHeader64<LE>,
    /// Empty for a section that has no bytes in the file.
    pub data: &'a [u8],
}

pub(crate) struct NamedSymbol<'a> {
    pub name: Cow<'a, str>,
    pub record: &'a Sym64<LE>,
}

pub(crate) fn header(file: &[u8]) -> Result<Header> {
    let (header, _) =
        pod::from_bytes::<Header>(file).map_err(|()| invalid!("the ELF header is cut off"))?;
    if (header.e_ident.class, header.e_ident.data) != (ELFCLASS64, ELFDATA2LSB) {
        let reason = "not a GPU code object: it is an ELF file, but not 64-bit little-endian";
        return Err(Error::Unsupported(reason.to_owned()));
    }
    Ok(*header)
}

fn read_table<R: Pod>(
    file: Region,
    offset: u64,
    entry_size: u16,
    count: u64,
    what: &str,
) -> Result<Vec<R>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let size = size_of::<R>();
    ensure!(
        usize::from(entry_size) == size,
        "{what} has entries of {entry_size} bytes, not {size}"
    );
    let table = file.part(offset, count.saturating_mul(size as u64), what)?;
    let table = table.read()?;
    Ok(pod::slice_from_all_bytes(&table)
        .unwrap_or_default()
        .to_vec())
}

pub(crate) fn read_sections(file: Region, header: &Header) -> Result<Vec<SectionHeader64<LE>>> {
    let (offset, entry_size) = (header.e_shoff.get(LE), header.e_shentsize.get(LE));
    let read = |count| {
        read_table::<SectionHeader64<LE>>(file, offset, entry_size, count, "the section table")
    };
    match header.e_shnum.get(LE) {
        // A count too large for the header is kept in the first section.
        0 if offset != 0 => read(read(1)?[0].sh_size.get(LE)),
        count => read(count.into()),
    }
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (file, header) = (Region::of(bytes), header(bytes)?);
        let segments: Vec<ProgramHeader64<LE>> = read_table(
            file,
            header.e_phoff.get(LE),
            header.e_phentsize.get(LE),
            header.e_phnum.get(LE).into(),
            "the segment table",
        )?;
        let sections = name_sections(bytes, &header, read_sections(file, &header)?)?;
        for (index, segment) in segments.iter().enumerate() {
            let (offset, size) = (segment.p_offset.get(LE), segment.p_filesz.get(LE));
            file.part(offset, size, format_args!("segment {index}"))?;
        }
        Ok(Self {
            bytes,
            header,
            segments,
            sections,
        })
    }

    pub fn sections_of_kind(&self, kind: SectionType) -> impl Iterator<Item = &Section<'a>> {
        self.sections
            .iter()
            .filter(move |section| section.kind() == kind)
    }

    /// Refuses sections that share their bytes so often that reading them all would take too long.
    pub fn check_total_size<'s>(&self, sections: impl Iterator<Item = &'s [u8]>) -> Result<()> {
        let total = sections.map(<[u8]>::len).fold(0, usize::saturating_add);
        ensure!(
            total <= self.bytes.len(),
            "its sections overlap in the file"
        );
        Ok(())
    }

    /// The section that `section` links to, which must be of the given kind.
    pub fn linked(&self, section: &Section, kind: SectionType, what: &str) -> Result<&Section<'a>> {
        let linked = self.sections.get(section.header.sh_link.get(LE) as usize);
        let linked = linked.filter(|linked| linked.kind() == kind);
        linked.ok_or_else(|| invalid!("section `{}` does not link to {what}", section.name))
    }

    /// The section that `symbol` is defined in.
    pub fn section_of(&self, symbol: &NamedSymbol) -> Result<&Section<'a>> {
        let name = &symbol.name;
        (self.sections.get(usize::from(symbol.section().0)))
            .ok_or_else(|| invalid!("symbol `{name}` is in a section that does not exist"))
    }

    /// The symbols of the one table of a kind, or none if there is no such table.
    pub fn symbols(&self, kind: SectionType) -> Result<Vec<NamedSymbol<'a>>> {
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
        let named = |(index, record): (usize, &'a Sym64<LE>)| {
            let name = names.get(record.st_name.get(LE)).map_err(|error| {
                error.within(format_args!("symbol {index} of `{}`", table.name))
            })?;
            Ok(NamedSymbol { name, record })
        };
        table.records()?.iter().enumerate().map(named).collect()
    }
}

impl<'a> Section<'a> {
    pub fn kind(&self) -> SectionType {
        self.header.sh_type.get(LE)
    }

    pub fn has_flag(&self, flag: SectionFlags) -> bool {
        self.header.sh_flags.get(LE).contains(flag)
    }

    pub fn address(&self) -> u64 {
        self.header.sh_addr.get(LE)
    }

    pub fn offset(&self) -> u64 {
        self.header.sh_offset.get(LE)
    }

    /// Its size in memory.
    pub fn size(&self) -> u64 {
        self.header.sh_size.get(LE)
    }

    pub fn records<R: Pod>(&self) -> Result<&'a [R]> {
        let (name, size) = (&self.name, size_of::<R>());
        (pod::slice_from_all_bytes(self.data).ok())
            .filter(|_| self.header.sh_entsize.get(LE) == size as u64)
            .ok_or_else(|| invalid!("section `{name}` does not consist of {size}-byte entries"))
    }
}

impl NamedSymbol<'_> {
    pub fn kind(&self) -> SymbolType {
        self.record.st_type()
    }

    pub fn section(&self) -> SymbolSection {
        self.record.st_shndx.get(LE)
    }

    pub fn address(&self) -> u64 {
        self.record.st_value.get(LE)
    }

    pub fn size(&self) -> u64 {
        self.record.st_size.get(LE)
    }
}

fn name_sections<'a>(
    file: &'a [u8],
    header: &Header,
    sections: Vec<SectionHeader64<LE>>,
) -> Result<Vec<Section<'a>>> {
    let names = (sections.get(usize::from(header.e_shstrndx.get(LE).0)))
        .filter(|names| names.sh_type.get(LE) == SHT_STRTAB)
        .ok_or_else(|| invalid!("the header does not point to a table of section names"))?;
    let names = bytes::slice(file, names.sh_offset.get(LE), names.sh_size.get(LE));
    let mut names =
        Strings::new(names.ok_or_else(|| invalid!("the table of section names is cut off"))?);

    let named = |(index, header): (usize, SectionHeader64<LE>)| {
        let name = names.get(header.sh_name.get(LE));
        let name = name.map_err(|error| error.within(format_args!("section {index}")))?;
        let (kind, offset) = (header.sh_type.get(LE), header.sh_offset.get(LE));
        let size = match kind {
            SHT_NULL | SHT_NOBITS => 0,
            _ => header.sh_size.get(LE),
        };
        ensure!(
            lies_within(offset, size, 0, file.len() as u64),
            "section `{name}` lies past the end of the file: it takes {size} bytes at offset \
             {offset}, and the file has {}",
            file.len()
        );
        let data = &file[offset as usize..][..size as usize];
        ensure!(
            kind != SHT_STRTAB || data.last() == Some(&0),
            "string table `{name}` does not end in NUL"
        );
        Ok(Section { name, header, data })
    };
    sections.into_iter().enumerate().map(named).collect()
}
