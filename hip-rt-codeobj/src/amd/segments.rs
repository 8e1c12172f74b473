//! Loadable segments, and the sections in them.

use crate::bytes::lies_within;
use crate::elf::{self, Elf, NamedSection};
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
        if header.kind != elf::PT_LOAD {
            continue;
        }
        // The loader sizes its allocation by the last segment, and counts from the first.
        ensure!(
            !segments.is_empty() || header.address == 0,
            "the first segment is not at address 0"
        );
        ensure!(
            header.address >= end,
            "segment {index} overlaps or precedes the one before it"
        );
        ensure!(
            header.file_size <= header.memory_size,
            "segment {index} is larger in the file than in memory"
        );
        ensure!(
            is_alignment(header.align),
            "segment {index} has an alignment of {}",
            header.align
        );
        end = header.address.saturating_add(header.memory_size);
        limits::check("the loaded size of a code object", end, limits::LOADED_SIZE)?;
        segments.push(Segment {
            address: header.address,
            size: header.memory_size,
            file_offset: header.offset,
            file_size: header.file_size,
            writable: header.flags & elf::PF_W != 0,
            executable: header.flags & elf::PF_X != 0,
        });
    }
    ensure!(!segments.is_empty(), "there is no loadable segment");
    let segments = Segments(segments);
    elf.sections
        .iter()
        .try_for_each(|section| check_section(section, &segments))?;
    Ok(segments)
}

fn is_alignment(align: u64) -> bool {
    align == 0 || align.is_power_of_two()
}

fn check_section(section: &NamedSection, segments: &Segments) -> Result<()> {
    let NamedSection { name, header, .. } = section;
    ensure!(
        is_alignment(header.align),
        "section `{name}` has an alignment of {}",
        header.align
    );
    if !header.is_allocated() || header.size == 0 {
        return Ok(());
    }
    (segments.containing(header.address, header.size))
        .ok_or_else(|| invalid!("section `{name}` lies in no loadable segment"))?;
    ensure!(
        header.kind == elf::SHT_NOBITS
            || segments.file_offset(header.address, header.size) == Some(header.offset),
        "section `{name}` and its segment disagree on where it is in the file"
    );
    Ok(())
}
