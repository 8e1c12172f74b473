//! The free bytes of a graph's chunks of memory.

use std::collections::{BTreeMap, BTreeSet};

/// Some bytes of one chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spot {
    /// The chunk's address.
    pub chunk: u64,
    pub start: usize,
    pub len: usize,
}

impl Spot {
    pub(super) fn end(self) -> usize {
        self.start + self.len
    }
}

/// No two gaps meet.
#[derive(Default)]
pub(super) struct Gaps {
    by_start: BTreeMap<(u64, usize), usize>,
    by_len: BTreeSet<(usize, u64, usize)>,
}

impl Gaps {
    /// The start of the shortest gap that holds `len` bytes.
    pub(super) fn best(&self, len: usize) -> Option<Spot> {
        let &(_, chunk, start) = self.by_len.range((len, 0, 0)..).next()?;
        Some(Spot { chunk, start, len })
    }

    /// Takes `spot` out, if all of it is free.
    pub(super) fn take(&mut self, spot: Spot) -> bool {
        let Some(gap) = self.up_to(spot).filter(|gap| spot.end() <= gap.end()) else {
            return false;
        };
        self.remove(gap);
        self.insert(gap.chunk, gap.start, spot.start);
        self.insert(gap.chunk, spot.end(), gap.end());
        true
    }

    /// Frees `spot`, none of which is free.
    pub(super) fn give(&mut self, spot: Spot) {
        let (chunk, start) = (spot.chunk, spot.end());
        let below = self.up_to(spot).filter(|gap| gap.end() == spot.start);
        let above = (self.by_start.get(&(chunk, start))).map(|&len| Spot { chunk, start, len });
        for neighbour in below.into_iter().chain(above) {
            self.remove(neighbour);
        }
        self.insert(
            chunk,
            below.unwrap_or(spot).start,
            above.unwrap_or(spot).end(),
        );
    }

    /// The last gap of its chunk that starts no later than `spot`.
    fn up_to(&self, spot: Spot) -> Option<Spot> {
        let (&(chunk, start), &len) = self
            .by_start
            .range(..=(spot.chunk, spot.start))
            .next_back()?;
        (chunk == spot.chunk).then_some(Spot { chunk, start, len })
    }

    fn insert(&mut self, chunk: u64, start: usize, end: usize) {
        if start < end {
            self.by_start.insert((chunk, start), end - start);
            self.by_len.insert((end - start, chunk, start));
        }
    }

    fn remove(&mut self, Spot { chunk, start, len }: Spot) {
        self.by_start.remove(&(chunk, start));
        self.by_len.remove(&(len, chunk, start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_agree_with_a_flag_for_each_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut gaps, mut is_free) = (Gaps::default(), [[false; 24]; 3]);
        for _ in 0..20_000 {
            let (chunk, start, len) = (random.u64(..3), random.usize(..20), random.usize(1..5));
            let spot = Spot { chunk, start, len };
            let flags = &mut is_free[chunk as usize][start..spot.end()];
            if !flags.contains(&true) {
                gaps.give(spot);
                flags.fill(true);
            } else {
                let is_taken = gaps.take(spot);
                assert_eq!(is_taken, !flags.contains(&false));
                flags.iter_mut().for_each(|flag| *flag &= !is_taken);
            }

            let run_at = |spot: Spot| {
                let flags = &is_free[spot.chunk as usize][spot.start..];
                flags.iter().take_while(|&&flag| flag).count()
            };
            let runs = is_free.iter().flat_map(|flags| flags.split(|flag| !flag));
            let shortest = runs.map(<[_]>::len).filter(|&run| run >= len).min();
            assert_eq!(gaps.best(len).map(run_at), shortest);
        }
    }
}
