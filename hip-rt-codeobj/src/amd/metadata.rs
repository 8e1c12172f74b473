//! Kernels and their arguments, from the metadata notes.
//!
//! HIP parses every kernel's entry while loading, so one that cannot be read refuses the file.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::msgpack::{Map, Value};
use crate::error::{ensure, invalid};
use crate::{Arg, HiddenArg, Kernel, Result};

/// The most threads that any AMD GPU takes in a workgroup.
const MAX_WORKGROUP_SIZE: u32 = 1024;

#[derive(Default)]
pub(super) struct Metadata<'a> {
    pub target: Option<&'a str>,
    pub kernels: Vec<Kernel>,
}

/// Merges the notes of one code object.
pub(super) fn read<'a>(notes: &[&'a [u8]]) -> Result<Metadata<'a>> {
    let mut metadata = Metadata::default();
    let mut positions = HashMap::new();
    for note in notes {
        let root = Map::parse(note)?;
        check_root(&root)?;
        metadata.target = metadata.target.or(root.hint("amdhsa.target"));
        let entries: &[Value] = root.optional("amdhsa.kernels")?.unwrap_or_default();
        for (index, entry) in entries.iter().enumerate() {
            let Value::Map(entry) = entry else {
                return Err(invalid!("kernel {index} of the metadata is not a map"));
            };
            let name: &str = entry
                .required(".name")
                .map_err(|error| error.within(format_args!("kernel {index}")))?;
            let kernel = read_kernel(name, entry)
                .map_err(|error| error.within(format_args!("kernel `{name}`")))?;
            match positions.entry(name) {
                Entry::Vacant(position) => {
                    position.insert(metadata.kernels.len());
                    metadata.kernels.push(kernel);
                }
                Entry::Occupied(position) => {
                    describe_again(&mut metadata.kernels[*position.get()], &kernel)?;
                }
            }
        }
    }
    Ok(metadata)
}

fn check_root(root: &Map) -> Result<()> {
    // This key makes HIP read everything as version 2.
    ensure!(
        root.get("Kernels")?.is_none(),
        "the metadata has a `Kernels` key"
    );
    // With any other, HIP goes on with an uninitialised version.
    let version: [u32; 2] = root.required("amdhsa.version")?;
    ensure!(
        matches!(version, [1, 0..=2]),
        "`amdhsa.version` is {version:?}, not [1, 0] to [1, 2]"
    );
    root.optional::<Vec<&str>>("amdhsa.printf").map(drop)
}

/// HIP keeps one of two entries with the same name, and nothing says which.
fn describe_again(kernel: &mut Kernel, again: &Kernel) -> Result<()> {
    ensure!(
        (&kernel.symbol, kernel.kind) == (&again.symbol, again.kind),
        "two kernels are named `{}`",
        kernel.name
    );
    let sizes = |kernel: &Kernel| {
        (
            (kernel.kernarg_size, kernel.kernarg_align),
            (kernel.group_segment_size, kernel.private_segment_size),
            (
                kernel.max_flat_workgroup_size,
                kernel.required_workgroup_size,
            ),
        )
    };
    let is_same = sizes(kernel) == sizes(again)
        && (&kernel.args, &kernel.hidden_args) == (&again.args, &again.hidden_args)
        && again.fault().is_none();
    if !is_same {
        kernel.set_aside("it is described twice, in different ways".to_owned());
    }
    Ok(())
}

fn read_kernel(name: &str, entry: &Map) -> Result<Kernel> {
    // HIP copies that variable's size out of a 16-byte local.
    ensure!(
        entry.get(".device_enqueue_symbol")?.is_none(),
        "`.device_enqueue_symbol` is not supported"
    );
    entry.optional::<[u32; 3]>(".workgroup_size_hint")?;
    // HIP fails the whole load without it.
    let most_threads: u32 = entry.required(".max_flat_workgroup_size")?;
    ensure!(most_threads > 0, "`.max_flat_workgroup_size` is 0");

    // HIP takes a missing size for 0, and launches the kernel without that memory.
    let mut missing = None;
    let mut size = |key| {
        let size = entry.optional::<u32>(key)?;
        missing = missing.or(size.is_none().then_some(key));
        Ok(size.unwrap_or_default())
    };
    let mut kernel = Kernel {
        name: name.to_owned(),
        symbol: entry.required(".symbol")?,
        kind: entry.optional(".kind")?.unwrap_or_default(),
        language: entry.hint(".language"),
        kernarg_size: size(".kernarg_segment_size")?,
        kernarg_align: entry.optional(".kernarg_segment_align")?.unwrap_or(1),
        group_segment_size: size(".group_segment_fixed_size")?,
        private_segment_size: size(".private_segment_fixed_size")?,
        uses_dynamic_stack: entry.hint(".uses_dynamic_stack").unwrap_or_default(),
        max_flat_workgroup_size: most_threads.min(MAX_WORKGROUP_SIZE),
        // Zeros stand for no requirement.
        required_workgroup_size: entry
            .optional(".reqd_workgroup_size")?
            .filter(|size| *size != [0; 3]),
        sgpr_count: entry.hint(".sgpr_count").unwrap_or_default(),
        vgpr_count: entry.hint(".vgpr_count").unwrap_or_default(),
        agpr_count: entry.hint(".agpr_count").unwrap_or_default(),
        ..Kernel::default()
    };
    let args: &[Value] = entry.optional(".args")?.unwrap_or_default();
    let mut unknown = None;
    for (index, arg) in args.iter().enumerate() {
        let Value::Map(arg) = arg else {
            return Err(invalid!("argument {index} is not a map"));
        };
        let kind = read_arg(&mut kernel, arg)
            .map_err(|error| error.within(format_args!("argument {index}")))?;
        unknown = unknown.or(kind.map(|kind| (index, kind)));
    }
    if let Some(key) = missing {
        kernel.set_aside(format!("`{key}` is missing"));
    } else if let Some((index, kind)) = unknown {
        kernel.set_aside(format!("argument {index}: `{kind}` is not a known kind"));
    }
    Ok(kernel)
}

/// Adds an explicit or hidden argument to `kernel`, or else returns its unknown kind.
fn read_arg<'a>(kernel: &mut Kernel, entry: &Map<'a>) -> Result<Option<&'a str>> {
    let (offset, size) = (entry.required(".offset")?, entry.required(".size")?);
    let kind: &str = entry.required(".value_kind")?;
    if kind.starts_with("hidden_") {
        let kind = kind.to_owned();
        kernel.hidden_args.push(HiddenArg { offset, size, kind });
        return Ok(None);
    }
    let Some(known) = entry.hint(".value_kind") else {
        return Ok(Some(kind));
    };
    kernel.args.push(Arg {
        offset,
        size,
        kind: known,
        name: entry.hint(".name"),
        type_name: entry.hint(".type_name"),
        address_space: entry.hint(".address_space"),
        access: entry.hint(".access"),
        actual_access: entry.hint(".actual_access"),
        is_const: entry.hint(".is_const").unwrap_or_default(),
    });
    Ok(None)
}
