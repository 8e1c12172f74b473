//! The parts of a driver that record work and replay it.

use std::ffi::c_void;

use super::{Command, RawStream};
use crate::types::Result;

/// Replays many operations with one call.
///
/// Without this, a graph replays by submitting its operations in order.
///
/// Nodes are numbered from 0 as they are added. No two calls on one graph overlap.
pub(crate) trait GraphDriver {
    /// Whether the runtime would run it as a node, and in its turn. If not, no graph is given it.
    /// Nobody asks about a [`Command::Stream`].
    fn takes(&self, _: &Command<'_>) -> Result<bool> {
        Ok(true)
    }
    /// If not, it is given only the work that another library captured.
    fn is_trusted(&self) -> bool {
        true
    }
    /// A longer run of nodes becomes several graphs.
    fn max_nodes(&self) -> usize {
        usize::MAX
    }
    /// So does a run with more templates than this, which is at least 1.
    fn max_templates(&self) -> usize {
        usize::MAX
    }
    /// How many branches a graph may have. With 1 it is a chain.
    fn max_branches(&self, has_template: bool) -> usize;

    /// Whether a replay keeps its host functions alive by itself. A driver that can be dropped has
    /// to: they may hold its device's last handles, and then no later call would release them.
    fn keeps_host_functions(&self) -> bool {
        false
    }
    fn create_graph(&self) -> Result<RawGraph>;
    /// # Safety
    /// The operation must be valid as for a stream, be taken, and not be a cooperative launch.
    unsafe fn add_node(
        &self,
        graph: &mut RawGraph,
        operation: &Command<'_>,
        links: &Links,
    ) -> Result<()>;
    /// Ends the adding of nodes, of which there is at least one.
    fn instantiate(&self, graph: &mut RawGraph) -> Result<()>;
    /// # Safety
    /// No replay may be in flight.
    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()>;

    /// Changes a node for later replays. `false` asks for a new graph instead.
    ///
    /// # Safety
    /// The operation must be valid, taken, and of the node's kind and kernel. A host function may be
    /// replaced only while no replay is in flight, since HIP looks it up when its turn comes.
    unsafe fn update_node(
        &self,
        graph: &mut RawGraph,
        node: usize,
        operation: &Command<'_>,
    ) -> Result<bool>;
    /// Makes later replays skip a kernel, copy or fill, or run it again. Its edges hold either
    /// way. `false` asks for a new graph instead.
    fn enable_node(&self, graph: &mut RawGraph, node: usize, enabled: bool) -> Result<bool>;

    /// Does ahead of time what the first replay would have to.
    fn upload_graph(&self, graph: &mut RawGraph, stream: &RawStream) -> Result<()>;
    /// Queues a replay, which the stream treats as one piece of work.
    ///
    /// # Safety
    /// Until it has finished, what the enabled nodes use must stay alive and free of conflicting
    /// use: memory, modules and host functions.
    unsafe fn launch_graph(&self, graph: &mut RawGraph, stream: &RawStream) -> Result<()>;
}

#[derive(Debug, Default)]
pub(crate) struct RawGraph {
    /// Outlives instantiation, because updates name the nodes of the template.
    pub(super) template: usize,
    /// Zero until it is instantiated.
    pub(super) executable: usize,
    pub(super) nodes: Vec<usize>,
    pub(super) has_branches: bool,
    /// What updates have used up, for a runtime that never gives it back.
    pub(super) spent_bytes: usize,
}

impl RawGraph {
    pub(super) fn handles_of(&self, nodes: &[usize]) -> Vec<usize> {
        nodes.iter().map(|&node| self.nodes[node]).collect()
    }
}

/// Where a node stands in its graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Links {
    /// The earlier nodes that it waits for, none of which waits for another.
    pub after: Vec<usize>,
    /// The edges put all the nodes of one branch in order.
    pub branch: usize,
}

/// Records the work of other libraries.
///
/// A driver that has this also has [`GraphDriver`](super::GraphDriver) and
/// [`HandleDriver`](super::HandleDriver).
pub(crate) trait CaptureDriver {
    /// Makes an idle stream record work instead of running it. Every thread may go on allocating,
    /// and waiting for other streams.
    fn begin_capture(&self, stream: &RawStream) -> Result<()>;
    /// Called by the thread that began.
    fn end_capture(&self, stream: &RawStream) -> Result<RawTemplate>;
    /// # Safety
    /// `foreign` must be a live graph of this runtime, which no other thread is using.
    unsafe fn clone_template(&self, foreign: *mut c_void) -> Result<RawTemplate>;
    /// Readies a template to be a node of other graphs. `false` if it is empty, and cannot be.
    fn prepare_template(&self, template: &RawTemplate) -> Result<bool>;
    fn destroy_template(&self, template: RawTemplate) -> Result<()>;
}

/// A graph that is not instantiated, whose nodes are none of ours.
#[derive(Debug)]
pub(crate) struct RawTemplate(pub(super) usize);
