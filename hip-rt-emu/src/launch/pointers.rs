//! Matches the pointers among a kernel's arguments with the slices that it was given.

use std::sync::Arc;

use hip_rt_codeobj::Kernel;

use super::arguments::ArgumentMemory;
use super::descriptor::Descriptor;
use crate::decode::{Blocks, Entry, Origins, SliceSet};
use crate::{Dispatch, Memory, Slice};

/// Which slices each instruction of a confined kernel is meant for.
#[derive(Default)]
pub(crate) struct Pointers {
    origins: Arc<Origins>,
    /// For each slice, the pointers to its start.
    slices: Vec<SliceSet>,
}

impl Pointers {
    pub(super) fn new(
        memory: &Memory,
        kernel: &Kernel,
        dispatch: &Dispatch<'_>,
        arguments: &ArgumentMemory,
        descriptor: &Descriptor,
        blocks: &Blocks,
    ) -> Self {
        if !dispatch.confined || dispatch.slices.is_empty() {
            return Self::default();
        }
        let (mut pointers, mut slices) = (Vec::new(), vec![SliceSet(0); dispatch.slices.len()]);
        for argument in &kernel.args {
            // A struct may hold any number of them.
            for offset in (0..argument.size / 8).map(|index| argument.offset + index * 8) {
                let address = arguments.read_u64(memory, offset);
                let starts = |slice: &Slice<'_>| Some(slice.address) == address && slice.size != 0;
                if pointers.len() < Entry::MOST_POINTERS && dispatch.slices.iter().any(starts) {
                    let sets = slices.iter_mut().zip(dispatch.slices);
                    for (set, _) in sets.filter(|(_, slice)| starts(slice)) {
                        set.0 |= 1 << pointers.len();
                    }
                    pointers.push(offset);
                }
            }
        }
        // A slice that no argument points to may be meant as more room for any of them.
        for set in slices.iter_mut().filter(|set| set.0 == 0) {
            *set = SliceSet::ANY;
        }
        let origins = blocks.origins(Entry {
            address: descriptor.entry(kernel),
            kernarg: descriptor.kernarg_register(),
            preloaded: descriptor.preloaded().collect(),
            pointers,
        });
        Self { origins, slices }
    }

    /// The pointers from which the instruction at `address` may have computed its own.
    #[inline(always)]
    pub fn used_at(&self, address: u64) -> SliceSet {
        self.origins.at(address)
    }

    /// The pointers to the slice with this index.
    pub fn to_slice(&self, index: usize) -> SliceSet {
        self.slices.get(index).copied().unwrap_or(SliceSet::ANY)
    }
}
