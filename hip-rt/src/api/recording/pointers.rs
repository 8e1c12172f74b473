//! Finds what a launch's arguments point at, so that a replay can point them at its own memory.

use hip_rt_codeobj::{ArgKind, Kernel, Scalar, TypeKind};

use super::{Pointer, Target};
use crate::driver::RawLaunch;
use crate::order::Use;
use crate::types::{Kind, Mode, Parameters};

/// Sorted by address, with no two overlapping.
pub(super) fn merge_overlapping<'a>(uses: &[Use<'a>]) -> Vec<Use<'a>> {
    let mut areas: Vec<_> = uses
        .iter()
        .copied()
        .filter(|memory| memory.byte_len() != 0)
        .collect();
    areas.sort_by_key(|memory| memory.place().address);
    areas.dedup_by(|next, area| {
        area.merged_with(*next)
            .map(|merged| *area = merged)
            .is_some()
    });
    areas
}

pub(super) fn find_pointers(
    launch: &RawLaunch<'_>,
    uses: &[Use<'_>],
    parameters: &Parameters,
    areas: &[Use<'_>],
) -> Vec<Pointer> {
    if matches!(parameters, Parameters::Raw) {
        return find_raw_pointers(launch, areas);
    }
    let (mut pointers, mut uses) = (Vec::new(), uses.iter());
    for (argument, ((_, shape), arg)) in parameters.iter().zip(&launch.kernel.args).enumerate() {
        shape.for_each_pointer(arg.offset as usize, &mut |kernarg_offset, pointee| {
            let address = launch.kernarg[kernarg_offset..]
                .first_chunk()
                .map_or(0, |bytes| u64::from_le_bytes(*bytes));
            let memory = uses.next().copied().unwrap_or(Use::NONE);
            let element = pointee.known_shape().and_then(|shape| match shape.kind {
                Kind::Scalar(scalar) => Some(scalar),
                _ => None,
            });
            // The address of an empty slice is never followed, so any will do.
            if address != 0 && (memory.byte_len() != 0 || shape.has_raw_pointer) {
                let target = locate(address, memory, element, areas);
                pointers.push(Pointer {
                    argument,
                    kernarg_offset,
                    target,
                });
            }
        });
    }
    pointers
}

/// Eight bytes of one argument.
pub(crate) struct Word {
    pub argument: usize,
    kernarg_offset: usize,
    pub value: u64,
}

/// Those that are not zero, at every offset, since a struct may be packed.
pub(crate) fn possible_pointers(kernel: &Kernel, kernarg: &[u8]) -> impl Iterator<Item = Word> {
    let offsets = kernel.args.iter().enumerate().flat_map(|(argument, arg)| {
        let starts = arg.offset..(arg.offset + arg.size).saturating_sub(7);
        starts.map(move |offset| (argument, offset as usize))
    });
    offsets.filter_map(|(argument, kernarg_offset)| {
        let value = u64::from_le_bytes(*kernarg[kernarg_offset..].first_chunk()?);
        (value != 0).then_some(Word {
            argument,
            kernarg_offset,
            value,
        })
    })
}

/// Whatever leads into an area, or to its end, is taken for a pointer.
fn find_raw_pointers(launch: &RawLaunch<'_>, areas: &[Use<'_>]) -> Vec<Pointer> {
    let kernel = launch.kernel;
    let pointer = |word: Word| {
        let element = match kernel.signature().parameters[word.argument].ty.kind() {
            TypeKind::Pointer(pointee) => match pointee.kind() {
                &TypeKind::Scalar(scalar) => Some(scalar),
                _ => None,
            },
            _ => None,
        };
        let mut candidates = areas.iter().rev();
        let area = candidates.find(|area| area.place().address <= word.value);
        let target = area.and_then(|&area| locate(word.value, area, element, areas));
        let is_declared = kernel.args[word.argument].kind == ArgKind::GlobalBuffer;
        (is_declared || target.is_some()).then_some(Pointer {
            argument: word.argument,
            kernarg_offset: word.kernarg_offset,
            target,
        })
    };
    (possible_pointers(kernel, launch.kernarg).filter_map(pointer)).collect()
}

/// Where `address`, which was made from `memory`, points among the areas.
fn locate(
    address: u64,
    memory: Use<'_>,
    element: Option<Scalar>,
    areas: &[Use<'_>],
) -> Option<Target> {
    let start = memory.lease().map(|_| memory.place().address)?;
    let area = areas
        .partition_point(|area| area.place().address <= start)
        .checked_sub(1)?;
    let base = areas[area].place().address;
    let offset = address
        .checked_sub(base)
        .filter(|&offset| offset <= areas[area].byte_len() as u64)?;
    Some(Target {
        area,
        offset: offset as usize,
        start: (start - base) as usize,
        bytes: memory.byte_len(),
        writable: memory.mode() == Mode::Write,
        element,
    })
}
