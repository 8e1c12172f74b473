//! Work that is described once and replayed many times.
//!
//! Each call of the user's is a node's [`Work`], whose *steps* are the operations that a
//! stream would have been given.
//! A [`plan`] divides them into runs, an [`executable`] hands a run to the driver with its
//! [`edges`], and [`replay`] keeps the plan up to date and submits it as one piece of work.
//! Nodes come from a [`builder`] or a [`recorder`], and the buffers between them are [`temporaries`].

mod builder;
mod capture;
mod dot;
mod edges;
mod executable;
mod from_fn;
mod gaps;
mod plan;
mod recorder;
mod replay;
mod snapshot;
mod temporaries;
mod update;
mod work;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub use builder::GraphBuilder;
pub(crate) use from_fn::check_turn;
pub(crate) use recorder::Recorder;
use replay::Replay;
use temporaries::Temporaries;
pub use update::NodeUpdate;
use work::Work;
pub(crate) use work::steps_of;

use crate::api::{Device, Stream};
use crate::base::sync::{Mutex, MutexGuard};
use crate::types::{Error, Result};
use crate::work::trace::{What, traced};

/// Kernels, copies, fills and host functions that one call replays, from [`Graph::from_fn`] or
/// [`Device::graph`].
///
/// A replay has the effect of making the same calls on one stream, but nodes that share no memory
/// may run at the same time. The graph owns its arguments, buffers and modules, so it outlives
/// the variables that it was built from. Dropping it never waits, and its replays still run.
///
/// ```
/// # let device = hip_rt::Device::new(0)?;
/// # let stream = device.stream()?;
/// let (mut x, mut y) = (stream.zeros::<u32>(3)?, stream.zeros::<u32>(3)?);
/// let builder = device.graph();
/// let fill = builder.fill(&mut x, 1)?;
/// builder.copy(&x, &mut y)?;
/// let mut graph = builder.build()?;
///
/// graph.launch(&stream)?;
/// assert_eq!(stream.download(&y)?, [1, 1, 1]);
///
/// graph.update(fill).fill(&mut x, 2)?;
/// graph.launch(&stream)?;
/// assert_eq!(stream.download(&y)?, [2, 2, 2]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[doc(alias("hipGraphExec_t", "hipGraphDestroy", "hipGraphExecDestroy"))]
pub struct Graph {
    /// Shared with its builder, its nodes and its clones.
    id: u64,
    device: Device,
    nodes: Arc<Vec<Work>>,
    temporaries: Temporaries,
    /// Whether a clone or a parent has its nodes too.
    is_shared: AtomicBool,
    /// HIP corrupts its heap if two threads launch or update one graph.
    replay: Mutex<Replay>,
}

/// Names one node of a [`Graph`], and of its clones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "hipGraphNode_t")]
pub struct Node {
    graph: u64,
    index: usize,
}

fn next_id() -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    NEXT_ID.fetch_add(1, Relaxed)
}

impl Graph {
    fn new(id: u64, device: Device, nodes: Arc<Vec<Work>>) -> Self {
        Self {
            id,
            replay: Mutex::new(Replay::new(&device)),
            device,
            nodes,
            temporaries: Temporaries::default(),
            is_shared: AtomicBool::new(false),
        }
    }

    /// The device that this graph runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Queues a replay on `stream`, and returns without waiting.
    ///
    /// It is ordered against other streams as any work is, and after the graph's earlier replays.
    ///
    /// # Errors
    /// Fails, with nothing queued, if `stream` is another device's, or if the host holds a guard
    /// that conflicts with a node.
    #[doc(alias = "hipGraphLaunch")]
    pub fn launch(&self, stream: &Stream) -> Result<()> {
        match stream.recorder() {
            Some(recorder) => recorder.child(self),
            None => self.replay_on(stream)?.launch(&self.nodes, stream),
        }
    }

    /// Applies the updates and sends the graph to the device, so that the next replay starts
    /// sooner. It runs no node.
    ///
    /// # Errors
    /// Fails if `stream` is another device's.
    #[doc(alias = "hipGraphUpload")]
    pub fn upload(&self, stream: &Stream) -> Result<()> {
        let upload = || self.replay_on(stream)?.upload(&self.nodes, stream);
        traced(stream, upload, |_| What::Other("Graph::upload"))
    }

    /// A target whose launch, copy or other call takes the place of `node` in later replays.
    ///
    /// Anything may change, even the kind of node, and the edges follow. Replays that are already
    /// queued stay as they were.
    pub fn update(&mut self, node: Node) -> NodeUpdate<'_> {
        NodeUpdate::new(self, node)
    }

    /// Makes later replays skip `node`, or run it again. Updating a node does not enable it.
    ///
    /// # Errors
    /// Fails if `node` is another graph's.
    #[doc(alias = "hipGraphNodeSetEnabled")]
    pub fn set_enabled(&mut self, node: Node, enabled: bool) -> Result<()> {
        let index = self.index_of(node)?;
        if self.nodes[index].enabled != enabled {
            Arc::make_mut(&mut self.nodes)[index].enabled = enabled;
            self.replay.get_mut().note_change(index, false);
        }
        Ok(())
    }

    /// Whether replays run `node`. Every node starts out enabled.
    ///
    /// # Errors
    /// Fails if `node` is another graph's.
    #[doc(alias = "hipGraphNodeGetEnabled")]
    pub fn is_enabled(&self, node: Node) -> Result<bool> {
        Ok(self.nodes[self.index_of(node)?].enabled)
    }

    /// The nodes and their edges in Graphviz's language. Disabled nodes are dashed.
    #[doc(alias = "hipGraphDebugDotPrint")]
    pub fn to_dot(&self) -> String {
        dot::Dot(&self.nodes).to_string()
    }

    fn index_of(&self, node: Node) -> Result<usize> {
        if node.graph != self.id {
            let reason = "the node is another graph's; use one that this graph's builder returned";
            return Err(Error::Graph { reason });
        }
        Ok(node.index)
    }

    fn replay_on(&self, stream: &Stream) -> Result<MutexGuard<'_, Replay>> {
        if *stream.device() != self.device {
            let (what, remedy) = ("the graph".to_owned(), "use a stream of its own device");
            return Err(stream.device().foreign(what, &self.device, remedy));
        }
        stream.check_runs("Graph::upload")?;
        self.device.context().check()?;
        self.temporaries.check()?;
        Ok(self.replay.lock())
    }
}

/// The clone uses the same memory and host functions, and is updated and replayed on its own.
impl Clone for Graph {
    fn clone(&self) -> Self {
        self.is_shared.store(true, Relaxed);
        Self {
            temporaries: self.temporaries.for_clone(),
            is_shared: AtomicBool::new(true),
            ..Self::new(self.id, self.device.clone(), Arc::clone(&self.nodes))
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("device", &self.device)
            .field("nodes", &self.nodes.len())
            .finish()
    }
}
