//! Bringing a graph's plan up to date, and submitting it.
//!
//! Updates only note what changed. The next replay applies them all at once, so that updating
//! every node costs one derivation of the edges, and at most one new plan.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem;

use super::check_turn;
use super::plan::Plan;
use super::work::{Work, enabled_steps};
use crate::api::{Device, Stream, recording};
use crate::driver::MemoryKind;
use crate::order::{Block, Lease, OwnedUse, Use};
use crate::types::{Mode, Result};
use crate::work::trace::{self, What, traced};
use crate::work::{Call, Op};

pub(super) struct Replay {
    /// Each replay writes this, which puts them in order and tells when the last has finished.
    replays: Lease,
    /// `None` until the first replay, and after a failure to make one.
    plan: Option<Plan>,
    /// The nodes that `plan` is behind on.
    changed: BTreeSet<usize>,
    /// The nodes whose last change took a new plan, if they were among the last to change.
    suspects: BTreeSet<usize>,
    /// The nodes that took one twice in a row. Plans keep them out of the others' native graphs.
    apart: BTreeSet<usize>,
    /// All that a replay reads and writes. `None` once a change has touched other memory.
    footprint: Option<Vec<OwnedUse>>,
}

impl Replay {
    pub(super) fn new(device: &Device) -> Self {
        Self {
            replays: Lease::new(device.core(), Block::unowned(MemoryKind::Device)),
            plan: None,
            changed: BTreeSet::new(),
            suspects: BTreeSet::new(),
            apart: BTreeSet::new(),
            footprint: None,
        }
    }

    pub(super) fn note_change(&mut self, node: usize, touches_the_same: bool) {
        self.changed.insert(node);
        if !touches_the_same {
            self.footprint = None;
        }
    }

    /// Notes that nodes have come or gone.
    pub(super) fn start_over(&mut self) {
        (self.plan, self.footprint) = (None, None);
        self.suspects.clear();
        self.apart.clear();
    }

    pub(super) fn prepare(&mut self, nodes: &[Work]) -> Result<()> {
        if self.plan.is_none() || !self.changed.is_empty() {
            self.plan = Some(match self.changed_in_place(nodes)? {
                Some(plan) => plan,
                None => Plan::new(&self.replays, nodes, &self.apart)?,
            });
        }
        if self.footprint.is_none() {
            self.footprint = Some(footprint(nodes));
        }
        Ok(())
    }

    fn changed_in_place(&mut self, nodes: &[Work]) -> Result<Option<Plan>> {
        let changed = mem::take(&mut self.changed);
        let Some(mut plan) = self.plan.take() else {
            return Ok(None);
        };
        let (suspects, mut is_whole) = (mem::take(&mut self.suspects), true);
        for node in changed {
            let has_room = plan.has_room_for(node, &nodes[node]);
            if !plan.change(&self.replays, node, &nodes[node])? {
                is_whole = false;
                self.suspects.extend(has_room.then_some(node));
            }
        }
        self.apart.extend(suspects.intersection(&self.suspects));
        let touches_the_same = self.footprint.is_some();
        Ok(Some(plan).filter(|plan| is_whole && (touches_the_same || plan.has_right_edges())))
    }

    pub(super) fn upload(&mut self, nodes: &[Work], stream: &Stream) -> Result<()> {
        self.prepare(nodes)?;
        let (uses, plan) = ([turn(&self.replays)], prepared(&mut self.plan));
        let upload: Call<'_> = &|driver, raw| plan.borrow_mut().upload(driver, raw);
        stream.submit(&Op::nothing(&uses).through(upload))
    }

    pub(super) fn launch(&mut self, nodes: &[Work], stream: &Stream) -> Result<()> {
        let is_observed = trace::is_on() || recording::is_on();
        if is_observed && !enabled_steps(nodes).any(|step| step.is_captured()) {
            return self.launch_observed(nodes, stream);
        }
        let what = |_: Option<&()>| What::Other("Graph::launch");
        traced(stream, || self.launch_whole(nodes, stream), what)
    }

    fn launch_whole(&mut self, nodes: &[Work], stream: &Stream) -> Result<()> {
        self.prepare(nodes)?;
        let footprint = self.footprint.iter().flatten().map(OwnedUse::as_use);
        let uses: Vec<_> = footprint.chain([turn(&self.replays)]).collect();
        let (context, plan) = (stream.device().context(), prepared(&mut self.plan));
        // SAFETY: `uses` has the turn and every use of the enabled steps.
        let replay: Call<'_> =
            &|driver, raw| unsafe { plan.borrow_mut().launch(context, driver, raw) };
        stream.submit(&Op::nothing(&uses).unborrowed().through(replay))
    }

    /// Makes each step a submission of its own, so that it has its own record and times.
    fn launch_observed(&self, nodes: &[Work], stream: &Stream) -> Result<()> {
        for uses in enabled_steps(nodes).map(|step| step.uses()) {
            Use::check_host(&uses)?;
            check_turn("Graph::launch", &uses)?;
        }
        let turn = turn(&self.replays);
        enabled_steps(nodes).try_for_each(|step| step.with(|op| stream.submit(&op.in_turn(&turn))))
    }
}

fn prepared(plan: &mut Option<Plan>) -> RefCell<&mut Plan> {
    RefCell::new(plan.as_mut().expect("`prepare` leaves a plan"))
}

fn turn(replays: &Lease) -> Use<'_> {
    Use::new(replays, 0, 1, Mode::Write)
}

/// The uses of the enabled steps, with those that overlap or meet joined.
fn footprint(nodes: &[Work]) -> Vec<OwnedUse> {
    let uses = enabled_steps(nodes).flat_map(|step| step.uses());
    Use::join(uses.collect()).iter().map(Use::retain).collect()
}
