//! Kernel descriptors: the 64 bytes from which the GPU learns how to start a kernel.

use super::segments::Segments;
use super::symbols::Symbols;
use crate::bytes::Reader;
use crate::elf::Elf;
use crate::error::{ensure, invalid};
use crate::{Kernel, Result};

const SIZE: u64 = 64;
const ENTRY_ALIGN: u64 = 256;

/// Finds `kernel`'s descriptor and entry point, and checks them against its metadata.
pub(super) fn locate(
    kernel: &mut Kernel,
    elf: &Elf,
    segments: &Segments,
    symbols: &Symbols,
) -> Result<()> {
    let name = &kernel.symbol;
    let not_a_descriptor =
        || invalid!("`.symbol` names `{name}`, which is not a kernel descriptor");
    let address = (symbols.object(name))
        .filter(|symbol| {
            name.ends_with(".kd") && symbol.size == SIZE && symbol.value.is_multiple_of(SIZE)
        })
        .ok_or_else(not_a_descriptor)?
        .value;
    let offset = segments
        .file_offset(address, SIZE)
        .ok_or_else(not_a_descriptor)?;

    let mut fields = Reader::new(&elf.bytes[offset as usize..], "the descriptor");
    let (group_size, private_size, kernarg_size) = (fields.u32()?, fields.u32()?, fields.u32()?);
    let (_reserved, entry_offset) = (fields.u32()?, fields.u64()?);
    // Older assemblers leave the kernarg size out.
    let kernarg_size = if kernarg_size == 0 {
        kernel.kernarg_size
    } else {
        kernarg_size
    };
    for (key, stated, actual) in [
        (
            ".group_segment_fixed_size",
            kernel.group_segment_size,
            group_size,
        ),
        (
            ".private_segment_fixed_size",
            kernel.private_segment_size,
            private_size,
        ),
        (".kernarg_segment_size", kernel.kernarg_size, kernarg_size),
    ] {
        ensure!(
            stated == actual,
            "`{key}` is {stated}, but the descriptor says {actual}"
        );
    }

    let entry = address.wrapping_add(entry_offset);
    ensure!(
        entry.is_multiple_of(ENTRY_ALIGN)
            && segments
                .containing(entry, 4)
                .is_some_and(|segment| segment.executable),
        "its entry point {entry:#x} is not an aligned address in an executable segment"
    );
    kernel.descriptor_address = address;
    kernel.entry_address = entry;
    Ok(())
}
