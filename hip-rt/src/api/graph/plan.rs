//! How a graph's steps reach a stream: in runs, each the driver's own graph or queued one by one.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use super::executable::Executable;
use super::work::Work;
use crate::driver::{Driver, RawStream};
use crate::order::{Context, Lease};
use crate::types::{Feature, Result};
use crate::work::OwnedOp;

/// Between steps that go one by one, a shorter run is not worth a graph of its own.
const SHORTEST_RUN: usize = 8;

pub(super) struct Plan {
    /// Each with the number of its first step.
    runs: Vec<(usize, Run)>,
    /// One for each of the user's nodes.
    spans: Vec<Span>,
}

enum Run {
    Native(Box<Executable>),
    /// None of these is captured.
    OneByOne(Vec<Arc<OwnedOp>>),
}

/// The steps of one node. A node that was disabled when the plan was made has none.
struct Span {
    first: usize,
    len: usize,
    enabled: bool,
    /// Whether each of its steps can be replaced without touching any other.
    is_apart: bool,
}

/// Neighbouring steps of one way make a run.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Native,
    OneByOne,
    /// The step of this number is the only node of a native graph.
    Alone(usize),
}

impl Run {
    fn native(replays: &Lease, steps: &[Arc<OwnedOp>]) -> Result<Self> {
        let executable = replays
            .core()
            .with_memory(|| Executable::new(replays, steps))?;
        Ok(Self::Native(Box::new(executable)))
    }
}

impl Plan {
    pub(super) fn new(replays: &Lease, nodes: &[Work], apart: &BTreeSet<usize>) -> Result<Self> {
        let (mut steps, mut spans) = (Vec::new(), Vec::new());
        for (index, work) in nodes.iter().enumerate() {
            let own = if work.enabled { &*work.steps } else { &[] };
            spans.push(Span {
                first: steps.len(),
                len: own.len(),
                enabled: work.enabled,
                is_apart: apart.contains(&index),
            });
            steps.extend_from_slice(own);
        }

        let device = replays.device();
        let wants_native = device.supports(Feature::NativeGraphs);
        let (ways, longest, most_captured) = device.context().call(|driver| {
            let graphs = driver.graphs().filter(|_| wants_native);
            let is_apart = spans
                .iter()
                .flat_map(|span| (0..span.len).map(|_| span.is_apart));
            // Captured work exists only as the driver's graph, so it is one in any case.
            let way = |(number, (step, is_apart)): (usize, (&Arc<OwnedOp>, bool))| {
                Ok(match (is_apart, step.is_captured(), graphs) {
                    (true, true, _) => Way::Alone(number),
                    (false, true, None) => Way::Native,
                    (false, _, Some(graphs)) if step.is_native_to(graphs)? => Way::Native,
                    _ => Way::OneByOne,
                })
            };
            let ways = steps.iter().zip(is_apart).enumerate().map(way);
            let longest = graphs.map_or(usize::MAX, |graphs| graphs.max_nodes());
            let most_captured =
                (driver.graphs()).map_or(usize::MAX, |graphs| graphs.max_templates());
            Ok((ways.collect::<Result<Vec<_>>>()?, longest, most_captured))
        })?;

        let (mut runs, mut first) = (Vec::new(), 0);
        while let Some(&way) = ways.get(first) {
            let mut captured = 0;
            let fits = |(own, step): &(&Way, &Arc<OwnedOp>)| {
                captured += usize::from(step.is_captured());
                **own == way && captured <= most_captured
            };
            let rest = ways[first..].iter().zip(&steps[first..]);
            let run = &steps[first..][..rest.take(longest).take_while(fits).count()];
            let is_worth_it = run.len() >= SHORTEST_RUN.min(steps.len())
                || run.iter().any(|step| step.is_captured());
            let len = run.len();
            let run = match way != Way::OneByOne && is_worth_it {
                true => Run::native(replays, run)?,
                false => Run::OneByOne(run.to_vec()),
            };
            runs.push((first, run));
            first += len;
        }
        Ok(Self { runs, spans })
    }

    /// Whether `work` has as many steps as node `index`, and both are enabled.
    pub(super) fn has_room_for(&self, index: usize, work: &Work) -> bool {
        let span = &self.spans[index];
        span.len == work.steps.len() && span.enabled && work.enabled
    }

    /// Makes node `index` do `work`. After anything but `Ok(true)`, it must not be replayed.
    pub(super) fn change(&mut self, replays: &Lease, index: usize, work: &Work) -> Result<bool> {
        let is_free = self.spans[index].is_apart && self.has_room_for(index, work);
        let Span { first, len, .. } = self.spans[index];
        if len != work.steps.len() {
            return Ok(len == 0 && !work.enabled);
        }
        let toggles = mem::replace(&mut self.spans[index].enabled, work.enabled) != work.enabled;
        for (number, step) in (first..).zip(&work.steps) {
            let holder = self.runs.partition_point(|run| run.0 <= number) - 1;
            let (start, run) = &mut self.runs[holder];
            let node = number - *start;
            let is_changed = match run {
                _ if is_free => {
                    let own = [Arc::clone(step)];
                    match (&mut *run, step.is_captured()) {
                        (Run::OneByOne(steps), false) => steps[node] = Arc::clone(step),
                        (Run::Native(_), true) => *run = Run::native(replays, &own)?,
                        _ => return Ok(false),
                    }
                    true
                }
                Run::Native(executable) => {
                    executable.replace(node, step)?
                        && (!toggles || executable.enable(node, work.enabled)?)
                }
                Run::OneByOne(steps) if !toggles && steps[node].is_like(step) => {
                    steps[node] = Arc::clone(step);
                    true
                }
                Run::OneByOne(_) => false,
            };
            if !is_changed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the edges that it was made with are still those that its steps need.
    pub(super) fn has_right_edges(&self) -> bool {
        self.runs.iter().all(|(_, run)| match run {
            Run::Native(executable) => executable.has_right_edges(),
            Run::OneByOne(_) => true,
        })
    }

    pub(super) fn upload(&mut self, driver: &dyn Driver, stream: &RawStream) -> Result<()> {
        self.runs.iter_mut().try_for_each(|(_, run)| match run {
            Run::Native(executable) => executable.upload(driver, stream),
            Run::OneByOne(_) => Ok(()),
        })
    }

    /// # Safety
    /// The replay must be entered in the ledger of the replays, and in those of every use of the
    /// enabled steps.
    pub(super) unsafe fn launch(
        &mut self,
        context: &Context,
        driver: &dyn Driver,
        stream: &RawStream,
    ) -> Result<()> {
        // SAFETY: passed on to the caller. The stream keeps the runs in order.
        self.runs.iter_mut().try_for_each(|(_, run)| unsafe {
            match run {
                Run::Native(executable) => executable.launch(driver, stream),
                Run::OneByOne(steps) => (steps.iter())
                    .try_for_each(|step| step.with(|op| op.queue(context, driver, stream))),
            }
        })
    }
}
