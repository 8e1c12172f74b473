//! The part of a driver that replays many operations with one call.

use std::ffi::c_void;
use std::sync::Arc;

use super::{Pattern, Place, RawLaunch, RawStream, RawTemplate, RowCopy};
use crate::order::Use;
use crate::types::Result;

/// Without this, a graph replays by submitting its operations in order.
///
/// Nodes are numbered from 0 as they are added. No two calls on one graph overlap.
pub(crate) trait GraphDriver {
    /// Whether the runtime would run it as a node, and in its turn. If not, no graph is given it.
    fn takes(&self, _: &Command<'_>) -> Result<bool> {
        Ok(true)
    }
    /// How many branches a graph of so many nodes may have. With 1 it is a chain.
    fn max_branches(&self, nodes: usize, has_template: bool) -> usize;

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

/// Each is as the method of the same name takes it.
pub(crate) enum Command<'a> {
    Launch(RawLaunch<'a>),
    Copy {
        from: Place,
        to: Place,
        bytes: usize,
    },
    CopyRows(RowCopy),
    Fill {
        to: Place,
        with: Pattern,
        bytes: usize,
    },
    /// With the memory that it writes, for a driver that checks accesses.
    Host(
        &'a Arc<HostFunction>,
        #[cfg_attr(not(feature = "emulator"), allow(dead_code))] Option<Use<'a>>,
    ),
    /// It only has edges.
    Nothing,
    /// The graph takes a copy of it.
    Template(&'a RawTemplate),
}

/// It does not unwind.
pub(crate) type HostFunction = Box<dyn Fn() + Send + Sync>;

/// A host function as C takes it. The pointer is valid while the `Arc` lives.
pub(super) fn host_parts(
    function: &Arc<HostFunction>,
) -> (unsafe extern "C" fn(*mut c_void), *mut c_void) {
    unsafe extern "C" fn run(function: *mut c_void) {
        // SAFETY: whoever launches a graph keeps its host functions until the replay has finished.
        (unsafe { &*function.cast::<HostFunction>() })();
    }
    (run, Arc::as_ptr(function).cast_mut().cast())
}
