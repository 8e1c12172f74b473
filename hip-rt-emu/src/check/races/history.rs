//! The order that atomic operations put waves in.
//!
//! Vector clocks would grow with the grid, at every atomic operation. So each operation only adds a
//! node to a graph, which is searched when two accesses need it: in most kernels, never.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::{Event, Time};

/// A set of releases: none, one, or the union of two sets.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Node(u32);

impl Node {
    pub const NONE: Self = Self(0);
    const RELEASE: u32 = 1 << 31;
}

#[derive(Default)]
pub(super) struct History {
    unions: Vec<[Node; 2]>,
    releases: Vec<Event>,
    /// Every release that was made at an address.
    published: FxHashMap<u64, Node>,
}

impl History {
    const MOST_NODES: usize = 1 << 27;

    pub fn is_full(&self) -> bool {
        self.unions.len() + 4 * self.releases.len() >= Self::MOST_NODES
    }

    /// Says whether there was anything to clear.
    pub fn clear(&mut self) -> bool {
        let used = !self.releases.is_empty();
        if used {
            self.unions.clear();
            self.releases.clear();
            self.published.clear();
        }
        used
    }

    /// A search looks at `newer` first.
    pub fn union(&mut self, newer: Node, older: Node) -> Node {
        union(&mut self.unions, newer, older)
    }

    /// What is known by whoever sees the write `event`.
    pub fn release(&mut self, event: &Event) -> Node {
        if self.releases.last() != Some(event) {
            self.releases.push(*event);
        }
        Node(Node::RELEASE | (self.releases.len() - 1) as u32)
    }

    pub fn publish(&mut self, address: u64, event: &Event) {
        let release = self.release(event);
        let node = self.published.entry(address).or_default();
        *node = union(&mut self.unions, release, *node);
    }

    pub fn published(&self, address: u64) -> Node {
        self.published.get(&address).copied().unwrap_or_default()
    }
}

fn union(unions: &mut Vec<[Node; 2]>, newer: Node, older: Node) -> Node {
    let repeats = || {
        let parts = unions.get((older.0 as usize).wrapping_sub(1));
        parts.is_some_and(|parts| parts[0] == newer)
    };
    if older == Node::NONE {
        newer
    } else if newer == Node::NONE || newer == older || repeats() {
        older
    } else {
        unions.push([newer, older]);
        Node(unions.len() as u32)
    }
}

/// The releases that one wave has acquired, and how far they have been searched.
#[derive(Default)]
pub(super) struct Knowledge {
    pub all: Node,
    search: Option<Box<Search>>,
}

#[derive(Default)]
struct Search {
    /// What `all` was when it last ran.
    root: Node,
    seen: FxHashSet<Node>,
    /// Nearest first, since a wave mostly uses what it has just waited for.
    ahead: VecDeque<Node>,
    /// For a block and a wave, the times before which its accesses are issued, and are settled.
    waves: FxHashMap<(u32, u8), [Time; 2]>,
    blocks: FxHashMap<u32, Time>,
}

impl Knowledge {
    pub fn acquire(&mut self, history: &mut History, node: Node) {
        self.all = history.union(node, self.all);
    }

    /// Whether the wave, of `block`, is ordered after `earlier`.
    pub fn covers(&mut self, history: &History, block: u32, earlier: &Event) -> bool {
        let search = self.search.get_or_insert_default();
        if search.root != self.all {
            search.root = self.all;
            search.ahead.push_front(self.all);
        }
        // Waves of a block share their caches, and atomic operations use none.
        let needs_settling = earlier.block != block && !earlier.kind.is_atomic();
        loop {
            let by_wave = (search.waves.get(&(earlier.block, earlier.wave)))
                .map(|times| times[usize::from(needs_settling)]);
            let by_block = search.blocks.get(&earlier.block).copied();
            let by_block = by_block.filter(|_| earlier.block != block);
            if by_wave.max(by_block) > Some(earlier.time) {
                return true;
            } else if !search.find_release(history) {
                return false;
            }
        }
    }
}

impl Search {
    /// Takes in one more release, if any is left.
    fn find_release(&mut self, history: &History) -> bool {
        while let Some(node) = self.ahead.pop_front() {
            if node == Node::NONE || !self.seen.insert(node) {
                continue;
            } else if node.0 & Node::RELEASE == 0 {
                let [newer, older] = history.unions[node.0 as usize - 1];
                self.ahead.push_back(newer);
                self.ahead.push_back(older);
                continue;
            }
            let release = &history.releases[(node.0 & !Node::RELEASE) as usize];
            let times = self.waves.entry((release.block, release.wave)).or_default();
            *times = [
                times[0].max(release.time + 1),
                times[1].max(release.settled),
            ];
            let time = self.blocks.entry(release.block).or_default();
            *time = release.inherited.min(release.settled).max(*time);
            self.ahead.push_back(release.known);
            return true;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_vector_clocks() {
        const BLOCKS: usize = 6;
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..100 {
            let mut history = History::default();
            let mut waves: [Knowledge; BLOCKS] = Default::default();
            let (mut clocks, mut flags) = ([[0; BLOCKS]; BLOCKS], [[0; BLOCKS]; 3]);
            let join = |to: &mut [Time; BLOCKS], from: [Time; BLOCKS]| {
                *to = std::array::from_fn(|block| to[block].max(from[block]));
            };
            for time in 0..40 {
                let (me, flag) = (rng.usize(..BLOCKS), rng.usize(..flags.len()));
                let event = |block: usize, time| Event {
                    block: block as u32,
                    time,
                    settled: time + 1,
                    ..Event::default()
                };
                if rng.bool() {
                    let known = waves[me].all;
                    history.publish(
                        flag as u64,
                        &Event {
                            known,
                            ..event(me, time)
                        },
                    );
                    clocks[me][me] = time + 1;
                    join(&mut flags[flag], clocks[me]);
                } else {
                    let node = history.published(flag as u64);
                    waves[me].acquire(&mut history, node);
                    join(&mut clocks[me], flags[flag]);
                }
                let (other, then) = ((me + rng.usize(1..BLOCKS)) % BLOCKS, rng.u32(..=time));
                let covered = waves[me].covers(&history, me as u32, &event(other, then));
                assert_eq!(covered, then < clocks[me][other]);
            }
        }
    }
}
