//! The ELF notes that hold the metadata.

use crate::bytes::Reader;
use crate::elf::{self, Elf};
use crate::error::ensure;
use crate::{Result, limits};

const NT_AMDGPU_METADATA: u32 = 32;

/// The contents of each metadata note. A linker that splits its work writes several.
pub(super) fn metadata<'a>(elf: &Elf<'a>) -> Result<Vec<&'a [u8]>> {
    // Some readers find the notes by segment and others by section.
    let sections = || elf.sections_of_kind(elf::SHT_NOTE);
    let segments = elf
        .segments
        .iter()
        .filter(|segment| segment.kind == elf::PT_NOTE);
    ensure!(
        merged(segments.map(|segment| (segment.offset, segment.file_size)))
            == merged(sections().map(|section| (section.header.offset, section.header.size))),
        "the note segments and the note sections cover different bytes"
    );

    let mut found = Vec::new();
    for section in sections() {
        let mut notes = Reader::new(section.data, "a note");
        while notes.remaining() > 0 {
            let (name_size, size, kind) = (notes.u32()?, notes.u32()?, notes.u32()?);
            let (name, contents) = (padded(&mut notes, name_size)?, padded(&mut notes, size)?);
            ensure!(
                name != b"AMD\0",
                "a note is in the format of code object version 2"
            );
            if name == b"AMDGPU\0" && kind == NT_AMDGPU_METADATA {
                limits::check(
                    "the size of a metadata note",
                    size.into(),
                    limits::METADATA_SIZE,
                )?;
                found.push(contents);
            }
        }
    }
    ensure!(!found.is_empty(), "there is no metadata note");
    Ok(found)
}

fn padded<'a>(notes: &mut Reader<'a>, size: u32) -> Result<&'a [u8]> {
    Ok(&notes.take(u64::from(size).next_multiple_of(4))?[..size as usize])
}

/// Sorts ranges given as offset and size, and joins those that touch.
fn merged(ranges: impl Iterator<Item = (u64, u64)>) -> Vec<(u64, u64)> {
    let mut ranges: Vec<_> = ranges.filter(|&(_, size)| size > 0).collect();
    ranges.sort_unstable();
    ranges.dedup_by(|next, previous| {
        let touches = previous.0 + previous.1 == next.0;
        if touches {
            previous.1 += next.1;
        }
        touches
    });
    ranges
}
