//! Adding nodes to a new graph.

#![allow(unsafe_code)]

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytemuck::Pod;

use super::next_id;
use super::temporaries::{Placer, Temporaries};
use super::work::{Kind, Work};
use crate::api::launch::{Launch, Transfer, sealed};
use crate::api::library::Foreign;
use crate::api::{Device, DeviceBuffer, DeviceSlice, Global, Graph, LaunchTarget, Node, Pitched};
use crate::base::sync::Mutex;
use crate::types::Result;
use crate::work::OwnedOp;
use crate::work::trace::{What, traced};

/// Collects the nodes of a [`Graph`]. Nothing runs until the graph is launched.
///
/// Pass it to a kernel's launcher in place of a stream, or call its methods. There are no edges to
/// add: a node follows the earlier ones that write what it uses, or use what it writes.
#[doc(alias("hipGraph_t", "hipGraphAddKernelNode"))]
pub struct GraphBuilder {
    id: u64,
    device: Device,
    nodes: Mutex<Vec<Work>>,
    /// That of libraries' calls, which run one after another.
    workspace: Mutex<Option<DeviceBuffer<u8>>>,
    placer: Mutex<Placer>,
}

impl Device {
    /// Starts a graph that runs on this device.
    #[doc(alias = "hipGraphCreate")]
    pub fn graph(&self) -> GraphBuilder {
        GraphBuilder {
            id: next_id(),
            device: self.clone(),
            nodes: Mutex::default(),
            workspace: Mutex::default(),
            placer: Mutex::new(Placer::new(self, Temporaries::default())),
        }
    }
}

impl GraphBuilder {
    /// A buffer of `len` elements for the nodes that follow. Each replay starts it with unspecified
    /// values.
    ///
    /// Once it is dropped, later buffers of this builder reuse its memory. If it is alive at
    /// [`build`](Self::build), it is an output of every replay.
    ///
    /// # Errors
    /// Fails if memory runs out.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        self.device.context().check()?;
        self.placer.lock().alloc(len)
    }

    /// Adds a copy between two slices that the device's kernels could take. If one slice belongs to
    /// a peer, the other must be the device's own memory.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the device cannot reach a slice.
    #[doc(alias = "hipGraphAddMemcpyNode1D")]
    pub fn copy<T: Pod>(&self, from: &DeviceSlice<T>, to: &mut DeviceSlice<T>) -> Result<Node> {
        LaunchTarget::copy(self, from, to)
    }

    /// Adds a copy between two grids, which leaves gaps alone.
    ///
    /// # Errors
    /// Fails if the extents differ, or as [`GraphBuilder::copy`] does.
    #[doc(alias = "hipGraphAddMemcpyNode")]
    pub fn copy_pitched<T: Pod>(
        &self,
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
    ) -> Result<Node> {
        Ok(self.add(Work::copy_pitched(&self.device, from, to)?))
    }

    /// Adds a copy of the bytes of `from` into a module's variable.
    ///
    /// # Errors
    /// Fails if their sizes differ, or the device cannot reach either.
    #[doc(alias = "hipGraphAddMemcpyNodeToSymbol")]
    pub fn copy_to_global<T: Pod>(
        &self,
        from: &DeviceSlice<T>,
        to: &Global<impl ?Sized>,
    ) -> Result<Node> {
        Ok(self.add(Work::copy_to_global(&self.device, from, to)?))
    }

    /// Adds a copy of the bytes of a module's variable into `to`.
    ///
    /// # Errors
    /// Fails if their sizes differ, or the device cannot reach either.
    #[doc(alias = "hipGraphAddMemcpyNodeFromSymbol")]
    pub fn copy_from_global<T: Pod>(
        &self,
        from: &Global<impl ?Sized>,
        to: &mut DeviceSlice<T>,
    ) -> Result<Node> {
        Ok(self.add(Work::copy_from_global(&self.device, from, to)?))
    }

    /// Adds a node that sets every element of `slice` to `value`.
    ///
    /// # Errors
    /// Fails if `slice` is another device's.
    #[doc(alias = "hipGraphAddMemsetNode")]
    pub fn fill<T: Pod>(&self, slice: &mut DeviceSlice<T>, value: T) -> Result<Node> {
        LaunchTarget::fill(self, slice, value)
    }

    /// Adds a host function, which runs after all earlier nodes and before all later ones.
    ///
    /// It must follow the rules of [`Stream::add_callback`](crate::Stream::add_callback).
    ///
    /// # Errors
    /// Fails if the device has failed, as it does after a kernel's fault.
    #[doc(alias = "hipGraphAddHostNode")]
    pub fn add_callback(&self, callback: impl FnMut() + Send + 'static) -> Result<Node> {
        Ok(self.add(Work::callback(&self.device, callback)?))
    }

    /// Adds a host function that is given the elements of pinned or managed memory. It is ordered
    /// as a kernel that writes `slice` would be.
    ///
    /// # Errors
    /// Fails if `slice` is device memory, or the device cannot reach it.
    pub fn add_callback_with<T: Pod>(
        &self,
        slice: &mut DeviceSlice<T>,
        callback: impl FnMut(&mut [T]) + Send + 'static,
    ) -> Result<Node> {
        Ok(self.add(Work::callback_with(&self.device, slice, callback)?))
    }

    /// Adds one node that runs `child` as it is now. Later updates of `child` do not change the
    /// node.
    ///
    /// # Errors
    /// Fails if `child` is another device's.
    #[doc(alias = "hipGraphAddChildGraphNode")]
    pub fn child(&self, child: &Graph) -> Result<Node> {
        Ok(self.add(Work::child(&self.device, child)?))
    }

    /// Adds a node that does nothing, after all earlier nodes and before all later ones. It orders
    /// nodes whose arguments do not show that they depend on each other.
    #[doc(alias = "hipGraphAddEmptyNode")]
    pub fn barrier(&self) -> Node {
        self.add(Work::new(Kind::Barrier, [OwnedOp::barrier()]))
    }

    /// Derives the edges, and readies the graph for replay.
    ///
    /// # Errors
    /// Fails if memory runs out, or the runtime refuses the graph. Also fails if an output from
    /// [`alloc`](Self::alloc) has a temporary's memory, and its first node does not write it.
    #[doc(alias = "hipGraphInstantiateWithFlags")]
    pub fn build(self) -> Result<Graph> {
        self.device.context().check()?;
        let placer = self.placer.into_inner();
        placer.check()?;
        let mut graph = Graph::new(self.id, self.device, Arc::new(self.nodes.into_inner()));
        graph.temporaries = placer.finish();
        let prepare = || graph.replay.get_mut().prepare(&graph.nodes);
        traced(&graph.device, prepare, |_| {
            What::Other("GraphBuilder::build")
        })?;
        Ok(graph)
    }

    pub(super) fn add(&self, mut work: Work) -> Node {
        let mut nodes = self.nodes.lock();
        self.placer.lock().admit(&mut work);
        nodes.push(work);
        Node {
            graph: self.id,
            index: nodes.len() - 1,
        }
    }
}

impl sealed::Sealed for GraphBuilder {}

impl LaunchTarget for GraphBuilder {
    type Output = Node;

    fn device(&self) -> &Device {
        &self.device
    }

    fn accept_transfer(&self, transfer: Transfer<'_>) -> Result<Node> {
        Ok(self.add(Work::transfer(&self.device, transfer)?))
    }

    fn accept_foreign(&self, call: Foreign<'_>) -> Result<Node> {
        Ok(self.add(Work::foreign(call, &mut self.workspace.lock())?))
    }

    unsafe fn accept(&self, launch: Launch<'_>) -> Result<Node> {
        // SAFETY: passed on to the caller.
        Ok(self.add(unsafe { Work::launch(&self.device, &launch) }?))
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder")
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
