//! The ELF notes that hold the metadata.

use object::pod;

use crate::bytes::Reader;
use crate::elf::{self, Elf, LE, NoteHeader64};
use crate::error::{ensure, invalid};
use crate::{Result, limits};

const NT_AMD_HSA_METADATA: u32 = 10;
const NT_AMD_PAL_METADATA: u32 = 13;
const NT_AMDGPU_METADATA: u32 = 32;

/// The contents of each metadata note. A linker that splits its work writes several.
pub(super) fn metadata<'a>(elf: &Elf<'a>) -> Result<Vec<&'a [u8]>> {
    let sections = elf.sections_of_kind(elf::SHT_NOTE);
    let by_section = metadata_in(elf, sections.map(|section| section.data).collect())?;
    let segments = (elf.segments.iter())
        .filter(|segment| segment.p_type.get(LE) == elf::PT_NOTE)
        .map(|segment| {
            &elf.bytes[segment.p_offset.get(LE) as usize..][..segment.p_filesz.get(LE) as usize]
        });
    let by_segment = metadata_in(elf, segments.collect())?;
    // Some readers find the notes by segment and others by section.
    ensure!(
        by_segment == by_section || by_segment.is_empty() || by_section.is_empty(),
        "the note segments and the note sections hold different metadata"
    );
    let found = if by_segment.is_empty() {
        by_section
    } else {
        by_segment
    };
    ensure!(!found.is_empty(), "there is no metadata note");
    Ok(found)
}

fn metadata_in<'a>(elf: &Elf, parts: Vec<&'a [u8]>) -> Result<Vec<&'a [u8]>> {
    elf.check_total_size(parts.iter().copied())?;
    let mut found = Vec::new();
    for mut notes in parts {
        while !notes.is_empty() {
            let (header, rest) = pod::from_bytes::<NoteHeader64<LE>>(notes)
                .map_err(|()| invalid!("a note is cut off"))?;
            let mut fields = Reader::new(rest, "a note");
            let name = padded(&mut fields, header.n_namesz.get(LE))?;
            let contents = padded(&mut fields, header.n_descsz.get(LE))?;
            notes = &rest[rest.len() - fields.remaining()..];
            match (name, header.n_type.get(LE).0) {
                (b"AMDGPU\0", NT_AMDGPU_METADATA) => {
                    let size = contents.len() as u64;
                    limits::check("the size of a metadata note", size, limits::METADATA_SIZE)?;
                    found.push(contents);
                }
                // HIP would merge it with the metadata that we check.
                (b"AMD\0", NT_AMD_HSA_METADATA) | (b"AMD\0" | b"AMDGPU\0", NT_AMD_PAL_METADATA) => {
                    return Err(invalid!("a note has metadata of version 2, or for PAL"));
                }
                _ => {}
            }
        }
    }
    Ok(found)
}

fn padded<'a>(fields: &mut Reader<'a>, size: u32) -> Result<&'a [u8]> {
    Ok(&fields.take(u64::from(size).next_multiple_of(4))?[..size as usize])
}
