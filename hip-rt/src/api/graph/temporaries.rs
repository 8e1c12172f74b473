//! The memory of buffers that are allocated for a graph.
//!
//! A node holds addresses from the moment that it is added, so a buffer is placed at once, before
//! anyone knows how long it will live. Each is a part of a *chunk*, an ordinary block, whose one
//! ledger orders all its tenants among the nodes and against streams. The graph's own nodes hold
//! the chunk but not the [`Tenancy`], so the bytes are free again when all other owners have gone.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Weak};

use bytemuck::Pod;

use super::gaps::{Gaps, Spot};
use super::work::Work;
use crate::api::memory::{Region, bytes_of};
use crate::api::{Device, DeviceBuffer};
use crate::driver::MemoryKind;
use crate::order::{Landlord, Lease, SMALLEST_BLOCK, Tenancy, Use};
use crate::types::{Error, Mode, Result};

/// The part of a graph's memory that may be spent on fewer, or on better kept, chunks.
const SLACK: usize = 8;

/// A buffer that outlives the graph keeps its chunk, so it avoids one this many times its size.
const VAST: usize = 16;

/// What a graph keeps from one recording to the next.
#[derive(Default)]
pub(super) struct Temporaries {
    /// By address.
    chunks: BTreeMap<u64, Chunk>,
    /// In the order of their allocation.
    buffers: Vec<Buffer>,
    /// Buffers of earlier recordings, which may still be alive.
    lodgers: Vec<Buffer>,
    /// Buffers of a recording that failed, in memory that the graph's nodes use.
    strays: Vec<Weak<Tenancy>>,
    /// That of libraries' calls.
    workspace: Option<DeviceBuffer<u8>>,
}

struct Chunk {
    lease: Lease,
    is_new: bool,
    /// How far the buffers of the current recording have reached.
    reach: usize,
}

#[derive(Clone)]
struct Buffer {
    spot: Spot,
    tenancy: Weak<Tenancy>,
    /// Whether it outlived its recording.
    is_output: bool,
    /// Whether an earlier buffer of its recording had some of its bytes.
    is_second_hand: bool,
    first_use: Option<Mode>,
}

impl Buffer {
    fn is_alive(&self) -> bool {
        self.tenancy.strong_count() != 0
    }
}

impl Temporaries {
    /// Those of a graph that shares its nodes with this one's, and so must place nothing among them.
    pub(super) fn for_clone(&self) -> Self {
        Self {
            strays: self.strays.clone(),
            ..Self::default()
        }
    }

    /// Fails if a replay would overwrite a buffer that is none of its outputs.
    pub(super) fn check(&self) -> Result<()> {
        if self.strays.iter().all(|stray| stray.strong_count() == 0) {
            return Ok(());
        }
        let reason = "a buffer from a failed `update_from_fn` is still alive, and shares the \
                      graph's memory; drop it, or update the graph again";
        Err(Error::Graph { reason })
    }
}

/// Places the buffers of one recording.
///
/// Where it can, the n-th gets the place that the n-th had last time, so that few nodes change.
pub(super) struct Placer {
    device: Device,
    last: Temporaries,
    gaps: Gaps,
    buffers: Vec<Buffer>,
    landlord: Landlord,
    ended: Vec<usize>,
    /// The bytes of the chunks that this recording uses.
    reserved: usize,
    live: usize,
    peak: usize,
}

impl Placer {
    /// A lodger's bytes stay its own even if it is dropped meanwhile, since a node may read them.
    pub(super) fn new(device: &Device, mut last: Temporaries) -> Self {
        let mut gaps = Gaps::default();
        for (&address, chunk) in &mut last.chunks {
            (chunk.is_new, chunk.reach) = (false, 0);
            gaps.give(whole(address, &chunk.lease));
        }
        (last.lodgers).retain(|lodger| lodger.is_alive() && gaps.take(lodger.spot));
        Self {
            device: device.clone(),
            buffers: Vec::with_capacity(last.buffers.len()),
            last,
            gaps,
            landlord: Landlord::default(),
            ended: Vec::new(),
            reserved: 0,
            live: 0,
            peak: 0,
        }
    }

    pub(super) fn alloc<T: Pod>(&mut self, len: usize) -> Result<DeviceBuffer<T>> {
        let bytes = bytes_of::<T>(len)?.next_multiple_of(SMALLEST_BLOCK);
        if bytes == 0 {
            let region = Region::allocate::<T>(&self.device, MemoryKind::Device, len, None);
            return region.map(DeviceBuffer::new);
        }
        self.reclaim();
        let spot = self.place(bytes)?;
        self.live += bytes;
        self.peak = self.peak.max(self.live);

        let chunk = (self.last.chunks.get_mut(&spot.chunk)).expect("a gap is in a chunk");
        if chunk.reach == 0 {
            self.reserved += chunk.lease.block().size;
        }
        let tenancy = self.landlord.begin(self.buffers.len());
        self.buffers.push(Buffer {
            spot,
            tenancy: Arc::downgrade(&tenancy),
            is_output: false,
            is_second_hand: spot.start < chunk.reach,
            first_use: None,
        });
        chunk.reach = chunk.reach.max(spot.end());
        let lease = chunk.lease.sublet(tenancy);
        Ok(DeviceBuffer::new(Region::at(lease, spot.start, len)))
    }

    pub(super) fn workspace(&mut self) -> &mut Option<DeviceBuffer<u8>> {
        &mut self.last.workspace
    }

    fn reclaim(&mut self) {
        self.landlord.take_ended(&mut self.ended);
        for number in self.ended.drain(..) {
            let spot = self.buffers[number].spot;
            self.gaps.give(spot);
            self.live -= spot.len;
        }
    }

    fn place(&mut self, len: usize) -> Result<Spot> {
        if let Some(old) = self.last.buffers.get(self.buffers.len()) {
            if old.spot.len == len && self.gaps.take(old.spot) {
                return Ok(old.spot);
            } else if old.is_output {
                // Among the temporaries, each output would push them aside in the next update.
                return self.grow(len, len);
            }
        }
        let Some(spot) = self.gaps.best(len) else {
            // Larger chunks let small gaps merge, and keep ever larger buffers from one chunk each.
            let unfit = (self.reserved - self.live).min(2 * len);
            let wanted = len.max(unfit).max(self.reserved / SLACK);
            // Buffers fill the whole block, so all of it has to be asked for.
            return self.grow(len, wanted.next_multiple_of(SMALLEST_BLOCK));
        };
        let is_vast = self.last.chunks[&spot.chunk].lease.block().size / VAST > len;
        let peak = self.peak.max(self.live + len);
        if is_vast && self.reserved + len <= peak + peak / SLACK {
            return self.grow(len, len);
        }
        self.gaps.take(spot);
        Ok(spot)
    }

    /// The first `len` bytes of a new chunk, which has `wanted` if memory lasts.
    fn grow(&mut self, len: usize, wanted: usize) -> Result<Spot> {
        let allocate =
            |bytes| Region::allocate::<u8>(&self.device, MemoryKind::Device, bytes, None);
        let lease = match allocate(wanted) {
            Err(Error::OutOfMemory { .. }) if wanted > len => allocate(len),
            region => region,
        };
        let lease = lease?.into_lease();
        let all = whole(lease.block().memory.address, &lease);
        let (spot, is_new, reach) = (Spot { len, ..all }, true, 0);
        (self.last.chunks).insert(
            all.chunk,
            Chunk {
                lease,
                is_new,
                reach,
            },
        );
        self.gaps.give(all);
        self.gaps.take(spot);
        Ok(spot)
    }

    /// Whether `memory` is in a buffer of this recording.
    pub(super) fn has(&self, memory: &Use<'_>) -> bool {
        self.number_of(memory).is_some()
    }

    fn number_of(&self, memory: &Use<'_>) -> Option<usize> {
        self.landlord.number_of(memory.lease()?.tenancy()?)
    }

    /// Notes what the newest node uses.
    pub(super) fn note(&mut self, uses: &[Use<'_>]) {
        for memory in uses {
            if let Some(number) = self.number_of(memory) {
                self.buffers[number].first_use.get_or_insert(memory.mode());
            }
        }
    }

    /// Notes the newest node, and stops it from keeping the bytes of its buffers to themselves.
    pub(super) fn admit(&mut self, work: &mut Work) {
        if self.buffers.is_empty() {
            return;
        }
        for step in &mut work.steps {
            self.note(&step.arguments());
            // A child's steps are shared, and the child may be replayed by itself.
            if let Some(step) = Arc::get_mut(step) {
                step.leave(&self.landlord);
            }
        }
    }

    /// Fails if a buffer that is still alive looks like an input, but cannot be one.
    pub(super) fn check(&self) -> Result<()> {
        let is_spoilt = |buffer: &Buffer| {
            buffer.is_second_hand && buffer.first_use != Some(Mode::Write) && buffer.is_alive()
        };
        if !self.buffers.iter().any(is_spoilt) {
            return Ok(());
        }
        let reason = "a buffer that was allocated for the graph is still alive, but the graph does \
                      not start by writing it, and a replay would leave a temporary's data there; \
                      allocate an input on an ordinary stream";
        Err(Error::Graph { reason })
    }

    /// Ends a recording whose nodes replace the graph's.
    pub(super) fn finish(mut self) -> Temporaries {
        self.last.chunks.retain(|_, chunk| chunk.reach != 0);
        let Temporaries {
            chunks, lodgers, ..
        } = &mut self.last;
        lodgers.retain(|lodger| chunks.contains_key(&lodger.spot.chunk));
        for buffer in self.buffers.iter_mut().filter(|buffer| buffer.is_alive()) {
            buffer.is_output = true;
            lodgers.push(buffer.clone());
        }
        Temporaries {
            buffers: self.buffers,
            strays: Vec::new(),
            ..self.last
        }
    }

    /// Ends a recording that leaves the graph's nodes as they were.
    pub(super) fn abandon(mut self) -> Temporaries {
        let last = &mut self.last;
        last.chunks.retain(|_, chunk| !chunk.is_new);
        last.strays.retain(|stray| stray.strong_count() != 0);
        for buffer in mem::take(&mut self.buffers) {
            if buffer.is_alive() && last.chunks.contains_key(&buffer.spot.chunk) {
                last.strays.push(buffer.tenancy.clone());
                last.lodgers.push(buffer);
            }
        }
        self.last
    }
}

fn whole(chunk: u64, lease: &Lease) -> Spot {
    let (start, len) = (0, lease.block().size);
    Spot { chunk, start, len }
}
