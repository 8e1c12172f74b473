//! The caching allocator. `hipFree` waits for the whole device, so dropped memory is kept instead.

#![allow(unsafe_code)]

use std::sync::Arc;

use super::cache::{Cache, Found};
use super::{Block, CacheStats, Context, DeviceCore, Lease, Origin, Point, Timeline};
use crate::driver::MemoryKind;
use crate::types::{Error, Mode, Result};

const SMALLEST_BLOCK: usize = 512;

/// The most that rounding adds to a request.
const LARGEST_STEP: usize = 2 << 20;

/// Pinned memory cannot be paged out, so little of it is kept.
const HOST_CACHE_LIMIT: usize = 256 << 20;

/// More than any machine has, and far enough from overflow for a runtime's own rounding.
const LARGEST_BLOCK: u64 = 1 << 46;

/// What a device's caching allocator holds, from [`Device::memory_stats`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Device memory.
    pub device: CacheStats,
    /// Pinned and managed memory, with the buffers that stage uploads and downloads.
    pub host: CacheStats,
}

pub(crate) struct Allocator {
    device: Cache,
    host: Cache,
}

impl Allocator {
    pub(crate) fn new(total_memory: u64) -> Self {
        let device_limit = usize::try_from(total_memory / 4).unwrap_or(usize::MAX);
        Self {
            device: Cache::new(device_limit),
            host: Cache::new(HOST_CACHE_LIMIT),
        }
    }

    pub(crate) fn stats(&self) -> MemoryStats {
        MemoryStats {
            device: self.device.stats(),
            host: self.host.stats(),
        }
    }

    pub(crate) fn set_device_limit(&self, bytes: usize) {
        self.device.set_limit(bytes);
    }

    #[inline]
    fn cache(&self, kind: MemoryKind) -> &Cache {
        if kind == MemoryKind::Device {
            &self.device
        } else {
            &self.host
        }
    }

    #[inline]
    pub(crate) fn give_back(&self, block: Arc<Block>, context: &Context) {
        self.cache(block.kind).give_back(block, context.checker());
    }

    pub(crate) fn release_excess(&self, context: &Context) -> Result<()> {
        self.release_down_to(None, context)
    }

    pub(crate) fn release_all(&self, context: &Context) -> Result<()> {
        self.release_down_to(Some(0), context)
    }

    fn release_down_to(&self, limit: Option<usize>, context: &Context) -> Result<()> {
        if context.defers_releases() {
            return Ok(());
        }
        let release = |block: Arc<Block>| {
            let users = block.ledger.pending(Mode::Write);
            if users.iter().try_for_each(Point::wait).is_err() {
                // The block leaks. If it was another device that failed, this one goes on.
                return context.check();
            }
            // SAFETY: a cached block has no lease and left the cache once, and its points finished.
            context.call(|driver| unsafe { block.release(driver) })
        };
        let evicted = [&self.device, &self.host]
            .into_iter()
            .flat_map(|cache| cache.evict(limit));
        // One failure must not leak the others.
        evicted.map(release).fold(Ok(()), Result::and)
    }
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
        device.context.check()?;
        let most = match kind {
            MemoryKind::Device => device.properties.total_memory.min(LARGEST_BLOCK),
            _ => LARGEST_BLOCK,
        };
        let out_of_memory = || Error::OutOfMemory { bytes: Some(bytes) };
        let size = match usize::try_from(bytes) {
            Ok(0) => return Ok(Self::new(device, Block::unowned(kind))),
            Ok(fitting) if bytes <= most.into() => block_size(fitting),
            _ => return Err(out_of_memory()),
        };
        let block = match device.allocator.cache(kind).take(kind, size, stream) {
            Found::Usable(block) => Ok(block),
            Found::Busy(block) => reuse_unless_stranded(device, block),
            Found::MaybeBusy(block) => reuse_if_idle(device, block),
            Found::Nothing => allocate_block(device, kind, size),
        };
        let block = block.map_err(|error| match error {
            Error::OutOfMemory { .. } => out_of_memory(),
            error => error,
        })?;
        if let Some(checker) = device.context.checker() {
            checker.lend(block.memory.address, bytes as u64);
        }
        Ok(Self::new(device, block))
    }
}

/// A block that a failed device may still touch is leaked: its new owner would fail in turn.
fn reuse_unless_stranded(device: &Arc<DeviceCore>, block: Arc<Block>) -> Result<Arc<Block>> {
    let has_failed = |point: &Point| point.timeline().context().check_health().is_err();
    if block.ledger.pending(Mode::Write).iter().any(has_failed) {
        return allocate_block(device, block.kind, block.size);
    }
    Ok(block)
}

fn reuse_if_idle(device: &Arc<DeviceCore>, block: Arc<Block>) -> Result<Arc<Block>> {
    let users = block.ledger.pending(Mode::Write);
    if users.iter().any(|point| point.poll().is_err()) {
        return allocate_block(device, block.kind, block.size);
    }
    if block.ledger.reset_unless_busy(None) {
        return Ok(block);
    }
    let (kind, size) = (block.kind, block.size);
    device.allocator.cache(kind).decline(block);
    allocate_block(device, kind, size)
}

#[cold]
fn allocate_block(device: &Arc<DeviceCore>, kind: MemoryKind, size: usize) -> Result<Arc<Block>> {
    let allocator = &device.allocator;
    allocator.release_excess(&device.context)?;
    let memory =
        device.with_memory(|| device.context.call(|driver| driver.allocate(kind, size)))?;
    allocator.cache(kind).count_new(size);
    Ok(Block::new(memory, kind, size, Origin::Allocator))
}

/// Rounds up to one of four sizes for each doubling, so that similar requests share blocks.
#[inline]
fn block_size(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 8).clamp(SMALLEST_BLOCK, LARGEST_STEP);
    (bytes + step - 1) & !(step - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_small_and_stable() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let limit = 2 << random.u32(0..40);
            let bytes = random.usize(1..limit);
            let size = block_size(bytes);
            assert!(
                size >= bytes && size - bytes < (bytes / 4).clamp(SMALLEST_BLOCK, LARGEST_STEP)
            );
            assert_eq!(block_size(size), size);
        }
    }
}
