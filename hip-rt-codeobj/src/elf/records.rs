//! The fixed-size records of a 64-bit, little-endian ELF file, unchecked.

use crate::bytes::Reader;
use crate::{Error, Result};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

pub(crate) const ET_REL: u16 = 1;
pub(crate) const ET_DYN: u16 = 3;
pub(crate) const EM_CUDA: u16 = 190;
pub(crate) const EM_AMDGPU: u16 = 224;

pub(crate) const PT_LOAD: u32 = 1;
pub(crate) const PT_NOTE: u32 = 4;
pub(crate) const PF_X: u32 = 1;
pub(crate) const PF_W: u32 = 2;

pub(crate) const SHT_NULL: u32 = 0;
pub(crate) const SHT_SYMTAB: u32 = 2;
pub(crate) const SHT_STRTAB: u32 = 3;
pub(crate) const SHT_RELA: u32 = 4;
pub(crate) const SHT_NOTE: u32 = 7;
pub(crate) const SHT_NOBITS: u32 = 8;
pub(crate) const SHT_REL: u32 = 9;
pub(crate) const SHT_DYNSYM: u32 = 11;
pub(crate) const SHT_RELR: u32 = 19;
pub(crate) const SHF_ALLOC: u64 = 2;
pub(crate) const SHF_COMPRESSED: u64 = 0x800;

pub(crate) const SHN_UNDEF: u16 = 0;
pub(crate) const SHN_ABS: u16 = 0xfff1;
pub(crate) const SHN_XINDEX: u16 = 0xffff;

pub(crate) const STB_LOCAL: u8 = 0;
pub(crate) const STT_OBJECT: u8 = 1;
pub(crate) const STT_FUNC: u8 = 2;

/// A record of which a table holds many.
pub(crate) trait Record: Sized {
    const SIZE: u64;

    fn read(fields: &mut Reader) -> Result<Self>;

    fn read_all(table: &[u8]) -> Result<Vec<Self>> {
        let records = table.chunks(Self::SIZE as usize);
        records
            .map(|record| Self::read(&mut Reader::new(record, "a table's last entry")))
            .collect()
    }
}

/// Where the file header says that a table is.
#[derive(Clone, Copy)]
pub(crate) struct TablePlace {
    pub offset: u64,
    pub entry_size: u16,
    pub count: u16,
}

pub(crate) struct Header {
    pub os_abi: u8,
    pub abi_version: u8,
    pub kind: u16,
    pub machine: u16,
    /// `EI_VERSION` and `e_version`.
    pub elf_versions: (u8, u32),
    pub flags: u32,
    pub segments: TablePlace,
    pub sections: TablePlace,
    pub section_names: u16,
}

impl Header {
    pub const SIZE: u64 = 64;

    pub fn parse(file: &[u8]) -> Result<Self> {
        let mut fields = Reader::new(file, "the ELF header");
        let [
            _,
            _,
            _,
            _,
            class,
            order,
            ident_version,
            os_abi,
            abi_version,
            ..,
        ] = fields.array::<16>()?;
        if (class, order) != (2, 1) {
            let reason = "not a GPU code object: it is an ELF file, but not 64-bit little-endian";
            return Err(Error::Unsupported(reason.to_owned()));
        }
        let (kind, machine, version) = (fields.u16()?, fields.u16()?, fields.u32()?);
        let (_entry, segments_at, sections_at) = (fields.u64()?, fields.u64()?, fields.u64()?);
        let (flags, _header_size) = (fields.u32()?, fields.u16()?);
        let mut table = |offset| {
            Ok::<_, Error>(TablePlace {
                offset,
                entry_size: fields.u16()?,
                count: fields.u16()?,
            })
        };
        Ok(Self {
            os_abi,
            abi_version,
            kind,
            machine,
            elf_versions: (ident_version, version),
            flags,
            segments: table(segments_at)?,
            sections: table(sections_at)?,
            section_names: fields.u16()?,
        })
    }
}

pub(crate) struct ProgramHeader {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

impl Record for ProgramHeader {
    const SIZE: u64 = 56;

    fn read(fields: &mut Reader) -> Result<Self> {
        let (kind, flags, offset) = (fields.u32()?, fields.u32()?, fields.u64()?);
        let (address, _physical_address) = (fields.u64()?, fields.u64()?);
        let (file_size, memory_size, align) = (fields.u64()?, fields.u64()?, fields.u64()?);
        Ok(Self {
            kind,
            flags,
            offset,
            address,
            file_size,
            memory_size,
            align,
        })
    }
}

pub(crate) struct Section {
    pub name_offset: u32,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

impl Section {
    pub fn is_allocated(&self) -> bool {
        self.flags & SHF_ALLOC != 0
    }

    /// Bytes that it takes in the file.
    pub fn file_size(&self) -> u64 {
        if matches!(self.kind, SHT_NULL | SHT_NOBITS) {
            0
        } else {
            self.size
        }
    }
}

impl Record for Section {
    const SIZE: u64 = 64;

    fn read(fields: &mut Reader) -> Result<Self> {
        Ok(Self {
            name_offset: fields.u32()?,
            kind: fields.u32()?,
            flags: fields.u64()?,
            address: fields.u64()?,
            offset: fields.u64()?,
            size: fields.u64()?,
            link: fields.u32()?,
            info: fields.u32()?,
            align: fields.u64()?,
            entry_size: fields.u64()?,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct SymbolRecord {
    pub name_offset: u32,
    pub binding: u8,
    pub kind: u8,
    pub other: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl Record for SymbolRecord {
    const SIZE: u64 = 24;

    fn read(fields: &mut Reader) -> Result<Self> {
        let (name_offset, info, other) = (fields.u32()?, fields.u8()?, fields.u8()?);
        Ok(Self {
            name_offset,
            binding: info >> 4,
            kind: info & 0xf,
            other,
            section: fields.u16()?,
            value: fields.u64()?,
            size: fields.u64()?,
        })
    }
}

pub(crate) struct Rela {
    pub address: u64,
    pub kind: u32,
    pub symbol: u32,
    pub addend: u64,
}

impl Record for Rela {
    const SIZE: u64 = 24;

    fn read(fields: &mut Reader) -> Result<Self> {
        Ok(Self {
            address: fields.u64()?,
            kind: fields.u32()?,
            symbol: fields.u32()?,
            addend: fields.u64()?,
        })
    }
}
