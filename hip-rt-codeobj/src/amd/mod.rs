//! Reads an AMDGPU ELF, refusing whatever HIP or its loader could misread.
//!
//! They take no length and check little: a fault within the file's bounds can crash the process,
//! or silently change a kernel's arguments.

mod descriptor;
mod fields;
mod header;
mod metadata;
mod msgpack;
mod notes;
pub(crate) mod processors;
mod relocations;
mod segments;
mod symbols;

use std::sync::Arc;

use crate::bytes::AlignedBytes;
use crate::code_object::Contents;
use crate::dwarf::DebugInfo;
use crate::elf::{self, Elf};
use crate::{Format, Global, Kernel, Layout, Result};

pub(crate) fn read(bytes: Arc<AlignedBytes>) -> Result<Contents> {
    let version = header::check(&elf::Header::parse(&bytes)?)?;
    let elf = Elf::parse(&bytes)?;
    header::check_length(&elf)?;
    let segments = segments::read(&elf)?;
    let symbols = symbols::read(&elf)?;
    let relocations = relocations::read(&elf, &segments, &symbols)?;

    let mut metadata = metadata::read(&notes::metadata(&elf)?)?;
    for kernel in &mut metadata.kernels {
        descriptor::locate(kernel, &elf, &segments, &symbols)
            .map_err(|error| error.within(format_args!("kernel `{}`", kernel.name)))?;
    }

    let entries = metadata.kernels.iter().map(|kernel| kernel.entry_address);
    let debug_info = DebugInfo::find(&elf, &bytes, entries);
    let may_be_triton =
        metadata.kernels.len() == 1 && version >= 5 && is_tritons_build(&elf, &symbols);
    let kernel = |kernel| {
        Arc::new(Kernel {
            may_be_triton,
            debug_info: debug_info.clone(),
            ..kernel
        })
    };
    let global = |global| {
        Arc::new(Global {
            debug_info: debug_info.clone(),
            ..global
        })
    };

    Ok(Contents {
        format: Format::Amdgpu,
        target: header::target(&elf.header, metadata.target)?,
        version,
        globals: symbols
            .globals(&segments)?
            .into_iter()
            .map(global)
            .collect(),
        kernels: metadata.kernels.into_iter().map(kernel).collect(),
        debug_info,
        layout: Some(Layout {
            symbols: symbols.exported(),
            segments: segments.into_vec(),
            relocations,
            flags: elf.header.flags,
            file: Arc::clone(&bytes),
        }),
        bytes: Arc::clone(&bytes),
    })
}

/// Triton prints commented assembly and assembles that, which leaves an empty section behind.
/// Clang does so only with `-S` or `-save-temps`, and marks each HIP unit with a symbol.
fn is_tritons_build(elf: &Elf, symbols: &symbols::Symbols) -> bool {
    elf.sections
        .iter()
        .any(|section| section.name == ".AMDGPU.csdata")
        && !symbols.has_hip_marker()
}
