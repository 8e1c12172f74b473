//! The ELF header: version, target and length.

use crate::elf::{self, Elf, Header, LE};
use crate::error::ensure;
use crate::target::amd::processor_name;
use crate::{Error, Result, Target};

const OS_ABI_HSA: u8 = 64;

/// Checks the header, and returns the code object version.
pub(super) fn check(header: &Header) -> Result<u32> {
    let unsupported = |reason: String| Err(Error::Unsupported(reason));
    let (machine, kind) = (header.e_machine.get(LE), header.e_type.get(LE));
    let version = u32::from(header.e_ident.abi_version) + 2;
    if machine != elf::EM_AMDGPU {
        return unsupported(format!(
            "the code is for ELF machine {}, not for an AMD GPU",
            machine.0
        ));
    }
    if header.e_ident.os_abi.0 != OS_ABI_HSA {
        return unsupported(format!(
            "the code is for OS ABI {}, which HIP cannot load; build it for `amdgcn-amd-amdhsa`",
            header.e_ident.os_abi.0
        ));
    }
    if kind == elf::ET_REL {
        return unsupported("the code object is not linked; link it with `ld.lld -shared`".into());
    }
    if !(4..=6).contains(&version) {
        return unsupported(format!(
            "code object version {version} is not supported; rebuild with \
             `-mcode-object-version=` 4, 5 or 6"
        ));
    }
    ensure!(
        kind == elf::ET_DYN,
        "the ELF type is {}, not a shared object",
        kind.0
    );
    // With any other, HIP takes the file to be empty.
    ensure!(
        header.e_ident.version == elf::EV_CURRENT && header.e_version.get(LE) == 1,
        "the ELF version is not 1"
    );
    for (name, offset, count) in [
        ("segment", header.e_phoff, header.e_phnum),
        ("section", header.e_shoff, header.e_shnum),
    ] {
        ensure!(
            count.get(LE) > 0 && offset.get(LE) > 0,
            "the {name} table is empty"
        );
        ensure!(
            offset.get(LE).is_multiple_of(8),
            "the {name} table is not 8-aligned"
        );
    }
    Ok(version)
}

/// Checks that everything lies within the length that HIP works out for itself: the end of
/// whatever starts last, be it the section table or a section with no bytes in the file.
pub(super) fn check_length(elf: &Elf) -> Result<()> {
    let table = |offset: u64, count: usize, entry_size: u16| {
        (offset, offset + count as u64 * u64::from(entry_size))
    };
    let header = &elf.header;
    let section_table = table(
        header.e_shoff.get(LE),
        elf.sections.len(),
        header.e_shentsize.get(LE),
    );
    let segment_table = table(
        header.e_phoff.get(LE),
        elf.segments.len(),
        header.e_phentsize.get(LE),
    );
    let mut needed = elf::HEADER_SIZE.max(section_table.1).max(segment_table.1);
    for segment in &elf.segments {
        needed = needed.max(segment.p_offset.get(LE) + segment.p_filesz.get(LE));
    }

    let ((mut last_start, mut length), mut last) = (section_table, "the section table");
    for (index, section) in elf.sections.iter().enumerate() {
        // The loader follows a null pointer for any other.
        ensure!(
            section.kind() != elf::SHT_NULL || (index, section.offset()) == (0, 0),
            "section {index} is null"
        );
        let end = section.offset() + section.data.len() as u64;
        if !section.data.is_empty() {
            needed = needed.max(end);
        }
        if section.offset() > last_start {
            (last_start, length, last) = (section.offset(), end, &section.name);
        }
    }
    ensure!(
        needed <= length,
        "the file goes on after `{last}`, which starts last"
    );
    Ok(())
}

/// The target in `e_flags`, which is all that HIP goes by. A processor newer than our table has
/// the name that the metadata or else the container gives it.
pub(super) fn target(
    header: &Header,
    in_metadata: Option<&str>,
    labelled: Option<&Target>,
) -> Result<Target> {
    let [machine, features, _, generic_version] = header.e_flags.get(LE).0.to_le_bytes();
    let stated = in_metadata.and_then(|text| text.parse::<Target>().ok());
    let stated = (stated.iter().chain(labelled)).find(|target| !target.is_nvidia());
    let processor = processor_name(machine).or(stated.map(Target::processor));
    let processor = processor.ok_or_else(|| {
        Error::Unsupported(format!(
            "the code is for processor {machine:#x}, which this release of hip-rt does not know; \
             name it with `amdhsa.target` in the metadata, or put the code in an offload bundle"
        ))
    })?;
    let setting = |bits: u8| (bits & 2 != 0).then_some(bits & 1 != 0);
    let target = Target::new(processor, setting(features >> 2), setting(features));
    ensure!(
        !target.is_generic() || generic_version > 0,
        "generic target {target} has no version"
    );
    Ok(target)
}
