//! Code for NVIDIA GPUs, HIP's second platform: PTX text and cubins.

pub(crate) mod cubin;
pub(crate) mod ptx;
mod tokens;

use std::collections::HashSet;
use std::sync::Arc;

use crate::bytes::AlignedBytes;
use crate::contents::Contents;
use crate::error::ensure;
use crate::{Format, Global, Kernel, Result, Target, limits};

/// The kernels and variables of a PTX file or a cubin.
#[derive(Default)]
struct Listing {
    kernels: Vec<Kernel>,
    globals: Vec<Global>,
}

/// A kernel with no arguments and the limits that all NVIDIA GPUs share.
fn new_kernel(name: &str) -> Kernel {
    Kernel {
        name: name.to_owned(),
        symbol: name.to_owned(),
        kernarg_align: 1,
        max_flat_workgroup_size: MAX_THREADS,
        wavefront_size: 32,
        hides_pointers: true,
        ..Kernel::default()
    }
}

const MAX_THREADS: u32 = 1024;

/// Applies `.maxntid`, or `.reqntid` if `is_required`.
fn bound_threads(kernel: &mut Kernel, size: [u32; 3], is_required: bool) {
    kernel.max_flat_workgroup_size = size
        .into_iter()
        .fold(1, u32::saturating_mul)
        .min(MAX_THREADS);
    if is_required {
        kernel.required_workgroup_size = Some(size);
    }
}

/// The offset and the size of an argument, if it ends within the limit.
fn checked_place(offset: u64, size: u64) -> Result<(u32, u32)> {
    limits::check(
        "the size of a kernel's arguments",
        offset.saturating_add(size),
        limits::KERNARG_SIZE,
    )?;
    ensure!(size > 0, "an argument has no size");
    Ok((offset as u32, size as u32))
}

impl Listing {
    fn add_global(&mut self, name: &str, size: u64, writable: bool) {
        let (name, symbol) = (name.to_owned(), name.to_owned());
        self.globals.push(Global {
            name,
            symbol,
            size,
            writable,
            ..Global::default()
        });
    }

    fn into_contents(
        mut self,
        bytes: AlignedBytes,
        format: Format,
        target: Target,
        version: u32,
    ) -> Result<Contents> {
        let mut names = HashSet::new();
        for Kernel { name, .. } in &self.kernels {
            ensure!(names.insert(name), "kernel `{name}` is defined twice");
        }
        self.globals.sort_by(|a, b| a.name.cmp(&b.name));
        let is_single = self.kernels.len() == 1;
        let finish = |kernel: Kernel| {
            Arc::new(Kernel {
                kernarg_size: kernel.explicit_size(),
                may_be_triton: is_single && kernel.required_workgroup_size.is_some(),
                ..kernel
            })
        };
        Ok(Contents {
            bytes: Arc::new(bytes),
            format,
            target,
            version,
            kernels: self.kernels.into_iter().map(finish).collect(),
            unusable_kernels: Vec::new(),
            globals: self.globals.into_iter().map(Arc::new).collect(),
            layout: None,
            debug_info: None,
        })
    }
}
