//! The race detector: the last write and the reads since, for every byte.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::clocks::{Epoch, Stamp};
use super::job::Access;
use super::{Machine, fault};
use crate::types::{Mode, Result};

struct Command {
    name: Cow<'static, str>,
    epoch: Epoch,
}

/// Bytes with one history.
#[derive(Clone, Default)]
struct Span {
    end: u64,
    write: Option<Arc<Command>>,
    /// None of them is ordered before another.
    reads: Vec<Arc<Command>>,
}

/// Disjoint spans, by their first address.
#[derive(Default)]
pub(super) struct Races(BTreeMap<u64, Span>);

struct Race {
    bytes: Range<u64>,
    other: Arc<Command>,
    other_mode: Mode,
}

impl Races {
    pub(super) fn forget(&mut self, bytes: Range<u64>) {
        self.split(&bytes);
        while let Some((&start, _)) = self.0.range(bytes.clone()).next() {
            self.0.remove(&start);
        }
    }

    fn enter(
        &mut self,
        operation: &Arc<Command>,
        stamp: &Stamp,
        (bytes, mode): &Access,
    ) -> Result<(), Race> {
        self.split(bytes);
        for (&start, span) in self.0.range(bytes.clone()) {
            let write = span.write.iter().map(|write| (write, Mode::Write));
            let reads = span.reads.iter().map(|read| (read, Mode::Read));
            let mut conflicts = write.chain(reads.filter(|_| *mode == Mode::Write));
            if let Some((other, other_mode)) = conflicts.find(|(op, _)| !stamp.follows(op.epoch)) {
                return Err(Race {
                    bytes: start..span.end,
                    other: Arc::clone(other),
                    other_mode,
                });
            }
        }
        match mode {
            Mode::Read => self.add_read(operation, stamp, bytes),
            Mode::Write => {
                self.forget(bytes.clone());
                let span = Span {
                    end: bytes.end,
                    write: Some(Arc::clone(operation)),
                    reads: Vec::new(),
                };
                self.0.insert(bytes.start, span);
            }
        }
        Ok(())
    }

    fn add_read(&mut self, operation: &Arc<Command>, stamp: &Stamp, bytes: &Range<u64>) {
        let mut start = bytes.start;
        while start < bytes.end {
            let next = self.0.range(start..bytes.end).next();
            let gap_end = next.map_or(bytes.end, |(&next, _)| next);
            let span = self.0.entry(start).or_insert_with(|| Span {
                end: gap_end,
                ..Span::default()
            });
            span.reads.retain(|read| !stamp.follows(read.epoch));
            span.reads.push(Arc::clone(operation));
            start = span.end;
        }
    }

    /// Cuts the spans that straddle either end of `bytes`.
    fn split(&mut self, bytes: &Range<u64>) {
        for cut in [bytes.start, bytes.end] {
            if let Some((_, span)) = self.0.range_mut(..cut).next_back()
                && span.end > cut
            {
                let upper = span.clone();
                span.end = cut;
                self.0.insert(cut, upper);
            }
        }
    }
}

impl Machine {
    /// Enters an operation that has just run. It fails if one that ran before is not ordered
    /// before it, and either wrote bytes that both touched.
    pub(super) fn check_for_races(
        &self,
        name: Cow<'static, str>,
        stamp: &Stamp,
        accesses: &[Access],
    ) -> Result<()> {
        let epoch = stamp.epoch;
        let operation = Arc::new(Command { name, epoch });
        let mut races = self.races.lock();
        for access in accesses.iter().filter(|(bytes, _)| !bytes.is_empty()) {
            if let Err(race) = races.enter(&operation, stamp, access) {
                drop(races);
                return Err(fault(self.describe(&operation, access.1, &race)));
            }
        }
        Ok(())
    }

    fn describe(&self, operation: &Command, mode: Mode, race: &Race) -> String {
        let verb = |mode| {
            if mode == Mode::Read {
                "reads"
            } else {
                "writes"
            }
        };
        let Range { start, end } = race.bytes;
        let base = self.emulator.memory().allocation(start);
        let base = (self
            .blocks
            .as_ref()
            .and_then(|blocks| blocks.buffer_at(start)))
        .unwrap_or(base.map_or(start, |allocation| allocation.address));
        let on_host = operation.epoch.is_on_host() || race.other.epoch.is_on_host();
        let (place, remedy) = match on_host {
            true => ("", "wait for the stream first"),
            false => (" on another stream", "make one stream wait for the other"),
        };
        format!(
            "data race: {} {} bytes {}..{} of the allocation at {base:#x}, which {} {}{place}, and \
             nothing orders the two; pass the memory as a slice, or {remedy}",
            operation.name,
            verb(mode),
            start - base,
            end - base,
            race.other.name,
            verb(race.other_mode),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::super::clocks::{Clock, Clocks};
    use super::*;

    #[test]
    fn agrees_with_comparing_every_pair_of_operations() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut longest = 0;
        for _ in 0..3000 {
            let (mut races, mut clocks) = (Races::default(), Clocks::default());
            let mut earlier: Vec<(Epoch, Access)> = Vec::new();
            loop {
                let after = match random.bool() {
                    true => clocks.of(random.usize(..3)).clone(),
                    false => Clock::default(),
                };
                let stamp = clocks.submit(random.usize(..3), &after);
                let start = random.u64(..40);
                let mode = [Mode::Read, Mode::Read, Mode::Write][random.usize(..3)];
                let bytes = start..start + random.u64(1..12);
                let expected = earlier.iter().any(|(epoch, (other, other_mode))| {
                    let overlap = other.start < bytes.end && bytes.start < other.end;
                    overlap && mode.max(*other_mode) == Mode::Write && !stamp.follows(*epoch)
                });
                let (name, epoch, access) = ("".into(), stamp.epoch, (bytes, mode));
                let found = races.enter(&Arc::new(Command { name, epoch }), &stamp, &access);
                assert_eq!(found.is_err(), expected);
                if expected {
                    break;
                }
                earlier.push((epoch, access));
            }
            longest = longest.max(earlier.len());
        }
        assert!(longest > 20);
    }
}
