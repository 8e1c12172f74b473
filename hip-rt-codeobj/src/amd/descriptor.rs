//! Kernel descriptors: the 64 bytes from which the GPU learns how to start a kernel.

use super::segments::Segments;
use super::symbols::{DESCRIPTOR_SIZE, DESCRIPTOR_SUFFIX, Symbols};
use crate::bytes::Reader;
use crate::elf::Elf;
use crate::error::invalid;
use crate::{Kernel, Result};

const WAVE32: u16 = 1 << 10;

/// What a launch needs of the descriptor. Its sizes of LDS and of the arguments are not among
/// that, since HIP dispatches the metadata's.
pub(super) struct Descriptor {
    pub private_segment_size: u32,
}

/// Finds `kernel`'s descriptor, as HIP does while loading, and notes its addresses in `kernel`.
pub(super) fn locate(
    kernel: &mut Kernel,
    elf: &Elf,
    segments: &Segments,
    symbols: &Symbols,
) -> Result<Descriptor> {
    let name = &kernel.symbol;
    let not_a_descriptor =
        || invalid!("`.symbol` names `{name}`, which is not a kernel descriptor");
    let address = (symbols.object(name))
        .filter(|_| name.ends_with(DESCRIPTOR_SUFFIX))
        .ok_or_else(not_a_descriptor)?
        .address();
    let offset = segments
        .file_offset(address, DESCRIPTOR_SIZE)
        .ok_or_else(not_a_descriptor)?;

    let mut fields = Reader::new(&elf.bytes[offset as usize..], "the descriptor");
    let (_lds_size, private_segment_size) = (fields.u32()?, fields.u32()?);
    let (_kernarg_size, _reserved, entry_offset) = (fields.u32()?, fields.u32()?, fields.u64()?);
    let (_resources, properties) = (fields.take(32)?, fields.u16()?);
    kernel.descriptor_address = address;
    kernel.entry_address = address.wrapping_add(entry_offset);
    // The GPU goes by this bit, whatever the metadata says.
    kernel.wavefront_size = if properties & WAVE32 == 0 { 64 } else { 32 };
    Ok(Descriptor {
        private_segment_size,
    })
}
