//! Reads an AMDGPU ELF, refusing whatever HIP or its loader could misread.
//!
//! They take no length and check little: a fault within the file's bounds can crash the process,
//! or silently change a kernel's arguments. A fault that they meet while loading refuses the file.
//! One that they meet at a launch costs only that kernel: see [`launch`].

mod descriptor;
mod fields;
mod header;
mod launch;
mod metadata;
mod msgpack;
mod notes;
mod relocations;
mod segments;
mod symbols;

use std::sync::Arc;

use crate::bytes::AlignedBytes;
use crate::contents::Contents;
use crate::dwarf::DebugInfo;
use crate::elf::{self, Elf, LE};
use crate::error::invalid;
use crate::{Format, Global, Kernel, KernelKind, Layout, Result, Target};

/// `labelled` is the target that the object's container gives it.
pub(crate) fn read(bytes: Arc<AlignedBytes>, labelled: Option<&Target>) -> Result<Contents> {
    let version = header::check(&elf::header(&bytes)?)?;
    let elf = Elf::parse(&bytes)?;
    header::check_length(&elf)?;
    let segments = segments::read(&elf)?;
    let symbols = symbols::read(&elf)?;
    let relocations = relocations::read(&elf, &segments, &symbols)?;

    let mut metadata = metadata::read(&notes::metadata(&elf)?)?;
    for kernel in &mut metadata.kernels {
        let descriptor = descriptor::locate(kernel, &elf, &segments, &symbols)
            .map_err(|error| error.within(format_args!("kernel `{}`", kernel.name)))?;
        if let Err(fault) = launch::check(kernel, &descriptor, &segments) {
            kernel.set_aside(fault);
        }
        // Loading launches a constructor.
        if let Some(fault) = kernel.fault().filter(|_| kernel.kind != KernelKind::Normal) {
            return Err(invalid!("kernel `{}`: {fault}", kernel.name));
        }
    }

    let entries = metadata.kernels.iter().map(|kernel| kernel.entry_address);
    let debug_info = DebugInfo::find(&elf, &bytes, entries);
    let may_be_triton =
        metadata.kernels.len() == 1 && version >= 5 && is_tritons_build(&elf, &symbols);
    let kernel = |kernel| {
        let mut kernel = Kernel {
            may_be_triton,
            debug_info: debug_info.clone(),
            ..kernel
        };
        // Triton divides the work among exactly the threads that it states as a limit.
        if kernel.is_from_triton() && kernel.language.is_none() {
            let block = [kernel.max_flat_workgroup_size, 1, 1];
            kernel.required_workgroup_size.get_or_insert(block);
        }
        Arc::new(kernel)
    };
    let global = |global| {
        Arc::new(Global {
            debug_info: debug_info.clone(),
            ..global
        })
    };

    let (kernels, unusable_kernels) =
        (metadata.kernels.into_iter().map(kernel)).partition(|kernel| kernel.fault().is_none());
    Ok(Contents {
        format: Format::Amdgpu,
        target: header::target(&elf.header, metadata.target, labelled)?,
        version,
        globals: symbols
            .globals(&segments)?
            .into_iter()
            .map(global)
            .collect(),
        kernels,
        unusable_kernels,
        debug_info,
        layout: Some(Layout {
            symbols: symbols.exported(&segments),
            segments: segments.into_vec(),
            relocations,
            flags: elf.header.e_flags.get(LE).0,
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
