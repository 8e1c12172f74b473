//! Replacing one node of a graph.

#![allow(unsafe_code)]

use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytemuck::Pod;

use super::work::Work;
use crate::api::launch::{Launch, Transfer, sealed};
use crate::api::library::Foreign;
use crate::api::{Device, DeviceSlice, Global, Graph, LaunchTarget, Node, Pitched};
use crate::base::sync::Mutex;
use crate::types::Result;

/// Replaces one node, from [`Graph::update`].
///
/// Pass it to a kernel's launcher in place of a stream, or call its methods, which are those of
/// [`GraphBuilder`](crate::GraphBuilder). Each also fails if the node is another graph's, and
/// after a failure the node is as it was.
#[derive(Debug)]
#[must_use = "this changes nothing until it is given a launch or another call"]
#[doc(alias = "hipGraphExecKernelNodeSetParams")]
pub struct NodeUpdate<'a> {
    device: Device,
    /// Launchers take their target by shared reference.
    graph: Mutex<&'a mut Graph>,
    node: Node,
}

impl<'a> NodeUpdate<'a> {
    pub(super) fn new(graph: &'a mut Graph, node: Node) -> Self {
        Self {
            device: graph.device.clone(),
            graph: Mutex::new(graph),
            node,
        }
    }

    /// Makes the node a copy.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::copy`](crate::GraphBuilder::copy) does.
    #[doc(alias = "hipGraphExecMemcpyNodeSetParams1D")]
    pub fn copy<T: Pod>(&self, from: &DeviceSlice<T>, to: &mut DeviceSlice<T>) -> Result<()> {
        LaunchTarget::copy(self, from, to)
    }

    /// Makes the node a copy between two grids.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::copy_pitched`](crate::GraphBuilder::copy_pitched) does.
    #[doc(alias = "hipGraphExecMemcpyNodeSetParams")]
    pub fn copy_pitched<T: Pod>(
        &self,
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
    ) -> Result<()> {
        self.replace(Work::copy_pitched(&self.device, from, to)?)
    }

    /// Makes the node a copy into a module's variable.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::copy_to_global`](crate::GraphBuilder::copy_to_global) does.
    #[doc(alias = "hipGraphExecMemcpyNodeSetParamsToSymbol")]
    pub fn copy_to_global<T: Pod>(
        &self,
        from: &DeviceSlice<T>,
        to: &Global<impl ?Sized>,
    ) -> Result<()> {
        self.replace(Work::copy_to_global(&self.device, from, to)?)
    }

    /// Makes the node a copy from a module's variable.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::copy_from_global`](crate::GraphBuilder::copy_from_global) does.
    #[doc(alias = "hipGraphExecMemcpyNodeSetParamsFromSymbol")]
    pub fn copy_from_global<T: Pod>(
        &self,
        from: &Global<impl ?Sized>,
        to: &mut DeviceSlice<T>,
    ) -> Result<()> {
        self.replace(Work::copy_from_global(&self.device, from, to)?)
    }

    /// Makes the node a fill.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::fill`](crate::GraphBuilder::fill) does.
    #[doc(alias = "hipGraphExecMemsetNodeSetParams")]
    pub fn fill<T: Pod>(&self, slice: &mut DeviceSlice<T>, value: T) -> Result<()> {
        LaunchTarget::fill(self, slice, value)
    }

    /// Makes the node a host function.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::add_callback`](crate::GraphBuilder::add_callback) does.
    #[doc(alias = "hipGraphExecHostNodeSetParams")]
    pub fn add_callback(&self, callback: impl FnMut() + Send + 'static) -> Result<()> {
        self.replace(Work::callback(&self.device, callback)?)
    }

    /// Makes the node a host function of pinned or managed memory.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::add_callback_with`](crate::GraphBuilder::add_callback_with) does.
    pub fn add_callback_with<T: Pod>(
        &self,
        slice: &mut DeviceSlice<T>,
        callback: impl FnMut(&mut [T]) + Send + 'static,
    ) -> Result<()> {
        self.replace(Work::callback_with(&self.device, slice, callback)?)
    }

    /// Makes the node run `child` as it is now.
    ///
    /// # Errors
    /// Fails as [`GraphBuilder::child`](crate::GraphBuilder::child) does.
    pub fn child(&self, child: &Graph) -> Result<()> {
        self.replace(Work::child(&self.device, child)?)
    }

    fn replace(&self, mut work: Work) -> Result<()> {
        let graph = &mut **self.graph.lock();
        let index = graph.index_of(self.node)?;
        let current = &mut Arc::make_mut(&mut graph.nodes)[index];
        work.enabled = current.enabled;
        let old = mem::replace(current, work);
        let touches_the_same = current.touches_the_same_as(&old);
        graph.replay.get_mut().note_change(index, touches_the_same);
        Ok(())
    }
}

impl sealed::Sealed for NodeUpdate<'_> {}

impl LaunchTarget for NodeUpdate<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        &self.device
    }

    fn accept_transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        self.replace(Work::transfer(&self.device, transfer)?)
    }

    fn accept_foreign(&self, call: Foreign<'_>) -> Result<()> {
        self.replace(Work::foreign(call, &mut None)?)
    }

    unsafe fn accept(&self, launch: Launch<'_>) -> Result<()> {
        // SAFETY: passed on to the caller.
        self.replace(unsafe { Work::launch(&self.device, &launch) }?)
    }
}
