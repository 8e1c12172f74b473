//! The caching allocator. `hipFree` waits for the whole device, so dropped memory is kept instead.

#![allow(unsafe_code)]

mod bins;
mod heap;
mod runs;
mod stats;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bins::Bins;
use heap::Heap;
pub(crate) use runs::Segment;
pub use stats::{CacheStats, MemoryStats};

use super::{Block, Context, DeviceCore, Lease, Point, Timeline};
use crate::base::backoff::Backoff;
use crate::base::process;
use crate::base::sync::SpinLock;
use crate::driver::{MemoryKind, RawMemory};
use crate::types::{Error, Mode, Result};

/// Every block's size and offset is a multiple of this, which is what CUDA's textures need.
pub(crate) const SMALLEST_BLOCK: usize = 512;

/// The most that rounding adds to a request.
const LARGEST_STEP: usize = 2 << 20;

/// Pinned memory cannot be paged out, so little of it is kept.
const HOST_CACHE_LIMIT: usize = 256 << 20;

/// More than any machine has, and far enough from overflow for a runtime's own rounding.
/// Below it the driver decides, since an integrated GPU may give more than its stated total.
pub(crate) const LARGEST_BLOCK: u64 = 1 << 46;

/// Busy blocks of one size may pile up to either of these before one is reused regardless, which
/// makes its new owner wait for its old one. That bounds the ring of staging buffers too, at a size
/// that stays in a server's last-level cache.
const CROWD_BLOCKS: usize = 64;
const CROWD_BYTES: usize = 16 << 20;

/// How long a growing heap waits for the device, in order to free segments that it has outgrown.
/// The work may be waiting for the caller, and then a free would never return.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Allocator {
    device: SpinLock<Heap>,
    host: SpinLock<Bins>,
    /// Whether the device outlasted our patience, and has not been seen idle since.
    seems_stuck: AtomicBool,
}

/// What an allocation asks of a cache.
#[derive(Clone, Copy)]
struct Request<'a> {
    kind: MemoryKind,
    /// Rounded.
    size: usize,
    /// What will use it first, or else the host will.
    stream: Option<&'a Arc<Timeline>>,
    starts_segment: bool,
}

enum Found {
    /// No other stream is using it.
    Usable(Arc<Block>),
    /// There are too many like it to make yet another.
    Busy(Arc<Block>),
    /// What kept the oldest fitting memory from being usable, when last heard of.
    Obstacles(Vec<Point>),
    Nothing,
}

/// An allocation of the driver's that has left its cache, and has no block.
struct Evicted {
    kind: MemoryKind,
    memory: RawMemory,
    users: Vec<Point>,
}

impl Allocator {
    pub(crate) fn new(total_memory: u64, context: &Context) -> Self {
        let total_memory = usize::try_from(total_memory).unwrap_or(usize::MAX);
        let gap = context.checker().map_or(0, |checker| checker.gap());
        Self {
            device: SpinLock::new(Heap::new(total_memory, gap)),
            host: SpinLock::new(Bins::new(HOST_CACHE_LIMIT)),
            seems_stuck: AtomicBool::new(false),
        }
    }

    /// All zeros in the child of a `fork`, which holds nothing of a device.
    pub(crate) fn stats(&self) -> MemoryStats {
        if process::is_forked() {
            return MemoryStats::default();
        }
        let device = self.device.lock().stats();
        let host = self.host.lock().stats();
        MemoryStats { device, host }
    }

    pub(crate) fn set_device_limit(&self, bytes: usize) {
        if !process::is_forked() {
            self.device.lock().set_limit(bytes);
        }
    }

    #[inline]
    fn take(&self, request: &Request<'_>) -> Found {
        match request.kind {
            MemoryKind::Device => self.device.lock().take(request),
            _ => self.host.lock().take(request),
        }
    }

    /// Ends a lease, and keeps the block if that was its last.
    #[inline]
    pub(super) fn give_back(&self, block: Arc<Block>, context: &Context) {
        // This runs under the lock, so that of two leases that end together one is the last.
        let if_last = |block: Arc<Block>| {
            let block = Some(block).filter(|block| Arc::strong_count(block) == 1)?;
            if let Some(checker) = context.checker() {
                checker.take_back(block.memory.address);
            }
            Some(block)
        };
        if block.kind == MemoryKind::Device {
            let mut heap = self.device.lock();
            if let Some(block) = if_last(block) {
                heap.give_back(block);
            }
        } else {
            let mut bins = self.host.lock();
            if let Some(block) = if_last(block) {
                bins.give_back(block);
            }
        }
    }

    /// Frees what each cache holds beyond its limit.
    pub(crate) fn release_excess(&self, context: &Context) -> Result<()> {
        release(context, || {
            let mut evicted = {
                let heap = &mut *self.device.lock();
                heap.evict(heap.stats().excess())
            };
            let bins = &mut *self.host.lock();
            evicted.extend(bins.evict(bins.stats().excess()));
            evicted
        })
    }

    pub(crate) fn release_all(&self, context: &Context) -> Result<()> {
        release(context, || {
            let mut evicted = self.device.lock().empty();
            evicted.extend(self.host.lock().evict(usize::MAX));
            evicted
        })
    }

    /// Waits a while for all of `work`, and returns whether it finished.
    fn outlasts(&self, work: &[Point]) -> Result<bool> {
        let patience = match self.seems_stuck.load(Relaxed) {
            true => Duration::ZERO,
            false => PATIENCE,
        };
        let (deadline, mut backoff) = (Instant::now() + patience, Backoff::new());
        for point in work {
            while !point.poll()? {
                if Instant::now() >= deadline {
                    self.seems_stuck.store(true, Relaxed);
                    return Ok(false);
                }
                backoff.pause();
            }
        }
        self.seems_stuck.store(false, Relaxed);
        Ok(true)
    }
}

fn release(context: &Context, evict: impl FnOnce() -> Vec<Evicted>) -> Result<()> {
    if context.defers_releases() {
        return Ok(());
    }
    let free = |evicted: Evicted| {
        if evicted.users.iter().try_for_each(Point::wait).is_err() {
            // The memory leaks. If it was another device that failed, this one goes on.
            return context.check();
        }
        // SAFETY: no block is in it, it left its cache once, and its users have finished.
        context.call(|driver| unsafe { driver.free(evicted.kind, evicted.memory) })
    };
    // One failure must not leak the others.
    evict().into_iter().map(free).fold(Ok(()), Result::and)
}

impl Lease {
    /// At least `bytes` of memory, for use first on `stream` or else by the host.
    #[inline]
    pub(crate) fn allocate(
        device: &Arc<DeviceCore>,
        kind: MemoryKind,
        bytes: u128,
        stream: Option<&Arc<Timeline>>,
    ) -> Result<Self> {
        Self::allocate_where(device, kind, bytes, stream, false)
    }

    /// Like [`Lease::allocate`], for device memory that [starts its segment](Block::starts_segment).
    pub(crate) fn allocate_at_start(
        device: &Arc<DeviceCore>,
        bytes: u128,
        stream: &Arc<Timeline>,
    ) -> Result<Self> {
        Self::allocate_where(device, MemoryKind::Device, bytes, Some(stream), true)
    }

    #[inline]
    fn allocate_where(
        device: &Arc<DeviceCore>,
        kind: MemoryKind,
        bytes: u128,
        stream: Option<&Arc<Timeline>>,
        starts_segment: bool,
    ) -> Result<Self> {
        device.context.check()?;
        let out_of_memory = || Error::OutOfMemory { bytes: Some(bytes) };
        let size = match (usize::try_from(bytes), kind) {
            (Ok(0), _) => return Ok(Self::new(device, Block::unowned(kind))),
            _ if bytes > LARGEST_BLOCK.into() => return Err(out_of_memory()),
            (Ok(fitting), MemoryKind::Device) => fitting.next_multiple_of(SMALLEST_BLOCK),
            (Err(_), _) => return Err(out_of_memory()),
            (Ok(fitting), _) => round_up(fitting, 4),
        };
        let request = Request {
            kind,
            size,
            stream,
            starts_segment,
        };
        let block = match device.allocator.take(&request) {
            Found::Usable(block) => block,
            found => settle(device, &request, found).map_err(|error| match error {
                Error::OutOfMemory { .. } => out_of_memory(),
                error => error,
            })?,
        };
        if let Some(checker) = device.context.checker() {
            checker.lend(block.memory.address, bytes as u64);
        }
        Ok(Self::new(device, block))
    }
}

/// Gets a block after the cache has `found` none that is free.
#[inline(never)]
fn settle(device: &DeviceCore, request: &Request<'_>, mut found: Found) -> Result<Arc<Block>> {
    if let Found::Obstacles(points) = &found
        && points.iter().all(|point| point.poll().is_ok())
    {
        found = device.allocator.take(request);
    }
    match found {
        Found::Usable(block) => Ok(block),
        Found::Busy(block) if !is_stranded(&block) => Ok(block),
        found => {
            device.allocator.release_excess(&device.context)?;
            if request.kind == MemoryKind::Device {
                return grow_heap(device, request, !matches!(found, Found::Nothing));
            }
            let Request { kind, size, .. } = *request;
            let memory = allocate(device, kind, size)?;
            Ok(device.allocator.host.lock().add(memory, kind, size))
        }
    }
}

/// A block that a failed device may still touch is leaked: its new owner would fail in turn.
fn is_stranded(block: &Block) -> bool {
    let has_failed = |point: &Point| point.timeline().context().check_health().is_err();
    block.ledger.pending(Mode::Write).iter().any(has_failed)
}

fn grow_heap(device: &DeviceCore, request: &Request<'_>, is_contended: bool) -> Result<Arc<Block>> {
    let (allocator, bytes) = (&device.allocator, round_up(request.size, 16));
    let surplus = allocator.device.lock().surplus(bytes, is_contended);
    if let Some(surplus) = surplus
        && !device.context.defers_releases()
        && allocator.outlasts(&device.streams.latest())?
    {
        release(&device.context, || allocator.device.lock().evict(surplus))?;
    }
    match allocate(device, MemoryKind::Device, bytes) {
        Ok(RawMemory { address, .. }) => {
            Ok((allocator.device.lock()).add_segment(address, bytes, request.size))
        }
        Err(full @ Error::OutOfMemory { .. }) => {
            let block = allocator.device.lock().take_any(request);
            block.filter(|block| !is_stranded(block)).ok_or(full)
        }
        Err(error) => Err(error),
    }
}

fn allocate(device: &DeviceCore, kind: MemoryKind, bytes: usize) -> Result<RawMemory> {
    device.with_memory(|| device.context.call(|driver| driver.allocate(kind, bytes)))
}

fn is_crowd(busy_blocks: usize, size: usize) -> bool {
    busy_blocks >= CROWD_BLOCKS.min(CROWD_BYTES / size).max(2)
}

/// Rounds up to one of `steps` sizes for each doubling, so that similar requests share memory.
#[inline]
fn round_up(bytes: usize, steps: usize) -> usize {
    let step = (bytes.next_power_of_two() / (2 * steps)).clamp(SMALLEST_BLOCK, LARGEST_STEP);
    (bytes + step - 1) & !(step - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_small_and_stable() {
        let mut random = fastrand::Rng::with_seed(1);
        for steps in [4, 16].repeat(5000) {
            let limit = 2 << random.u32(0..40);
            let bytes = random.usize(1..limit);
            let size = round_up(bytes, steps);
            let most = (bytes / steps).clamp(SMALLEST_BLOCK, LARGEST_STEP);
            assert!(size >= bytes && size - bytes < most);
            assert_eq!(round_up(size, steps), size);
        }
    }
}
