//! Graphs on CUDA.

use std::ptr;
use std::sync::Arc;

use super::Cuda;
use super::api::*;
use super::call::call;
use super::module::with_parameters;
use super::pitched::{CopyEnd, box_copy};
use crate::driver::command::host_parts;
use crate::driver::{
    Command, GraphDriver, HostFunction, Links, Pattern, Place, RawGraph, RawLaunch, RawStream,
};
use crate::types::{Error, Result};

impl GraphDriver for Cuda {
    fn max_branches(&self, _: bool) -> usize {
        usize::MAX
    }

    fn create_graph(&self) -> Result<RawGraph> {
        let _current = self.make_current()?;
        let mut graph = RawGraph::default();
        // SAFETY: the handle is valid for a write.
        unsafe { call!(self.api, cuGraphCreate(&mut graph.template, 0)) }?;
        Ok(graph)
    }

    unsafe fn add_node(
        &self,
        graph: &mut RawGraph,
        operation: &Command<'_>,
        links: &Links,
    ) -> Result<()> {
        let (_current, context) = (self.make_current()?, self.context()?);
        let (mut node, handles) = (0, graph.handles_of(&links.after));
        // An empty vector has a dangling pointer, where CUDA expects null.
        let after = if handles.is_empty() {
            ptr::null()
        } else {
            handles.as_ptr()
        };
        macro_rules! add {
            ($function:ident($($argument:expr),*)) => {
                call!(self.api, $function(&mut node, graph.template, after, handles.len(), $($argument),*))
            };
        }
        // SAFETY: the handles are live and CUDA copies the parameters; the rest is the caller's.
        unsafe {
            match *operation {
                Command::Launch(ref launch) => {
                    with_kernel(launch, |kernel| add!(cuGraphAddKernelNode_v2(kernel)))
                }
                Command::Copy { from, to, bytes } => {
                    add!(cuGraphAddMemcpyNode(&copy(from, to, bytes), context))
                }
                Command::Fill { to, with, bytes } => {
                    add!(cuGraphAddMemsetNode(&memset(to, with, bytes), context))
                }
                Command::Host(function, _) => add!(cuGraphAddHostNode(&host(function))),
                Command::CopyRows(copy) => {
                    add!(cuGraphAddMemcpyNode(&CUDA_MEMCPY3D::from(copy), context))
                }
                Command::Nothing => add!(cuGraphAddEmptyNode()),
                Command::Stream(_) | Command::Emulated(_) => unreachable!("no graph takes it"),
                Command::Template(child) => add!(cuGraphAddChildGraphNode(child.0)),
            }
        }?;
        graph.nodes.push(node);
        Ok(())
    }

    fn instantiate(&self, graph: &mut RawGraph) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let mut executable = 0;
        // SAFETY: the template is live, and `executable` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuGraphInstantiateWithFlags(&mut executable, graph.template, 0)
            )
        }?;
        graph.executable = executable;
        Ok(())
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        if graph.executable != 0 {
            // SAFETY: the handle is live, and given up here.
            unsafe { call!(self.api, cuGraphExecDestroy(graph.executable)) }?;
        }
        // SAFETY: as above.
        unsafe { call!(self.api, cuGraphDestroy(graph.template)) }
    }

    unsafe fn update_node(
        &self,
        graph: &mut RawGraph,
        node: usize,
        operation: &Command<'_>,
    ) -> Result<bool> {
        let (_current, context) = (self.make_current()?, self.context()?);
        macro_rules! set {
            ($function:ident($($argument:expr),*)) => {
                call!(self.api, $function(graph.executable, graph.nodes[node], $($argument),*))
            };
        }
        // SAFETY: as for adding.
        unless_refused(unsafe {
            match *operation {
                Command::Launch(ref launch) => with_kernel(launch, |kernel| {
                    set!(cuGraphExecKernelNodeSetParams_v2(kernel))
                }),
                Command::Copy { from, to, bytes } => {
                    set!(cuGraphExecMemcpyNodeSetParams(
                        &copy(from, to, bytes),
                        context
                    ))
                }
                Command::Fill { to, with, bytes } => {
                    set!(cuGraphExecMemsetNodeSetParams(
                        &memset(to, with, bytes),
                        context
                    ))
                }
                Command::Host(function, _) => set!(cuGraphExecHostNodeSetParams(&host(function))),
                // CUDA changes only copies of one row in place.
                Command::CopyRows(_)
                | Command::Nothing
                | Command::Template(_)
                | Command::Stream(_)
                | Command::Emulated(_) => {
                    return Ok(false);
                }
            }
        })
    }

    fn enable_node(&self, graph: &mut RawGraph, node: usize, enabled: bool) -> Result<bool> {
        let _current = self.make_current()?;
        // SAFETY: both handles are live.
        unless_refused(unsafe {
            call!(
                self.api,
                cuGraphNodeSetEnabled(graph.executable, graph.nodes[node], enabled.into())
            )
        })
    }

    fn upload_graph(&self, graph: &mut RawGraph, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: both handles are live.
        unsafe { call!(self.api, cuGraphUpload(graph.executable, stream.0)) }
    }

    unsafe fn launch_graph(&self, graph: &mut RawGraph, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: both handles are live; the rest is the caller's.
        unsafe { call!(self.api, cuGraphLaunch(graph.executable, stream.0)) }
    }
}

fn with_kernel<T>(launch: &RawLaunch<'_>, call: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> T) -> T {
    with_parameters(launch.kernel, launch.kernarg, |parameters| {
        call(&CUDA_KERNEL_NODE_PARAMS {
            func: launch.function.0,
            gridDimX: launch.grid[0],
            gridDimY: launch.grid[1],
            gridDimZ: launch.grid[2],
            blockDimX: launch.block[0],
            blockDimY: launch.block[1],
            blockDimZ: launch.block[2],
            sharedMemBytes: launch.shared_bytes,
            kernelParams: parameters,
            ..Default::default()
        })
    })
}

fn copy(from: Place, to: Place, bytes: usize) -> CUDA_MEMCPY3D {
    let end = |place: Place| CopyEnd {
        memory_type: CU_MEMORYTYPE_UNIFIED,
        address: place.address,
        ..CopyEnd::default()
    };
    box_copy(end(from), end(to), [bytes, 1, 1])
}

fn memset(to: Place, with: Pattern, bytes: usize) -> CUDA_MEMSET_NODE_PARAMS {
    CUDA_MEMSET_NODE_PARAMS {
        dst: to.address,
        pitch: 0,
        value: with.value(),
        elementSize: with.width() as u32,
        width: bytes / with.width(),
        height: 1,
    }
}

fn host(function: &Arc<HostFunction>) -> CUDA_HOST_NODE_PARAMS {
    let (function, data) = host_parts(function);
    CUDA_HOST_NODE_PARAMS {
        fn_: Some(function),
        userData: data,
    }
}

/// CUDA refuses a change to another kind of memory, among others. A new executable takes any.
fn unless_refused(result: Result<()>) -> Result<bool> {
    match result {
        Err(Error::Driver {
            code:
                CUDA_ERROR_INVALID_VALUE
                | CUDA_ERROR_NOT_SUPPORTED
                | CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
            ..
        }) => Ok(false),
        result => result.map(|()| true),
    }
}
