//! Bringing the driver's graph up to date, and submitting it.
//!
//! Updates only note what changed. The next replay applies them all at once, so that updating
//! every node costs one derivation of the edges, and at most one new executable.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem;

use super::executable::Executable;
use super::work::{Work, enabled_steps};
use crate::api::{Device, Stream, recording};
use crate::driver::{Driver, MemoryKind};
use crate::order::{Block, Lease, OwnedUse, Use};
use crate::types::{Error, Mode, Result};
use crate::work::trace::{self, What, traced};
use crate::work::{Call, Op};

pub(super) struct Replay {
    /// Each replay writes this, which puts them in order and tells when the last has finished.
    replays: Lease,
    /// `None` until the first replay, and after a failure to make one.
    plan: Option<Plan>,
    /// The nodes that `plan` is behind on.
    changed: BTreeSet<usize>,
    /// All that a replay reads and writes. `None` once a change has touched other memory.
    footprint: Option<Vec<OwnedUse>>,
}

enum Plan {
    Native(Box<Executable>),
    /// The steps go to the stream one by one.
    InOrder,
}

impl Replay {
    pub(super) fn new(device: &Device) -> Self {
        Self {
            replays: Lease::new(device.core(), Block::unowned(MemoryKind::Device)),
            plan: None,
            changed: BTreeSet::new(),
            footprint: None,
        }
    }

    pub(super) fn note_change(&mut self, node: usize, touches_the_same: bool) {
        self.changed.insert(node);
        if !touches_the_same {
            self.footprint = None;
        }
    }

    pub(super) fn prepare(&mut self, nodes: &[Work]) -> Result<()> {
        if self.plan.is_none() || !self.changed.is_empty() {
            self.plan = Some(match self.changed_in_place(nodes)? {
                Some(executable) => Plan::Native(executable),
                None => self.new_plan(nodes)?,
            });
        }
        if self.footprint.is_none() {
            self.footprint = Some(footprint(nodes));
        }
        Ok(())
    }

    fn changed_in_place(&mut self, nodes: &[Work]) -> Result<Option<Box<Executable>>> {
        let changed = mem::take(&mut self.changed);
        let Some(Plan::Native(mut executable)) = self.plan.take() else {
            return Ok(None);
        };
        for node in changed {
            if !executable.change(node, &nodes[node])? {
                return Ok(None);
            }
        }
        let touches_the_same = self.footprint.is_some();
        Ok(Some(executable).filter(|executable| touches_the_same || executable.has_right_edges()))
    }

    fn new_plan(&self, nodes: &[Work]) -> Result<Plan> {
        let device = self.replays.device();
        let steps = || enabled_steps(nodes);
        let is_native = |driver: &dyn Driver| match driver.graphs() {
            Some(graphs) => {
                steps().try_fold(true, |all, step| Ok(all && step.is_native_to(graphs)?))
            }
            None => Ok(false),
        };
        if steps().next().is_none() || !device.context().call(is_native)? {
            if steps().any(|step| step.is_captured()) {
                let reason = "captured work cannot share a graph with a cooperative launch, nor on \
                              ROCm with a node that HIP's graphs get wrong; \
                              split it in two";
                return Err(Error::Graph { reason });
            }
            return Ok(Plan::InOrder);
        }
        let executable = device
            .core()
            .with_memory(|| Executable::new(&self.replays, nodes))?;
        Ok(Plan::Native(Box::new(executable)))
    }

    pub(super) fn upload(&mut self, nodes: &[Work], stream: &Stream) -> Result<()> {
        self.prepare(nodes)?;
        let Some(Plan::Native(executable)) = &mut self.plan else {
            return Ok(());
        };
        let (uses, executable) = ([turn(&self.replays)], RefCell::new(executable));
        let upload: Call<'_> = &|driver, raw| executable.borrow_mut().upload(driver, raw);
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
        let (context, plan) = (stream.device().context(), RefCell::new(&mut self.plan));
        // SAFETY: `uses` has the turn and every use of the enabled steps.
        let replay: Call<'_> = &|driver, raw| unsafe {
            match &mut **plan.borrow_mut() {
                Some(Plan::Native(executable)) => executable.launch(driver, raw),
                _ => enabled_steps(nodes)
                    .try_for_each(|step| step.with(|op| op.queue(context, driver, raw))),
            }
        };
        stream.submit(&Op::nothing(&uses).unborrowed().through(replay))
    }

    /// Makes each step a submission of its own, so that it has its own record and times.
    fn launch_observed(&self, nodes: &[Work], stream: &Stream) -> Result<()> {
        enabled_steps(nodes).try_for_each(|step| Use::check_host(&step.uses()))?;
        let turn = turn(&self.replays);
        enabled_steps(nodes).try_for_each(|step| step.with(|op| stream.submit(&op.in_turn(&turn))))
    }
}

fn turn(replays: &Lease) -> Use<'_> {
    Use::new(replays, 0, 1, Mode::Write)
}

/// The uses of the enabled steps, with those that overlap or meet joined.
fn footprint(nodes: &[Work]) -> Vec<OwnedUse> {
    let uses = enabled_steps(nodes).flat_map(|step| step.uses());
    Use::join(uses.collect()).iter().map(Use::retain).collect()
}
