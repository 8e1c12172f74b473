//! Derives edges from what nodes read and write.
//!
//! Nodes are dealt into a few *branches*, each a chain. What a node follows, directly or not, is
//! then one number for each branch, which makes it cheap to leave out every edge that others
//! imply. Running out of branches only adds edges.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::ptr;

use crate::driver::Links;
use crate::order::{Access, Ledger};
use crate::types::Mode;
use crate::work::Reach;

/// More than a device runs at once.
const MAX_BRANCHES: usize = 32;

/// Past this many touches of one allocation, those of each branch are merged.
const MAX_TOUCHES: usize = 8 * MAX_BRANCHES;

/// The links of each of `nodes`, under which they have the effect of running in order.
pub(super) fn derive<'a>(
    nodes: impl Iterator<Item = Reach<'a>>,
    max_branches: usize,
) -> Vec<Links> {
    let mut edges = Edges {
        max_branches: max_branches.clamp(1, MAX_BRANCHES),
        ..Edges::default()
    };
    nodes.for_each(|reach| edges.add(reach));
    edges.links
}

/// For each branch, one more than the newest node of it that is followed.
type Clock = [usize; MAX_BRANCHES];

#[derive(Default)]
struct Edges {
    max_branches: usize,
    links: Vec<Links>,
    /// Of each node, counting itself.
    clocks: Vec<Clock>,
    /// The newest node of each branch.
    tails: Vec<usize>,
    /// The newest node that may touch anything, which stands for all the touches before it.
    barrier: Option<usize>,
    touches: HashMap<*const Ledger, Vec<Touch>>,
}

struct Touch {
    node: usize,
    branch: usize,
    range: Range<usize>,
    mode: Mode,
}

impl Edges {
    fn add(&mut self, reach: Reach<'_>) {
        match reach {
            Reach::Anything => {
                self.barrier = Some(self.links.len());
                self.touches.clear();
                self.link(self.tails.clone());
            }
            Reach::Only(accesses) => {
                let conflicts = accesses.iter().flat_map(|access| self.conflicts(access));
                self.link(conflicts.chain(self.barrier).collect());
                accesses.into_iter().for_each(|access| self.note(access));
            }
        }
    }

    fn conflicts(&self, access: &Access<'_>) -> impl Iterator<Item = usize> {
        let touches = self.touches.get(&ptr::from_ref(access.ledger));
        let Range { start, end } = access.range;
        (touches.into_iter().flatten())
            .filter(move |touch| touch.range.start < end && start < touch.range.end)
            .filter(|touch| access.mode.must_follow(touch.mode))
            .map(|touch| touch.node)
    }

    /// Adds a node that follows all of `needed`.
    fn link(&mut self, mut needed: Vec<usize>) {
        let node = self.links.len();
        let (mut after, mut clock) = self.reduce(&mut needed);
        let followed = (self.tails.iter()).filter(|&&tail| self.follows(&clock, tail));
        let branch = match (followed.max(), self.tails.iter().min()) {
            (Some(&tail), _) => self.links[tail].branch,
            (None, Some(&oldest)) if self.tails.len() == self.max_branches => {
                needed.push(oldest);
                (after, clock) = self.reduce(&mut needed);
                self.links[oldest].branch
            }
            (None, _) => {
                self.tails.push(node);
                self.tails.len() - 1
            }
        };
        self.tails[branch] = node;
        clock[branch] = node + 1;
        self.clocks.push(clock);
        self.links.push(Links { after, branch });
    }

    /// Those of `needed` that no other follows, and all that they follow.
    fn reduce(&self, needed: &mut [usize]) -> (Vec<usize>, Clock) {
        needed.sort_unstable_by_key(|&node| Reverse(node));
        let (mut after, mut clock) = (Vec::new(), Clock::default());
        for &node in &*needed {
            if !self.follows(&clock, node) {
                after.insert(0, node);
                for (own, other) in clock.iter_mut().zip(self.clocks[node]) {
                    *own = other.max(*own);
                }
            }
        }
        (after, clock)
    }

    fn follows(&self, clock: &Clock, node: usize) -> bool {
        clock[self.links[node].branch] > node
    }

    /// Notes an access of the newest node, and forgets the touches that it stands for.
    fn note(&mut self, access: Access<'_>) {
        let node = self.links.len() - 1;
        let (clock, branch) = (&self.clocks[node], self.links[node].branch);
        let Access { range, mode, .. } = access;
        let touches = self.touches.entry(access.ledger).or_default();
        touches.retain(|old| {
            let is_inside = range.start <= old.range.start && old.range.end <= range.end;
            !(is_inside && old.mode <= mode && clock[old.branch] > old.node)
        });
        touches.push(Touch {
            node,
            branch,
            range,
            mode,
        });
        if touches.len() > MAX_TOUCHES {
            merge(touches);
        }
    }
}

/// Leaves one read and one write for each branch, each as wide and as late as those it replaces.
fn merge(touches: &mut Vec<Touch>) {
    touches.sort_unstable_by_key(|touch| (touch.branch, touch.mode, Reverse(touch.node)));
    touches.dedup_by(|older, kept| {
        let alike = (older.branch, older.mode) == (kept.branch, kept.mode);
        if alike {
            kept.range =
                kept.range.start.min(older.range.start)..kept.range.end.max(older.range.end);
        }
        alike
    });
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// An allocation, a range and a mode for each access, or `None` for anything.
    type Node = Option<Vec<(usize, Range<usize>, Mode)>>;

    fn random_nodes(random: &mut fastrand::Rng, count: usize, bytes: usize) -> Vec<Node> {
        let node = |_| {
            let accesses = (0..random.usize(0..3)).map(|_| {
                let start = random.usize(0..bytes);
                let mode = [Mode::Read, Mode::Write][random.usize(0..2)];
                (random.usize(0..2), start..start + random.usize(1..6), mode)
            });
            Some(accesses.collect()).filter(|_| random.usize(0..4 * count) != 0)
        };
        (0..count).map(node).collect()
    }

    fn links_of(nodes: &[Node], max_branches: usize) -> Vec<Links> {
        let ledgers = [Ledger::new(), Ledger::new()];
        let access = |(index, range, mode): (usize, _, _)| Access {
            ledger: &ledgers[index],
            range,
            mode,
        };
        let reach = |node: Node| match node {
            Some(accesses) => Reach::Only(accesses.into_iter().map(access).collect()),
            None => Reach::Anything,
        };
        derive(nodes.iter().cloned().map(reach), max_branches)
    }

    /// The nodes before `node` that it conflicts with, by comparing every pair.
    fn conflicts(nodes: &[Node], node: usize) -> Vec<usize> {
        let conflict = |&earlier: &usize| match (&nodes[earlier], &nodes[node]) {
            (Some(first), Some(second)) => first.iter().any(|a| {
                second.iter().any(|b| {
                    let overlap = a.0 == b.0 && a.1.clone().any(|byte| b.1.contains(&byte));
                    overlap && (a.2, b.2) != (Mode::Read, Mode::Read)
                })
            }),
            _ => true,
        };
        (0..node).filter(conflict).collect()
    }

    fn closure(edges: impl Iterator<Item = Vec<usize>>) -> Vec<BTreeSet<usize>> {
        let mut all: Vec<BTreeSet<usize>> = Vec::new();
        for after in edges {
            let inherited = after.iter().flat_map(|&node| &all[node]);
            all.push(inherited.chain(&after).copied().collect());
        }
        all
    }

    #[test]
    fn small_graphs_get_exactly_the_edges_that_they_need() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let nodes = random_nodes(&mut random, 24, 16);
            let links = links_of(&nodes, MAX_BRANCHES);
            let derived = closure(links.iter().map(|links| links.after.clone()));
            assert_eq!(derived, closure((0..24).map(|n| conflicts(&nodes, n))));
            for Links { after, .. } in links {
                let is_implied = |node| after.iter().any(|&other| derived[other].contains(node));
                assert!(!after.iter().any(is_implied));
            }
        }
    }

    #[test]
    fn limits_only_add_edges() {
        let mut random = fastrand::Rng::with_seed(2);
        for max_branches in [1, 2, 4, MAX_BRANCHES] {
            let nodes = random_nodes(&mut random, 900, 4000);
            let links = links_of(&nodes, max_branches);
            let derived = closure(links.iter().map(|links| links.after.clone()));
            for (node, own) in links.iter().enumerate() {
                assert!(own.branch < max_branches);
                let on_branch = (0..node).filter(|&other| links[other].branch == own.branch);
                let mut needed = on_branch.chain(conflicts(&nodes, node));
                assert!(needed.all(|other| derived[node].contains(&other)));
                let followers = links.iter().filter(|other| other.after.contains(&node));
                assert!(followers.count() <= max_branches);
            }
        }
    }
}
