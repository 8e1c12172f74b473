//! A graph as the driver knows it.

#![allow(unsafe_code)]

use std::mem::{self, ManuallyDrop};
use std::sync::Arc;

use super::edges;
use crate::api::Device;
use crate::base::process;
use crate::driver::{Command, Driver, GraphDriver, Links, RawGraph, RawStream};
use crate::order::{Lease, Point};
use crate::types::{Mode, Result};
use crate::work::{Op, OwnedOp};

pub(super) struct Executable {
    raw: RawGraph,
    /// Its ledger names the replays.
    replays: Lease,
    /// One for each of the driver's nodes.
    steps: Vec<Arc<OwnedOp>>,
    links: Vec<Links>,
    max_branches: usize,
}

impl Executable {
    /// There is at least one step, and all are native to the device.
    pub(super) fn new(replays: &Lease, steps: &[Arc<OwnedOp>]) -> Result<Self> {
        let device = replays.device();
        device.retired().release_finished(device.context())?;
        let raw = device
            .context()
            .call(|driver| graphs(driver).create_graph())?;
        let mut executable = Self {
            raw,
            replays: replays.clone(),
            steps: steps.to_vec(),
            links: Vec::new(),
            max_branches: 1,
        };
        device.context().call(|driver| executable.fill(driver))?;
        Ok(executable)
    }

    fn fill(&mut self, driver: &dyn Driver) -> Result<()> {
        let driver = graphs(driver);
        let has_template = self.steps.iter().any(|step| step.is_captured());
        self.max_branches = driver.max_branches(has_template);
        self.links = self.derive_links();
        for (step, links) in self.steps.iter().zip(&self.links) {
            // SAFETY: the step was checked for this device, and is not cooperative.
            step.with(|op| unsafe { driver.add_node(&mut self.raw, op.command(), links) })?;
        }
        driver.instantiate(&mut self.raw)
    }

    fn derive_links(&self) -> Vec<Links> {
        let reaches = self.steps.iter().map(|step| step.reach());
        edges::derive(reaches, self.max_branches)
    }

    /// Whether the edges that it was made with are still those that its steps need.
    pub(super) fn has_right_edges(&self) -> bool {
        self.max_branches == 1 || self.derive_links() == self.links
    }

    /// After anything but `Ok(true)`, here or from `enable`, it must not be replayed.
    pub(super) fn replace(&mut self, node: usize, new: &Arc<OwnedOp>) -> Result<bool> {
        let old = &self.steps[node];
        if Arc::ptr_eq(old, new) {
            return Ok(true);
        }
        if !old.is_like(new) || (old.host_function().is_some() && !self.is_idle()?) {
            return Ok(false);
        }
        let replaced = self.replays.device().context().call(|driver| {
            if !new.is_native_to(graphs(driver))? {
                return Ok(false);
            }
            // SAFETY: the step was checked, is like the old one, and is a host function only if
            // no replay is in flight.
            new.with(|op| unsafe { graphs(driver).update_node(&mut self.raw, node, op.command()) })
        })?;
        if replaced {
            self.steps[node] = Arc::clone(new);
        }
        Ok(replaced)
    }

    pub(super) fn enable(&mut self, node: usize, enabled: bool) -> Result<bool> {
        use Command::{Copy, CopyRows, Fill, Launch};
        let can_skip = |op: &Op<'_>| {
            matches!(
                op.command(),
                Launch(_) | Copy { .. } | CopyRows(_) | Fill { .. }
            )
        };
        if !self.steps[node].with(can_skip) {
            return Ok(false);
        }
        let context = self.replays.device().context();
        context.call(|driver| graphs(driver).enable_node(&mut self.raw, node, enabled))
    }

    pub(super) fn upload(&mut self, driver: &dyn Driver, stream: &RawStream) -> Result<()> {
        graphs(driver).upload_graph(&mut self.raw, stream)
    }

    /// # Safety
    /// The replay must be entered in the ledger of the replays, and in those of every use of the
    /// enabled steps.
    pub(super) unsafe fn launch(&mut self, driver: &dyn Driver, stream: &RawStream) -> Result<()> {
        // SAFETY: the ledgers keep the memory, a dropped module waits for every stream, and `drop`
        // keeps the host functions.
        unsafe { graphs(driver).launch_graph(&mut self.raw, stream) }
    }

    fn unfinished_replays(&self) -> Vec<Point> {
        self.replays.block().ledger.pending(Mode::Write)
    }

    fn is_idle(&self) -> Result<bool> {
        let mut replays = self.unfinished_replays().into_iter();
        replays.try_fold(true, |idle, replay| Ok(idle && replay.poll()?))
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if process::is_forked() {
            return;
        }
        let raw = mem::take(&mut self.raw);
        let functions = self.steps.iter().filter_map(|step| step.host_function());
        let device: &Device = self.replays.device();
        let are_kept = (device.context()).offers(|driver| graphs(driver).keeps_host_functions());
        // A device that fails may still call them, so they go only with the graph.
        let functions = functions.filter(|_| !are_kept).cloned();
        let functions = ManuallyDrop::new(functions.collect::<Vec<_>>());
        device.retired().add(self.unfinished_replays(), |driver| {
            drop(ManuallyDrop::into_inner(functions));
            // SAFETY: this runs after the last replay has finished.
            unsafe { graphs(driver).destroy_graph(raw) }
        });
    }
}

fn graphs(driver: &dyn Driver) -> &dyn GraphDriver {
    let graphs = driver.graphs();
    graphs.expect("an executable is made only where there are native graphs")
}
