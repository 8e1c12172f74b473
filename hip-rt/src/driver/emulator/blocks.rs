//! What the checker knows of each allocation: which buffer it is, and what queued work uses it.
//!
//! The allocator above recycles blocks at once, while jobs run later. So each question is answered
//! as of the moment at which the job that asks was submitted.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use hip_rt_emu::{Allocation, Usable};

use super::job::Access;
use crate::base::sync::Mutex;

pub(super) struct Blocks {
    emulator: hip_rt_emu::Emulator,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_address: BTreeMap<u64, Block>,
    /// Counts the [`Moment`]s.
    now: u64,
    /// Those that still exist.
    moments: BTreeSet<u64>,
    /// Pairs of a device and one whose memory it may use.
    peers: BTreeSet<(usize, usize)>,
}

struct Block {
    size: u64,
    /// The only device that reaches it without peer access, if there is just one.
    device: Option<usize>,
    /// From which moment on how much of it was a buffer, oldest first; `None` while it is cached.
    extents: VecDeque<(u64, Option<u64>)>,
    /// Counts the buffers that it has been.
    generation: u64,
    /// The bytes that unfinished jobs use, in the order of submission.
    claims: VecDeque<Claim>,
    /// Whether anything may have been written since it last counted as never written.
    dirty: bool,
}

#[derive(Clone, PartialEq, Eq)]
struct Claim {
    generation: u64,
    bytes: Range<u64>,
}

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
            extents: VecDeque::new(),
            generation: 0,
            claims: VecDeque::new(),
            dirty: false,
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
        let may_be_written_unseen = state.now > 0;
        if let Some(block) = state.set_extent(address, Some(bytes)) {
            if block.dirty || (may_be_written_unseen && block.generation > 0) {
                let (generation, bytes) = (block.generation, address..address + block.size);
                self.forget_contents(block, Claim { generation, bytes });
            }
            block.dirty = false;
            block.generation += 1;
        }
    }

    pub(super) fn take_back(&self, address: u64) {
        self.state.lock().set_extent(address, None);
    }

    pub(super) fn claim(self: &Arc<Self>, accesses: &[Access]) -> Claims {
        let mut state = self.state.lock();
        let claim = |(bytes, _): &Access| {
            let block = state.holding(bytes.start)?;
            let claim = Claim {
                generation: block.generation,
                bytes: bytes.clone(),
            };
            block.dirty = true;
            block.claims.push_back(claim.clone());
            Some(claim)
        };
        Claims {
            list: accesses.iter().filter_map(claim).collect(),
            blocks: Arc::clone(self),
        }
    }

    /// The allocations as they are now, for a kernel on `device` that has raw pointers.
    pub(super) fn moment(self: &Arc<Self>, device: usize) -> Moment {
        let mut state = self.state.lock();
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
    fn forget_contents(&self, block: &Block, stale: Claim) {
        let mut parts = vec![stale.bytes];
        for Claim { generation, bytes } in &block.claims {
            if *generation > stale.generation || parts.is_empty() {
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

impl State {
    fn holding(&mut self, address: u64) -> Option<&mut Block> {
        let (start, block) = self.by_address.range_mut(..=address).next_back()?;
        (address - start < block.size).then_some(block)
    }

    fn set_extent(&mut self, address: u64, extent: Option<u64>) -> Option<&mut Block> {
        let block = self.by_address.get_mut(&address)?;
        let (now, extents) = (self.now, &mut block.extents);
        if extents.back().is_some_and(|&(since, _)| since == now) {
            extents.pop_back();
        }
        extents.push_back((now, extent));
        let oldest = self.moments.first().copied().unwrap_or(now);
        while extents.get(1).is_some_and(|&(since, _)| since <= oldest) {
            extents.pop_front();
        }
        Some(block)
    }
}

/// The bytes that one job uses, until it is dropped.
pub(super) struct Claims {
    blocks: Arc<Blocks>,
    list: Vec<Claim>,
}

impl Drop for Claims {
    fn drop(&mut self) {
        let mut state = self.blocks.state.lock();
        for claim in self.list.drain(..) {
            if let Some(block) = state.holding(claim.bytes.start)
                && let Some(index) = block.claims.iter().position(|other| *other == claim)
            {
                block.claims.remove(index);
                if claim.generation < block.generation {
                    self.blocks.forget_contents(block, claim);
                }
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
    pub(super) fn usable(&self, allocation: Allocation) -> Usable {
        let state = self.blocks.state.lock();
        let Some(block) = state.by_address.get(&allocation.address) else {
            return Usable::Bytes(allocation.size);
        };
        let is_reachable =
            |owner: usize| owner == self.device || state.peers.contains(&(self.device, owner));
        let known = (block.extents).partition_point(|&(since, _)| since <= self.number);
        match known.checked_sub(1).map(|last| block.extents[last].1) {
            Some(None) => Usable::Freed,
            _ if !block.device.is_none_or(is_reachable) => Usable::OtherDevice,
            Some(Some(bytes)) => Usable::Bytes(bytes),
            None => Usable::Bytes(allocation.size),
        }
    }
}

impl Drop for Moment {
    fn drop(&mut self) {
        self.blocks.state.lock().moments.remove(&self.number);
    }
}
