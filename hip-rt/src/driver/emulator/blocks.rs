//! What the checker knows of each allocation: which buffers it holds, and what queued work uses it.
//!
//! The allocator above recycles blocks at once, while jobs run later. So each question is answered
//! as of the moment at which the job that asks was submitted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use hip_rt_emu::{Allocation, Usable};

use super::buffers::Buffers;
use super::job::Access;
use crate::base::sync::Mutex;

/// A buffer's bytes count as never written up to a multiple of this, as the checker looks at whole
/// elements. The allocator rounds to more.
const ELEMENT: u64 = 256;

pub(super) struct Blocks {
    emulator: hip_rt_emu::Emulator,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_address: BTreeMap<u64, Block>,
    /// Counts the [`Moment`]s.
    now: u64,
    /// Whether any kernel has had raw pointers.
    raw_launches: bool,
    /// Those that still exist.
    moments: BTreeSet<u64>,
    /// Counts the [`Claim`]s.
    claims: u64,
    /// Pairs of a device and one whose memory it may use.
    peers: BTreeSet<(usize, usize)>,
}

struct Block {
    size: u64,
    /// The only device that reaches it without peer access, if there is just one.
    device: Option<usize>,
    buffers: Buffers,
    /// The bytes that unfinished jobs use.
    claims: BTreeMap<Claim, Range<u64>>,
    /// Spans what jobs may have written since it last counted as never written.
    dirty: Option<Range<u64>>,
}

/// The generation of the buffer that a job uses, and a serial number.
type Claim = (u64, u64);

impl Blocks {
    pub(super) fn new(emulator: &hip_rt_emu::Emulator) -> Arc<Self> {
        Arc::new(Self {
            emulator: emulator.clone(),
            state: Mutex::default(),
        })
    }

    /// All of it is in use, until [`Blocks::lend`] says otherwise.
    pub(super) fn add(&self, address: u64, size: u64, device: Option<usize>) {
        let block = Block {
            size,
            device,
            buffers: Buffers::new(address..address + size),
            claims: BTreeMap::new(),
            dirty: None,
        };
        self.state.lock().by_address.insert(address, block);
    }

    /// Returns whether no unfinished job uses it.
    pub(super) fn remove(&self, address: u64) -> bool {
        let block = self.state.lock().by_address.remove(&address);
        block.is_none_or(|block| block.claims.is_empty())
    }

    pub(super) fn belongs_to(&self, address: u64, device: usize) -> bool {
        let state = self.state.lock();
        (state.by_address.get(&address)).is_some_and(|block| block.device == Some(device))
    }

    pub(super) fn add_peer(&self, device: usize, peer: usize) {
        self.state.lock().peers.insert((device, peer));
    }

    /// What the last owner wrote stops counting as written: at once, or for bytes that its jobs
    /// still use, when they have finished. The new owner's writes are ordered after those jobs.
    pub(super) fn lend(&self, address: u64, bytes: u64) {
        let state = &mut *self.state.lock();
        let Some((start, block)) = holding(&mut state.by_address, address) else {
            return;
        };
        let end = (address + bytes.next_multiple_of(ELEMENT)).min(start + block.size);
        // A kernel with raw pointers claims nothing, and may have written to any earlier buffer.
        let written = match state.raw_launches {
            false => block.dirty.clone().unwrap_or_default(),
            true => start..block.buffers.frontier().next_multiple_of(ELEMENT),
        };
        let stale = address.max(written.start)..end.min(written.end.next_multiple_of(ELEMENT));
        self.forget_contents(block, u64::MAX, stale);
        (block.dirty).take_if(|dirty| address <= dirty.start && dirty.end <= end);
        block.buffers.add(address..address + bytes, state.now);
    }

    pub(super) fn take_back(&self, address: u64) {
        let state = &mut *self.state.lock();
        if let Some((_, block)) = holding(&mut state.by_address, address) {
            block.buffers.remove(address, state.now, &state.moments);
        }
    }

    /// Where the live buffer at `address` starts.
    pub(super) fn buffer_at(&self, address: u64) -> Option<u64> {
        let state = &mut *self.state.lock();
        let (_, block) = holding(&mut state.by_address, address)?;
        let bytes = block.buffers.meant_by(address, state.now)?;
        bytes.contains(&address).then_some(bytes.start)
    }

    pub(super) fn claim(self: &Arc<Self>, accesses: &[Access]) -> Claims {
        let state = &mut *self.state.lock();
        let claim = |(bytes, _): &Access| {
            let (_, block) = holding(&mut state.by_address, bytes.start)?;
            state.claims += 1;
            let generation = block.buffers.generation_at(bytes.start);
            let claim = (generation.unwrap_or(0), state.claims);
            let dirty = block.dirty.get_or_insert(bytes.clone());
            *dirty = dirty.start.min(bytes.start / ELEMENT * ELEMENT)..dirty.end.max(bytes.end);
            block.claims.insert(claim, bytes.clone());
            Some((bytes.start, claim))
        };
        Claims {
            list: accesses.iter().filter_map(claim).collect(),
            blocks: Arc::clone(self),
        }
    }

    /// The allocations as they are now, for a kernel on `device`, which may have `raw` pointers.
    pub(super) fn moment(self: &Arc<Self>, device: usize, raw: bool) -> Moment {
        let mut state = self.state.lock();
        state.raw_launches |= raw;
        let number = state.now;
        state.now += 1;
        state.moments.insert(number);
        Moment {
            blocks: Arc::clone(self),
            number,
            device,
        }
    }

    /// Marks bytes as never written, but for those that jobs of that owner or earlier ones claim.
    fn forget_contents(&self, block: &Block, generation: u64, stale: Range<u64>) {
        let mut parts: Vec<_> = Some(stale)
            .filter(|it| !it.is_empty())
            .into_iter()
            .collect();
        for (_, bytes) in block.claims.range(..=(generation, u64::MAX)) {
            if parts.is_empty() {
                break;
            }
            let outside = |part: Range<u64>| {
                let below = part.start..part.end.min(bytes.start);
                [below, part.start.max(bytes.end)..part.end]
            };
            let rest = parts.into_iter().flat_map(outside);
            parts = rest.filter(|part| !part.is_empty()).collect();
        }
        for Range { start, end } in parts {
            // The range lies within a live allocation, so this cannot fail.
            _ = self.emulator.memory().mark_unwritten(start, end - start);
        }
    }
}

/// The allocation that holds `address`, and where it starts.
fn holding(blocks: &mut BTreeMap<u64, Block>, address: u64) -> Option<(u64, &mut Block)> {
    let (&start, block) = blocks.range_mut(..=address).next_back()?;
    (address - start < block.size).then_some((start, block))
}

/// The bytes that one job uses, until it is dropped.
pub(super) struct Claims {
    blocks: Arc<Blocks>,
    list: Vec<(u64, Claim)>,
}

impl Drop for Claims {
    fn drop(&mut self) {
        let mut state = self.blocks.state.lock();
        for (address, claim @ (generation, _)) in self.list.drain(..) {
            if let Some((_, block)) = holding(&mut state.by_address, address)
                && let Some(bytes) = block.claims.remove(&claim)
                && generation < block.buffers.generation()
                && block.buffers.generation_at(address) != Some(generation)
            {
                self.blocks.forget_contents(block, generation, bytes);
            }
        }
    }
}

/// Remembers which buffers there were when a launch was submitted.
pub(super) struct Moment {
    blocks: Arc<Blocks>,
    number: u64,
    device: usize,
}

impl Moment {
    /// The buffer in `allocation` that an access at `address` meant, or else all of it.
    pub(super) fn buffer(&self, mut allocation: Allocation, address: u64) -> Allocation {
        if let Some(block) = self.blocks.state.lock().by_address.get(&allocation.address) {
            let nearest = address.max(allocation.address);
            if let Some(bytes) = block.buffers.meant_by(nearest, self.number) {
                (allocation.address, allocation.size) = (bytes.start, bytes.end - bytes.start);
            }
        }
        allocation
    }

    /// How much of what [`Moment::buffer`] gave the kernel may touch.
    pub(super) fn usable(&self, part: Allocation) -> Usable {
        let state = &mut *self.blocks.state.lock();
        let Some((_, block)) = holding(&mut state.by_address, part.address) else {
            return Usable::Bytes(part.size);
        };
        let is_reachable =
            |owner: usize| owner == self.device || state.peers.contains(&(self.device, owner));
        let buffer = block.buffers.meant_by(part.address, self.number);
        if buffer != Some(part.address..part.address + part.size) {
            Usable::Freed
        } else if block.device.is_none_or(is_reachable) {
            Usable::Bytes(part.size)
        } else {
            Usable::OtherDevice
        }
    }
}

impl Drop for Moment {
    fn drop(&mut self) {
        self.blocks.state.lock().moments.remove(&self.number);
    }
}
