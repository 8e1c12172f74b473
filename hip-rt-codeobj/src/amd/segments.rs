//! Loadable segments, and the sections in them.

use crate::bytes::lies_within;
use crate::elf::{self, Elf, LE, Section};
use crate::error::{ensure, invalid};
use crate::{Result, Segment, limits};

/// Segments that ascend and do not overlap.
pub(super) struct Segments(Vec<Segment>);

impl Segments {
    /// The segment that holds all `size` bytes at `address`.
    pub fn containing(&self, address: u64, size: u64) -> Option<&Segment> {
        let after = self.0.partition_point(|segment| segment.address <= address);
        let segment = &self.0[after.checked_sub(1)?];
        lies_within(address, size, segment.address, segment.size).then_some(segment)
    }

    /// Where the file holds the `size` bytes at `address`, if it holds them all.
    pub fn file_offset(&self, address: u64, size: u64) -> Option<u64> {
        let segment = self.containing(address, size)?;
        lies_within(address, size, segment.address, segment.file_size)
            .then(|| segment.file_offset + (address - segment.address))
    }

    pub fn into_vec(self) -> Vec<Segment> {
        self.0
    }
}

pub(super) fn read(elf: &Elf) -> Result<Segments> {
    let mut segments = Vec::new();
    let mut end = 0;
    for (index, header) in elf.segments.iter().enumerate() {
        if header.p_type.get(LE) != elf::PT_LOAD {
            continue;
        }
        let flags = header.p_flags.get(LE);
        let segment = Segment {
            address: header.p_vaddr.get(LE),
            size: header.p_memsz.get(LE),
            file_offset: header.p_offset.get(LE),
            file_size: header.p_filesz.get(LE),
            writable: flags.contains(elf::PF_W),
            executable: flags.contains(elf::PF_X),
        };
        // The loader sizes its allocation by the last segment, and counts from the first.
        ensure!(
            !segments.is_empty() || segment.address == 0,
            "the first segment is not at address 0"
        );
        ensure!(
            segment.address >= end,
            "segment {index} overlaps or precedes the one before it"
        );
        ensure!(
            segment.file_size <= segment.size,
            "segment {index} is larger in the file than in memory"
        );
        end = segment.address.saturating_add(segment.size);
        limits::check("the loaded size of a code object", end, limits::LOADED_SIZE)?;
        segments.push(segment);
    }
    ensure!(!segments.is_empty(), "there is no loadable segment");
    let segments = Segments(segments);
    elf.sections
        .iter()
        .try_for_each(|section| check_section(section, &segments))?;
    Ok(segments)
}

/// The loader finds a symbol by its section, and copies it by its segment.
fn check_section(section: &Section, segments: &Segments) -> Result<()> {
    let (name, address, size) = (&section.name, section.address(), section.size());
    if !section.has_flag(elf::SHF_ALLOC) || size == 0 {
        return Ok(());
    }
    (segments.containing(address, size))
        .ok_or_else(|| invalid!("section `{name}` lies in no loadable segment"))?;
    ensure!(
        section.kind() == elf::SHT_NOBITS
            || segments.file_offset(address, size) == Some(section.offset()),
        "section `{name}` and its segment disagree on where it is in the file"
    );
    Ok(())
}
