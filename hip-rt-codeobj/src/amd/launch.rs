//! Faults that strike only when a kernel is launched, and so leave the file's other kernels usable.

use super::descriptor::Descriptor;
use super::segments::Segments;
use super::symbols::DESCRIPTOR_SIZE;
use crate::{Arg, ArgKind, HiddenArg, Kernel, limits};

const ENTRY_ALIGN: u64 = 256;

/// HIP raises the alignment of the argument block to this.
const LEAST_KERNARG_ALIGN: u32 = 128;
/// HIP takes the block from a pool of a few pages.
const MOST_KERNARG_ALIGN: u32 = 4096;

/// Returns the fault, in words, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($text:tt)*) => {
        if !$condition {
            return Err(format!($($text)*));
        }
    };
}

pub(super) fn check(
    kernel: &Kernel,
    descriptor: &Descriptor,
    segments: &Segments,
) -> Result<(), String> {
    let &Kernel {
        kernarg_size,
        kernarg_align,
        private_segment_size,
        descriptor_address,
        entry_address,
        ..
    } = kernel;
    require!(
        descriptor_address.is_multiple_of(DESCRIPTOR_SIZE),
        "its descriptor at {descriptor_address:#x} is not aligned to {DESCRIPTOR_SIZE}"
    );
    require!(
        entry_address.is_multiple_of(ENTRY_ALIGN)
            && (segments.containing(entry_address, 4)).is_some_and(|segment| segment.executable),
        "its entry point {entry_address:#x} is not an aligned address in an executable segment"
    );
    // The code would overrun the scratch memory that HIP gives it.
    require!(
        private_segment_size >= descriptor.private_segment_size,
        "`.private_segment_fixed_size` is {private_segment_size}, but the descriptor says {}",
        descriptor.private_segment_size
    );
    require!(
        u64::from(kernarg_size) <= limits::KERNARG_SIZE,
        "`.kernarg_segment_size` is {kernarg_size}, above the limit of {}",
        limits::KERNARG_SIZE
    );
    require!(
        kernarg_align <= LEAST_KERNARG_ALIGN
            || kernarg_align.is_power_of_two() && kernarg_align <= MOST_KERNARG_ALIGN,
        "`.kernarg_segment_align` is {kernarg_align}, not a power of two up to {MOST_KERNARG_ALIGN}"
    );
    check_args(kernel)
}

/// The bytes that an argument takes, and how to name it.
struct Place<'a> {
    offset: u32,
    size: u32,
    /// Counted through the explicit arguments, and then the hidden ones.
    index: usize,
    name: &'a str,
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "argument {} (`{}`)", self.index, self.name)
    }
}

fn check_args(kernel: &Kernel) -> Result<(), String> {
    let mut places: Vec<Place> = Vec::with_capacity(kernel.args.len() + kernel.hidden_args.len());
    for arg @ &Arg { offset, size, .. } in &kernel.args {
        let place = Place {
            offset,
            size,
            index: places.len(),
            name: arg.name.as_deref().unwrap_or(arg.kind.as_str()),
        };
        // A scalar load drops the low two bits of its address.
        require!(
            arg.kind != ArgKind::GlobalBuffer || size == 8 && offset.is_multiple_of(4),
            "{place}: it is a pointer, but takes {size} bytes at offset {offset}"
        );
        // Callers give arguments in the order of the list, and launchers in that of the block.
        if let Some(previous) = places.last() {
            require!(
                offset >= previous.offset,
                "{place} at offset {offset} precedes {previous}"
            );
        }
        places.push(place);
    }
    for arg @ &HiddenArg { offset, size, .. } in &kernel.hidden_args {
        let place = Place {
            offset,
            size,
            index: places.len(),
            name: &arg.kind,
        };
        // HIP copies that many bytes out of a local of at most 8.
        require!(
            size <= 8 || arg.kind == "hidden_none",
            "{place}: it is hidden, but takes {size} bytes"
        );
        places.push(place);
    }

    for place @ &Place { offset, size, .. } in &places {
        // HIP would size its copy of the block by this one, and not by the next at its offset.
        require!(size > 0, "{place}: its size is zero");
        require!(
            offset + size <= kernel.kernarg_size,
            "{place}: its {size} bytes at offset {offset} lie outside the {}-byte argument block",
            kernel.kernarg_size
        );
    }
    places.sort_by_key(|place| place.offset);
    for (first, second) in places.iter().zip(places.iter().skip(1)) {
        require!(
            first.offset + first.size <= second.offset,
            "{second} at offset {} overlaps {first}",
            second.offset
        );
    }
    Ok(())
}
