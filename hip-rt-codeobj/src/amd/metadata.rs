//! Kernels and their arguments, from the metadata notes.

use std::collections::HashSet;

use super::msgpack::{Map, Value};
use crate::error::{ensure, invalid};
use crate::{Arg, ArgKind, HiddenArg, Kernel, Result, limits};

#[derive(Default)]
pub(super) struct Metadata<'a> {
    pub target: Option<&'a str>,
    pub kernels: Vec<Kernel>,
}

/// Merges the notes of one code object.
pub(super) fn read<'a>(notes: &[&'a [u8]]) -> Result<Metadata<'a>> {
    let mut metadata = Metadata::default();
    let mut names = HashSet::new();
    for note in notes {
        let root = Map::parse(note)?;
        // This key makes HIP read everything as version 2.
        ensure!(
            root.get("Kernels").is_none(),
            "the metadata has a `Kernels` key"
        );
        let version: [u32; 2] = root.required("amdhsa.version")?;
        ensure!(
            matches!(version, [1, 1 | 2]),
            "`amdhsa.version` is {version:?}, not [1, 1] or [1, 2]"
        );
        root.optional::<Vec<&str>>("amdhsa.printf")?;
        metadata.target = metadata.target.or(root.optional("amdhsa.target")?);
        for (index, entry) in root
            .required::<&[Value]>("amdhsa.kernels")?
            .iter()
            .enumerate()
        {
            let Value::Map(entry) = entry else {
                return Err(invalid!("kernel {index} of the metadata is not a map"));
            };
            let name: &str = entry
                .required(".name")
                .map_err(|error| error.within(format_args!("kernel {index}")))?;
            ensure!(names.insert(name), "kernel `{name}` is described twice");
            let kernel = read_kernel(name, entry);
            metadata
                .kernels
                .push(kernel.map_err(|error| error.within(format_args!("kernel `{name}`")))?);
        }
    }
    Ok(metadata)
}

fn read_kernel(name: &str, entry: &Map) -> Result<Kernel> {
    // HIP copies that variable's size out of a 16-byte local.
    ensure!(
        entry.get(".device_enqueue_symbol").is_none(),
        "`.device_enqueue_symbol` is not supported"
    );
    entry.optional::<[u32; 3]>(".workgroup_size_hint")?;
    let mut kernel = Kernel {
        name: name.to_owned(),
        symbol: entry.required(".symbol")?,
        kind: entry.optional(".kind")?.unwrap_or_default(),
        language: entry.optional(".language")?,
        kernarg_size: entry.required(".kernarg_segment_size")?,
        kernarg_align: entry.required(".kernarg_segment_align")?,
        group_segment_size: entry.required(".group_segment_fixed_size")?,
        private_segment_size: entry.required(".private_segment_fixed_size")?,
        uses_dynamic_stack: entry.optional(".uses_dynamic_stack")?.unwrap_or_default(),
        max_flat_workgroup_size: entry.required(".max_flat_workgroup_size")?,
        // Zeros stand for no requirement.
        required_workgroup_size: entry
            .optional(".reqd_workgroup_size")?
            .filter(|size| *size != [0; 3]),
        wavefront_size: entry.required(".wavefront_size")?,
        sgpr_count: entry.optional(".sgpr_count")?.unwrap_or_default(),
        vgpr_count: entry.optional(".vgpr_count")?.unwrap_or_default(),
        agpr_count: entry.optional(".agpr_count")?.unwrap_or_default(),
        ..Kernel::default()
    };
    check_sizes(&kernel)?;
    read_args(&mut kernel, entry.optional(".args")?.unwrap_or_default())?;
    Ok(kernel)
}

fn check_sizes(kernel: &Kernel) -> Result<()> {
    let &Kernel {
        kernarg_size,
        kernarg_align,
        max_flat_workgroup_size,
        wavefront_size,
        ..
    } = kernel;
    ensure!(!kernel.name.is_empty(), "`.name` is empty");
    ensure!(
        u64::from(kernarg_size) <= limits::KERNARG_SIZE,
        "`.kernarg_segment_size` is {kernarg_size}, above the limit of {}",
        limits::KERNARG_SIZE
    );
    ensure!(
        kernarg_align.is_power_of_two() && kernarg_align <= 256,
        "`.kernarg_segment_align` is {kernarg_align}, not a power of two up to 256"
    );
    ensure!(
        (1..=1024).contains(&max_flat_workgroup_size),
        "`.max_flat_workgroup_size` is {max_flat_workgroup_size}, not 1 to 1024"
    );
    ensure!(
        matches!(wavefront_size, 32 | 64),
        "`.wavefront_size` is {wavefront_size}, not 32 or 64"
    );
    Ok(())
}

fn read_args(kernel: &mut Kernel, entries: &[Value]) -> Result<()> {
    let label = |index: usize| arg_label(index, &entries[index]);
    let mut ends: Vec<u32> = Vec::with_capacity(entries.len());
    for (index, entry) in entries.iter().enumerate() {
        let Value::Map(entry) = entry else {
            return Err(invalid!("argument {index} is not a map"));
        };
        let (offset, size) = read_arg(kernel, entry).map_err(|error| error.within(label(index)))?;
        let first_later = ends.partition_point(|&end| end <= offset);
        ensure!(
            first_later == index,
            "{} at offset {offset} overlaps or precedes {}",
            label(index),
            label(first_later)
        );
        ends.push(offset + size);
    }
    Ok(())
}

/// Names an argument in an error, by its index and its name or kind.
fn arg_label(index: usize, entry: &Value) -> String {
    let text = |key| match entry {
        Value::Map(entry) => entry.optional::<&str>(key).ok()?,
        _ => None,
    };
    match text(".name").or_else(|| text(".value_kind")) {
        Some(name) => format!("argument {index} (`{name}`)"),
        None => format!("argument {index}"),
    }
}

/// Adds an explicit or hidden argument to `kernel`, and returns its offset and size.
fn read_arg(kernel: &mut Kernel, entry: &Map) -> Result<(u32, u32)> {
    let (offset, size): (u32, u32) = (entry.required(".offset")?, entry.required(".size")?);
    let kind: &str = entry.required(".value_kind")?;
    ensure!(size > 0, "its size is zero");
    ensure!(
        offset + size <= kernel.kernarg_size,
        "its {size} bytes at offset {offset} lie outside the {}-byte argument block",
        kernel.kernarg_size
    );
    if kind.starts_with("hidden_") {
        ensure!(
            matches!(size, 2 | 4 | 8) && offset.is_multiple_of(size),
            "its {size} bytes at offset {offset} are not an aligned 2, 4 or 8"
        );
        kernel.hidden_args.push(HiddenArg {
            offset,
            size,
            kind: kind.to_owned(),
        });
        return Ok((offset, size));
    }

    ensure!(
        kernel.hidden_args.is_empty(),
        "it follows a hidden argument"
    );
    let kind = entry.required(".value_kind")?;
    ensure!(
        kind != ArgKind::GlobalBuffer || size == 8 && offset.is_multiple_of(8),
        "it is a pointer, but takes {size} bytes at offset {offset}"
    );
    entry.optional::<u32>(".pointee_align")?;
    kernel.args.push(Arg {
        offset,
        size,
        kind,
        name: entry.optional(".name")?,
        type_name: entry.optional(".type_name")?,
        address_space: entry.optional(".address_space")?,
        access: entry.optional(".access")?,
        actual_access: entry.optional(".actual_access")?,
        is_const: entry.optional(".is_const")?.unwrap_or_default(),
    });
    Ok((offset, size))
}
