//! The map from addresses to allocations.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::region::{Allocation, Region};

/// Where device memory lives: the kernel's half of the host's address space, so that no host
/// pointer collides with it and a stray dereference faults. These addresses survive being cut to
/// 48 bits and sign-extended, as buffer descriptors and gfx12's `s_getpc_b64` demand.
const DEVICE_ADDRESSES: Range<u64> = 0xFFFF_8001_0000_0000..0xFFFF_F000_0000_0000;

/// The alignment of device allocations, and the least unmapped distance between two.
const GAP: u64 = 64 << 10;

/// The distance while there are few allocations, so that even an index that is far out of range
/// lands nearest to the allocation it meant.
const WIDE_GAP: u64 = 1 << 30;
const FEW_ALLOCATIONS: usize = 4096;

/// Allocations of this size or more are aligned to it, as on hardware. The device library's `free`
/// finds its slab by rounding an address down.
const HUGE_PAGE: u64 = 2 << 20;

/// How many freed allocations are remembered, to tell a use after free from a wild address.
const FREED_HISTORY: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Space {
    live: BTreeMap<u64, Arc<Region>>,
    freed: VecDeque<Allocation>,
    /// Addresses are handed out in rising order, and reused only when they run out.
    cursor: u64,
}

impl Space {
    /// Picks a device address for `size` bytes.
    pub fn place(&mut self, size: u64) -> Option<u64> {
        let gap = if self.live.len() < FEW_ALLOCATIONS {
            WIDE_GAP
        } else {
            GAP
        };
        let span = size.checked_next_multiple_of(GAP)?.checked_add(gap)?;
        let align = if size >= HUGE_PAGE { HUGE_PAGE } else { GAP };
        let starts = [
            self.cursor.max(DEVICE_ADDRESSES.start),
            DEVICE_ADDRESSES.start,
        ];
        let address = starts
            .into_iter()
            .find_map(|start| self.first_fit(start, span, align))?;
        self.cursor = address + span;
        Some(address)
    }

    fn first_fit(&self, mut address: u64, span: u64, align: u64) -> Option<u64> {
        loop {
            address = address.checked_next_multiple_of(align)?;
            let end = address
                .checked_add(span)
                .filter(|&end| end <= DEVICE_ADDRESSES.end)?;
            let Some(taken) = self.overlapping(address - GAP..end) else {
                return Some(address);
            };
            address = taken
                .range()
                .end
                .checked_next_multiple_of(GAP)?
                .checked_add(GAP)?;
        }
    }

    /// The last allocation that starts in or reaches into `range`.
    pub fn overlapping(&self, range: Range<u64>) -> Option<Allocation> {
        let last = self.live.range(..range.end).next_back()?.1.allocation;
        (last.range().end > range.start || last.address >= range.start).then_some(last)
    }

    pub fn insert(&mut self, region: Region) -> Arc<Region> {
        let region = Arc::new(region);
        self.live
            .insert(region.allocation.address, Arc::clone(&region));
        region
    }

    pub fn remove(&mut self, address: u64) -> Option<Arc<Region>> {
        let region = self.live.remove(&address)?;
        region.mark_freed();
        if self.freed.len() == FREED_HISTORY {
            self.freed.pop_front();
        }
        self.freed.push_back(region.allocation);
        Some(region)
    }

    /// The last allocation that starts at or before `address`.
    pub fn at_or_before(&self, address: u64) -> Option<&Arc<Region>> {
        self.live
            .range(..=address)
            .next_back()
            .map(|(_, region)| region)
    }

    pub fn freed_at(&self, address: u64) -> Option<Allocation> {
        self.freed
            .iter()
            .rfind(|freed| freed.range().contains(&address))
            .copied()
    }

    /// The allocation that an access at `address` most likely meant.
    pub fn near(&self, address: u64) -> Option<Allocation> {
        let after = self.live.range(address..).next().map(|(_, region)| region);
        let neighbours = self.at_or_before(address).into_iter().chain(after);
        neighbours
            .map(|region| region.allocation)
            .min_by_key(|allocation| distance(&allocation.range(), address))
            .filter(|allocation| distance(&allocation.range(), address) <= WIDE_GAP)
    }
}

/// How far `address` is from the nearest byte of `range`.
pub(crate) fn distance(range: &Range<u64>, address: u64) -> u64 {
    let past = address.saturating_add(1).saturating_sub(range.end);
    past.max(range.start.saturating_sub(address))
}
