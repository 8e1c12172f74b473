//! The ELF header: version, target and length.

use super::processors;
use crate::elf::{self, Elf, Header, ProgramHeader, Record, Section};
use crate::error::{ensure, invalid};
use crate::{Error, Result, Target};

const OS_ABI_HSA: u8 = 64;

/// Checks the header, and returns the code object version.
pub(super) fn check(header: &Header) -> Result<u32> {
    let unsupported = |reason: String| Err(Error::Unsupported(reason));
    let version = u32::from(header.abi_version) + 2;
    if header.machine != elf::EM_AMDGPU {
        return unsupported(format!(
            "the code is for ELF machine {}, not for an AMD GPU",
            header.machine
        ));
    }
    if header.os_abi != OS_ABI_HSA {
        return unsupported(format!(
            "the code is for OS ABI {}, which HIP cannot load; build it for `amdgcn-amd-amdhsa`",
            header.os_abi
        ));
    }
    if header.kind == elf::ET_REL {
        return unsupported("the code object is not linked; link it with `ld.lld -shared`".into());
    }
    if !(4..=6).contains(&version) {
        return unsupported(format!(
            "code object version {version} is not supported; rebuild with \
             `-mcode-object-version=` 4, 5 or 6"
        ));
    }
    ensure!(
        header.kind == elf::ET_DYN,
        "the ELF type is {}, not a shared object",
        header.kind
    );
    ensure!(header.elf_versions == (1, 1), "the ELF version is not 1");
    for (name, table) in [("segment", header.segments), ("section", header.sections)] {
        ensure!(table.count > 0, "the {name} table is empty");
        ensure!(
            table.offset >= Header::SIZE,
            "the {name} table overlaps the header"
        );
        ensure!(
            table.offset.is_multiple_of(8),
            "the {name} table is not 8-aligned"
        );
    }
    Ok(version)
}

/// Checks that everything lies within the length that HIP works out for itself: the end of
/// whatever starts last, be it the section table or a section with no bytes in the file.
pub(super) fn check_length(elf: &Elf) -> Result<()> {
    let Header {
        segments, sections, ..
    } = elf.header;
    let mut parts = vec![
        (0, Header::SIZE, "the header"),
        (
            segments.offset,
            u64::from(segments.count) * ProgramHeader::SIZE,
            "the segment table",
        ),
    ];
    let mut last = (
        sections.offset,
        u64::from(sections.count) * Section::SIZE,
        "the section table",
    );
    parts.push(last);
    for section in &elf.sections {
        let header = &section.header;
        ensure!(
            header.kind != elf::SHT_NULL || (header.offset, header.size) == (0, 0),
            "a null section has contents"
        );
        let part = (header.offset, header.file_size(), section.name);
        if header.offset > last.0 {
            last = part;
        }
        parts.push(part);
    }

    let (length, last_name) = (last.0 + last.1, last.2);
    parts.retain(|&(_, size, _)| size > 0);
    parts.sort_unstable();
    for pair in parts.windows(2) {
        let ((offset, size, name), (next_offset, _, next_name)) = (pair[0], pair[1]);
        ensure!(
            offset + size <= next_offset,
            "`{name}` and `{next_name}` overlap in the file"
        );
    }
    let segment_ends = elf
        .segments
        .iter()
        .map(|segment| segment.offset + segment.file_size);
    let mut ends = parts
        .iter()
        .map(|(offset, size, _)| offset + size)
        .chain(segment_ends);
    ensure!(
        ends.all(|end| end <= length),
        "the file goes on after `{last_name}`, which starts last"
    );
    Ok(())
}

/// The target in `e_flags`. The metadata's spelling serves for a processor newer than our table.
pub(super) fn target(header: &Header, in_metadata: Option<&str>) -> Result<Target> {
    let [machine, features, _, generic_version] = header.flags.to_le_bytes();
    let stated = in_metadata.and_then(|text| text.parse::<Target>().ok());
    let stated = stated.filter(|target| !target.is_nvidia());
    let stated = stated.as_ref().map(Target::processor);
    let processor = (processors::name(machine).or(stated))
        .ok_or_else(|| invalid!("processor {machine:#x} is unknown"))?;
    if let Some(stated) = stated {
        ensure!(
            stated == processor,
            "the header is for {processor}, but the metadata for {stated}"
        );
    }
    let setting = |bits: u8| (bits & 2 != 0).then_some(bits & 1 != 0);
    let target = Target::new(processor, setting(features >> 2), setting(features));
    ensure!(
        !target.is_generic() || generic_version > 0,
        "generic target {target} has no version"
    );
    Ok(target)
}
