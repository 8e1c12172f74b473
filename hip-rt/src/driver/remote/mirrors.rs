//! Pinned, managed and registered memory, which a remote device cannot reach.
//!
//! Each such block has a *mirror* on the server, and the mirror's address is the block's. Work that
//! reads a range is preceded by an upload of it, and work that writes one is followed by a read
//! back. While that data is on its way, the mirror is the newer of the two and is left alone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;

#[derive(Default)]
pub(super) struct Mirrors {
    /// By address, where each block ends.
    blocks: BTreeMap<u64, u64>,
    /// By serial.
    incoming: BTreeMap<u64, Incoming>,
}

/// A read back that has not arrived.
struct Incoming {
    stream: u64,
    range: Range<u64>,
    /// The host's address for the start of `range`.
    host: usize,
    /// What is left of `range`, now that later work has overwritten some or the block is gone.
    wanted: Vec<Range<u64>>,
}

impl Mirrors {
    /// `None` if it overlaps another, which no server's allocations do.
    pub(super) fn add(&mut self, block: Range<u64>) -> Option<()> {
        let below = self.blocks.range(..block.end).next_back();
        let is_clear = below.is_none_or(|(_, &end)| end <= block.start);
        is_clear.then(|| _ = self.blocks.insert(block.start, block.end))
    }

    /// Returns the block's size. Nothing is written to it after this.
    pub(super) fn remove(&mut self, address: u64) -> Option<usize> {
        let end = self.blocks.remove(&address)?;
        self.supersede(&(address..end));
        Some((end - address) as usize)
    }

    pub(super) fn contains(&self, address: u64) -> bool {
        self.blocks
            .range(..=address)
            .next_back()
            .is_some_and(|(_, &end)| address < end)
    }

    /// Splits `range` into the parts that are newest on the host, and those newest in the mirror.
    pub(super) fn split(&self, range: Range<u64>) -> (Vec<Range<u64>>, Vec<Range<u64>>) {
        let wanted = self.incoming.values().flat_map(|incoming| &incoming.wanted);
        let overlaps = wanted.map(|part| part.start.max(range.start)..part.end.min(range.end));
        let in_mirror: Vec<_> = overlaps.filter(|overlap| !overlap.is_empty()).collect();
        let on_host = in_mirror
            .iter()
            .fold(vec![range.clone()], |parts, overlap| {
                without(&parts, overlap)
            });
        (on_host, in_mirror)
    }

    /// # Safety
    /// `host` must stand for `range` of a block that was added, and nothing else may use those
    /// bytes until `stream` has reached a later serial or the block is removed.
    pub(super) unsafe fn expect(
        &mut self,
        stream: u64,
        serial: u64,
        range: Range<u64>,
        host: usize,
    ) {
        self.supersede(&range);
        self.incoming.insert(
            serial,
            Incoming {
                stream,
                wanted: vec![range.clone()],
                range,
                host,
            },
        );
    }

    /// `None` if no such data was expected.
    pub(super) fn receive(&mut self, serial: u64, bytes: &[u8]) -> Option<()> {
        let Incoming {
            range,
            host,
            wanted,
            ..
        } = self.incoming.get(&serial)?;
        if bytes.len() as u64 != range.end - range.start {
            return None;
        }
        for part in wanted {
            let (start, end) = (
                (part.start - range.start) as usize,
                (part.end - range.start) as usize,
            );
            let target = ptr::with_exposed_provenance_mut::<u8>(host + start);
            // SAFETY: `expect`'s caller keeps others off these bytes, and `remove` unwants them.
            unsafe { target.copy_from_nonoverlapping(bytes[start..end].as_ptr(), end - start) };
        }
        self.incoming.remove(&serial).map(drop)
    }

    pub(super) fn awaits_data_before(&self, stream: u64, serial: u64) -> bool {
        self.incoming
            .range(..serial)
            .any(|(_, incoming)| incoming.stream == stream)
    }

    fn supersede(&mut self, range: &Range<u64>) {
        let overlaps = |part: &Range<u64>| part.start < range.end && range.start < part.end;
        for incoming in self
            .incoming
            .values_mut()
            .filter(|incoming| incoming.wanted.iter().any(overlaps))
        {
            incoming.wanted = without(&incoming.wanted, range);
        }
    }

    pub(super) fn incoming_count(&self) -> usize {
        self.incoming.len()
    }
}

fn without(parts: &[Range<u64>], gap: &Range<u64>) -> Vec<Range<u64>> {
    let around = |part: &Range<u64>| {
        [
            part.start..part.end.min(gap.start),
            part.start.max(gap.end)..part.end,
        ]
    };
    parts
        .iter()
        .flat_map(around)
        .filter(|part| !part.is_empty())
        .collect()
}
