//! The report, for people.

use std::io::{Result, Write};

use super::report::{Arg, CodeObject, Global, Kernel};
use crate::text::{counted, printable};

pub fn write(
    objects: impl Iterator<Item = CodeObject>,
    has_units: bool,
    out: &mut dyn Write,
) -> Result<()> {
    for (index, object) in objects.enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        heading(&object, has_units, out)?;
        object
            .kernels
            .iter()
            .try_for_each(|listed| kernel(listed, out))?;
        for kernel in &object.unusable_kernels {
            writeln!(out, "\n  unusable kernel {}", printable(&kernel.demangled))?;
            writeln!(out, "    {}", printable(&kernel.fault))?;
        }
        if !object.globals.is_empty() {
            writeln!(out)?;
        }
        object
            .globals
            .iter()
            .try_for_each(|listed| global(listed, out))?;
    }
    Ok(())
}

fn heading(object: &CodeObject, has_units: bool, out: &mut dyn Write) -> Result<()> {
    let version = object.code_object_version;
    let format = match object.format {
        "amdgpu" => format!("code object v{version}"),
        "ptx" => format!("PTX {}.{}", version / 10, version % 10),
        other => other.to_owned(),
    };
    let (kernels, globals) = (
        counted(object.kernels.len(), "kernel"),
        counted(object.globals.len(), "global"),
    );
    write!(out, "{}: {format}, {kernels}, {globals}", object.target)?;
    if !object.unusable_kernels.is_empty() {
        let unusable = counted(object.unusable_kernels.len(), "unusable kernel");
        write!(out, ", {unusable}")?;
    }
    if has_units {
        write!(out, ", translation unit {}", object.bundle_index)?;
    }
    writeln!(out)
}

fn kernel(kernel: &Kernel, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "\n  kernel {}", printable(&kernel.signature))?;
    if kernel.demangled != kernel.name {
        writeln!(out, "    symbol {}", printable(&kernel.name))?;
    }
    if kernel.kind != "normal" {
        writeln!(out, "    of kind {}: the loader runs it", kernel.kind)?;
    }
    writeln!(out, "    {}", resources(kernel))?;
    write!(
        out,
        "    arguments take {}",
        counted(kernel.kernarg_size, "byte")
    )?;
    match kernel.hidden_args.len() {
        0 => writeln!(out)?,
        hidden => writeln!(out, ", with {hidden} hidden")?,
    }
    if !kernel.args.is_empty() {
        writeln!(out, "    offset  size  kind")?;
    }
    kernel.args.iter().try_for_each(|listed| arg(listed, out))
}

fn resources(kernel: &Kernel) -> String {
    let mut parts = vec![
        match kernel.required_workgroup_size {
            Some([x, y, z]) => format!("blocks of exactly {x},{y},{z} threads"),
            None => format!("blocks of up to {} threads", kernel.max_flat_workgroup_size),
        },
        format!("waves of {}", kernel.wavefront_size),
    ];
    let amounts = [
        (kernel.sgpr_count, "SGPR"),
        (kernel.vgpr_count, "VGPR"),
        (kernel.agpr_count, "AGPR"),
        (kernel.group_segment_size, "shared byte"),
        (kernel.private_segment_size, "scratch byte"),
    ];
    parts.extend(
        amounts
            .into_iter()
            .filter(|&(amount, _)| amount > 0)
            .map(|(amount, unit)| counted(amount, unit)),
    );
    parts.extend(
        kernel
            .uses_dynamic_stack
            .then(|| "a dynamic stack".to_owned()),
    );
    parts.join(", ")
}

fn arg(arg: &Arg, out: &mut dyn Write) -> Result<()> {
    let access = arg
        .actual_access
        .or(arg.access)
        .map(|access| format!("({access})"));
    let implicit = arg.implicit.then_some("(added by Triton)");
    let details = [
        arg.ty.as_deref(),
        arg.name.as_deref(),
        access.as_deref(),
        implicit,
    ];
    let details = printable(details.into_iter().flatten().collect::<Vec<_>>().join(" "));
    let row = format!(
        "    {:>6}  {:>4}  {:<13}  {details}",
        arg.offset, arg.size, arg.kind
    );
    writeln!(out, "{}", row.trim_end())
}

fn global(global: &Global, out: &mut dyn Write) -> Result<()> {
    write!(
        out,
        "  global {}: {}",
        printable(&global.demangled),
        counted(global.size, "byte")
    )?;
    if let Some(ty) = &global.ty {
        write!(out, ", {}", printable(ty))?;
    }
    writeln!(out, "{}", if global.managed { ", managed" } else { "" })
}
