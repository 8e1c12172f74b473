//! libamdhip64's own kernels, which copy, fill and wait.
//!
//! They run natively, since interpreting them would make every test slow. A name and a number of
//! arguments identify each: releases share the names, but not all the signatures.

use hip_rt_codeobj::Kernel;
use hip_rt_emu::Result;
use hip_rt_testkit::standin::Event;

use crate::copy::{self, Pitched};
use crate::memory::memory;
use crate::queue::Queue;
use crate::signal::CHANGES;
use crate::{image, observe};

const PREFIX: &str = "__amd_rocclr_";

pub fn is_blit(kernel: &Kernel) -> bool {
    kernel.name.starts_with(PREFIX)
}

/// Runs a blit kernel. Returns false for those that are left to the emulator.
pub fn run(queue: &Queue, kernel: &Kernel, kernarg: u64) -> Result<bool> {
    let name = kernel.name.strip_prefix(PREFIX).unwrap_or_default();
    match (name, &arguments(kernel, kernarg)?[..]) {
        ("copyBuffer", &[from, to, bytes, _, _, _, _, ..]) => copy::linear(from, to, bytes)?,
        ("copyBuffer", &[from, to, from_offset, to_offset, count, remainder]) => {
            // A remainder of 8 means that the count is in bytes, and not in words.
            let bytes = match remainder {
                8 => count,
                _ => (count - 1) * 4 + remainder,
            };
            copy::linear(from + from_offset, to + to_offset, bytes)?;
        }
        ("copyBufferAligned", &[from, to, from_index, to_index, count, alignment]) => {
            let unit = aligned_unit(alignment);
            copy::linear(from + from_index * unit, to + to_index * unit, count * unit)?;
        }
        ("copyBufferRect", arguments) if arguments.len() == 14 => copy_box(arguments, 1)?,
        ("copyBufferRectAligned", arguments @ [.., alignment]) if arguments.len() == 14 => {
            copy_box(arguments, aligned_unit(*alignment))?;
        }

        ("fillBufferAligned", &[to, pattern, length, unit, end, ref more @ ..])
            if matches!(more.len(), 1 | 2) =>
        {
            let count = end.wrapping_sub(to).div_ceil(length * unit);
            fill([to], pattern, length * unit, count)?;
        }
        ("fillBufferAligned", &[a, b, c, d, pattern, length, index, count]) => {
            let (to, unit) = chosen(&[a, b, c, d], 1);
            fill([to + index * unit], pattern, length * unit, count)?;
        }
        ("fillBufferAligned2D", &[a, b, c, d, pattern, length, index, width, height, pitch]) => {
            let (to, unit) = chosen(&[a, b, c, d], 1);
            let rows = (0..height).map(|y| to + (index + y * pitch) * unit);
            fill(rows, pattern, length * unit, width / length)?;
        }

        ("copyBufferToImage", &[buffer, image, offset, _, _, _, ref rest @ ..])
            if rest.len() == 10 =>
        {
            let (image, buffer, extent) =
                image_copy(image, [rest[0], rest[1]], buffer, offset, &rest[2..]);
            copy::rectangular(buffer, image, extent)?;
        }
        ("copyImageToBuffer", &[image, buffer, _, _, xy, z, offset, _, _, _, ref rest @ ..])
            if rest.len() == 8 =>
        {
            let (image, buffer, extent) = image_copy(image, [xy, z], buffer, offset, rest);
            copy::rectangular(image, buffer, extent)?;
        }

        ("copyImage", &[from, to, from_xy, from_z, to_xy, to_z, size_xy, size_z]) => {
            let (from, element) = image::at(from, ints([from_xy, from_z]));
            let (to, _) = image::at(to, ints([to_xy, to_z]));
            let [width, height, depth] = ints([size_xy, size_z]);
            copy::rectangular(from, to, [width * element, height, depth])?;
        }

        ("streamOpsWrite", &[narrow, wide, value, ..]) => {
            let (to, size) = chosen(&[narrow, wide], 4);
            memory().write(to, &value.to_le_bytes()[..size as usize])?;
            CHANGES.notify();
        }
        ("streamOpsWait", &[narrow, wide, value, comparison, mask]) => {
            let (address, size) = chosen(&[narrow, wide], 4);
            let width = u64::MAX >> (64 - 8 * size);
            let mut outcome = Ok(false);
            queue.wait_for_memory(|| {
                outcome = read(address, size)
                    .map(|seen| wait_is_over(seen, comparison, value & width, mask & width));
                !matches!(outcome, Ok(false))
            });
            outcome?;
        }

        // The emulator's grid barrier needs no setting up.
        ("gwsInit", _) => {}
        _ => return Ok(false),
    }
    Ok(true)
}

/// The kernel's arguments as numbers. A `ulong4` gives four.
fn arguments(kernel: &Kernel, kernarg: u64) -> Result<Vec<u64>> {
    let words = kernel.args.iter().flat_map(|argument| {
        let (start, size) = (u64::from(argument.offset), u64::from(argument.size));
        (0..size.div_ceil(8)).map(move |word| read(kernarg + start + word * 8, size.min(8)))
    });
    words.collect()
}

fn read(address: u64, size: u64) -> Result<u64> {
    let mut bytes = [0; 8];
    memory().read(address, &mut bytes[..size as usize])?;
    Ok(u64::from_le_bytes(bytes))
}

/// Of pointers to ever wider types, the one that is not null, with the size of its type.
fn chosen(pointers: &[u64], narrowest: u64) -> (u64, u64) {
    let index = pointers.iter().position(|&pointer| pointer != 0);
    index.map_or((0, narrowest), |index| {
        (pointers[index], narrowest << index)
    })
}

fn aligned_unit(alignment: u64) -> u64 {
    if alignment == 16 { 16 } else { 4 }
}

/// The arguments are two pointers; the row pitch, slice pitch and offset of each; and the extent.
fn copy_box(arguments: &[u64], unit: u64) -> Result<()> {
    let side = |pointer: u64, shape: &[u64]| Pitched {
        address: pointer + shape[2] * unit,
        row_pitch: shape[0] * unit,
        slice_pitch: shape[1] * unit,
    };
    let from = side(arguments[0], &arguments[2..6]);
    let to = side(arguments[1], &arguments[6..10]);
    copy::rectangular(
        from,
        to,
        [arguments[10] * unit, arguments[11], arguments[12]],
    )
}

/// The first three of an `int4`.
fn ints([xy, z]: [u64; 2]) -> [u64; 3] {
    [xy as u32, (xy >> 32) as u32, z as u32].map(u64::from)
}

/// The two sides of a copy between an image and a buffer, and its extent. `shape` is an `int4`
/// extent, a `uint4` format, and the buffer's pitches in elements.
fn image_copy(
    image: u64,
    origin: [u64; 2],
    buffer: u64,
    offset: u64,
    shape: &[u64],
) -> (Pitched, Pitched, [u64; 3]) {
    let (image, element) = image::at(image, ints(origin));
    let ([width, height, depth], [_, _, units]) =
        (ints([shape[0], shape[1]]), ints([shape[2], shape[3]]));
    let buffer = Pitched {
        address: buffer + offset * element / units,
        row_pitch: shape[4] * element,
        slice_pitch: shape[5] * element,
    };
    (image, buffer, [width * element, height, depth])
}

/// Writes the `size` bytes at `pattern` to each row, `count` times over.
fn fill(rows: impl IntoIterator<Item = u64>, pattern: u64, size: u64, count: u64) -> Result<()> {
    let mut bytes = vec![0; size as usize];
    memory().read(pattern, &mut bytes)?;
    let mut filled = 0;
    for row in rows {
        memory().fill(row, &bytes, count)?;
        filled += size * count;
    }
    observe::record(|| Event::Fill { bytes: filled });
    Ok(())
}

/// The comparisons are `hipStreamWaitValueGte`, `Eq`, `And` and `Nor`.
fn wait_is_over(seen: u64, comparison: u64, value: u64, mask: u64) -> bool {
    match comparison {
        0 => seen & mask >= value,
        1 => seen & mask == value,
        2 => seen & mask & value != 0,
        _ => (seen | value) & mask != mask,
    }
}
