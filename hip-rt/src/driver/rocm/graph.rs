//! Graphs on HIP.

use std::ptr;
use std::sync::Arc;

use hip_sys::{
    dim3, hipError_t, hipHostNodeParams, hipKernelNodeParams, hipMemcpyKind, hipMemsetParams,
};

use super::call::{call, pointer};
use super::memory::locate;
use super::module::with_extra;
use super::release::Ability;
use super::virtual_memory::{crosses_mappings, end_of_mapping};
use super::{Rocm, pitched};
use crate::driver::command::host_parts;
use crate::driver::{
    Command, GraphDriver, HostFunction, Links, MemoryKind, Pattern, Place, PointerDriver, RawGraph,
    RawLaunch, RawStream, RowCopy,
};
use crate::types::{Error, Result};

/// HIP has this many queues for a graph, and even 6.3.3 loses edges of a node that has more
/// successors. None has more than there are branches.
const QUEUES: usize = 4;

/// HIP recurses along a graph to instantiate it, and to launch one that has branches. Any stack
/// holds this many nodes. On 7.2 the time to build one also grows faster than its size.
const MAX_NODES: usize = 1000;

/// Each is a segment, as is each run of other nodes, and that makes fewer than 16.
const FEW_TEMPLATES: usize = 7;

/// Each update keeps its arguments in memory until the executable is destroyed, and exhausting
/// that crashes. An update counts as at least 1 KiB.
const UPDATE_BUDGET: usize = 1 << 20;
const LEAST_UPDATE: usize = 1 << 10;

impl GraphDriver for Rocm {
    fn takes(&self, operation: &Command<'_>) -> Result<bool> {
        let has = |ability| self.release.has(ability);
        let ends = match *operation {
            Command::Host(..) => return Ok(has(Ability::HostNodes)),
            // A graph does not set up the heap of `malloc`, as a stream's first such launch does.
            Command::Launch(ref launch) => {
                return Ok(launch.kernel.hidden_arg("hidden_heap_v1").is_none());
            }
            Command::Fill { to, bytes, .. } => {
                return Ok(has(Ability::FillNodes)
                    && (to.kind == MemoryKind::Device || has(Ability::HostFillNodes))
                    && !crosses_mappings(to, bytes));
            }
            Command::Copy { from, to, bytes } => [(from, bytes), (to, bytes)],
            Command::CopyRows(RowCopy { from, to, extent }) => {
                // HIP 6.3 refuses some of these on any device but the first.
                if [from, to]
                    .iter()
                    .any(|end| end.start.kind == MemoryKind::Registered)
                {
                    return Ok(false);
                }
                [from, to].map(|end| (end.start, end.span(extent)))
            }
            Command::Nothing | Command::Template(_) => return Ok(true),
            Command::Stream(_) | Command::Emulated(_) => return Ok(false),
        };
        if ends
            .iter()
            .any(|&(start, bytes)| crosses_mappings(start, bytes))
        {
            return Ok(false);
        }
        // Unless one end is this device's own memory, HIP may hand the copy to the null stream of
        // another, or do its rows on the host at once. Neither keeps to the graph's edges.
        let is_safe = self.is_only_device && matches!(operation, Command::Copy { .. });
        Ok(is_safe || self.owns(ends[0].0)? || self.owns(ends[1].0)?)
    }

    fn is_trusted(&self) -> bool {
        self.release.has(Ability::Graphs)
    }

    fn max_nodes(&self) -> usize {
        MAX_NODES
    }

    fn max_templates(&self) -> usize {
        match self.release.has(Ability::ManyChildNodes) {
            true => MAX_NODES,
            false => FEW_TEMPLATES,
        }
    }

    fn max_branches(&self, has_template: bool) -> usize {
        // No release lets a node of another branch wait for a child node.
        if !self.release.has(Ability::Branches) || has_template {
            1
        } else {
            QUEUES
        }
    }

    fn create_graph(&self) -> Result<RawGraph> {
        let _current = self.make_current()?;
        let mut template = ptr::null_mut();
        // SAFETY: `template` is valid for a write.
        unsafe { call!(self.hip, hipGraphCreate(&mut template, 0)) }?;
        Ok(RawGraph {
            template: template.expose_provenance(),
            ..RawGraph::default()
        })
    }

    unsafe fn add_node(
        &self,
        graph: &mut RawGraph,
        operation: &Command<'_>,
        links: &Links,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let (mut node, handles) = (ptr::null_mut(), graph.handles_of(&links.after));
        let (template, after) = (pointer(graph.template), handles.as_ptr().cast());
        macro_rules! add {
            ($function:ident($($argument:expr),*)) => {
                call!(self.hip, $function(&mut node, template, after, handles.len(), $($argument),*))
            };
        }
        // SAFETY: the handles are live and HIP copies the parameters; the rest is the caller's.
        unsafe {
            match *operation {
                Command::Launch(ref launch) => {
                    with_kernel(launch, |kernel| add!(hipGraphAddKernelNode(kernel)))
                }
                Command::Copy { from, to, bytes } => {
                    let (from, to) = (locate(from), locate(to));
                    add!(hipGraphAddMemcpyNode1D(to, from, bytes, ANY_DIRECTION))
                }
                Command::Fill { to, with, bytes } => {
                    add!(hipGraphAddMemsetNode(&memset(to, with, bytes)))
                }
                Command::Host(function, _) => add!(hipGraphAddHostNode(&host(function))),
                Command::CopyRows(copy) => {
                    add!(hipGraphAddMemcpyNode(&pitched::parameters(copy)))
                }
                Command::Nothing => add!(hipGraphAddEmptyNode()),
                Command::Template(child) => add!(hipGraphAddChildGraphNode(pointer(child.0))),
                Command::Stream(_) | Command::Emulated(_) => unreachable!("no graph takes it"),
            }
        }?;
        graph.nodes.push(node.expose_provenance());
        graph.has_branches |= links.branch != 0;
        Ok(())
    }

    fn instantiate(&self, graph: &mut RawGraph) -> Result<()> {
        let _current = self.make_current()?;
        let (mut executable, template) = (ptr::null_mut(), pointer(graph.template));
        // SAFETY: the template is live, and `executable` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipGraphInstantiateWithFlags(&mut executable, template, 0)
            )
        }?;
        graph.executable = executable.expose_provenance();
        Ok(())
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        let _current = self.make_current()?;
        if graph.executable != 0 {
            // SAFETY: the handle is live and given up here, and the caller says that it is idle.
            unsafe { call!(self.hip, hipGraphExecDestroy(pointer(graph.executable))) }?;
        }
        // SAFETY: the handle is live, and given up here.
        unsafe { call!(self.hip, hipGraphDestroy(pointer(graph.template))) }
    }

    unsafe fn update_node(
        &self,
        graph: &mut RawGraph,
        node: usize,
        operation: &Command<'_>,
    ) -> Result<bool> {
        graph.spent_bytes += match operation {
            Command::Launch(launch) => LEAST_UPDATE.max(launch.kernel.kernarg_size as usize),
            _ => LEAST_UPDATE,
        };
        let goes_stale = !self.release.has(Ability::AnyNodeUpdate)
            && !matches!(operation, Command::Launch(_) | Command::Host(..));
        if goes_stale || graph.spent_bytes > UPDATE_BUDGET {
            return Ok(false);
        }
        let _current = self.make_current()?;
        let (executable, node) = (pointer(graph.executable), pointer(graph.nodes[node]));
        macro_rules! set {
            ($function:ident($($argument:expr),*)) => {
                call!(self.hip, $function(executable, node, $($argument),*))
            };
        }
        // SAFETY: as for adding, and the node is of the kind that HIP casts it to.
        unless_refused(unsafe {
            match *operation {
                Command::Launch(ref launch) => with_kernel(launch, |kernel| {
                    set!(hipGraphExecKernelNodeSetParams(kernel))
                }),
                Command::Copy { from, to, bytes } => {
                    let (from, to) = (locate(from), locate(to));
                    set!(hipGraphExecMemcpyNodeSetParams1D(
                        to,
                        from,
                        bytes,
                        ANY_DIRECTION
                    ))
                }
                Command::Fill { to, with, bytes } => {
                    set!(hipGraphExecMemsetNodeSetParams(&memset(to, with, bytes)))
                }
                Command::Host(function, _) => {
                    set!(hipGraphExecHostNodeSetParams(&host(function)))
                }
                Command::CopyRows(copy) => set!(hipGraphExecMemcpyNodeSetParams(
                    &mut pitched::parameters(copy)
                )),
                Command::Nothing
                | Command::Template(_)
                | Command::Stream(_)
                | Command::Emulated(_) => return Ok(false),
            }
        })
    }

    fn enable_node(&self, graph: &mut RawGraph, node: usize, enabled: bool) -> Result<bool> {
        // A successor on another queue would wait for a command that HIP never submits.
        if graph.has_branches || !self.release.has(Ability::AnyNodeUpdate) {
            return Ok(false);
        }
        let _current = self.make_current()?;
        let (executable, node) = (pointer(graph.executable), pointer(graph.nodes[node]));
        // SAFETY: both handles are live.
        unless_refused(unsafe {
            call!(
                self.hip,
                hipGraphNodeSetEnabled(executable, node, enabled.into())
            )
        })
    }

    fn upload_graph(&self, graph: &mut RawGraph, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        let (executable, stream) = (pointer(graph.executable), pointer(stream.0));
        // SAFETY: both handles are live, and of this device.
        match unsafe { call!(self.hip, hipGraphUpload(executable, stream)) } {
            Err(Error::MissingSymbol { .. }) => Ok(()),
            result => result,
        }
    }

    unsafe fn launch_graph(&self, graph: &mut RawGraph, stream: &RawStream) -> Result<()> {
        let _current = self.make_current()?;
        let (executable, stream) = (pointer(graph.executable), pointer(stream.0));
        // SAFETY: both handles are live, and of this device; the rest is the caller's.
        unsafe { call!(self.hip, hipGraphLaunch(executable, stream)) }
    }
}

impl Rocm {
    /// Whether `place` is this device's memory, and not virtual.
    fn owns(&self, place: Place) -> Result<bool> {
        Ok(place.kind == MemoryKind::Device
            && end_of_mapping(place).is_none()
            && (self.is_only_device || self.allocation_at(place.address)?.is_some()))
    }
}

const ANY_DIRECTION: hipMemcpyKind = hipMemcpyKind::hipMemcpyDefault;

fn with_kernel<T>(launch: &RawLaunch<'_>, call: impl FnOnce(&hipKernelNodeParams) -> T) -> T {
    let dimensions = |[x, y, z]: [u32; 3]| dim3 { x, y, z };
    with_extra(launch.kernarg, |extra| {
        call(&hipKernelNodeParams {
            func: pointer(launch.function.0),
            gridDim: dimensions(launch.grid),
            blockDim: dimensions(launch.block),
            sharedMemBytes: launch.shared_bytes,
            kernelParams: ptr::null_mut(),
            extra,
        })
    })
}

fn memset(to: Place, with: Pattern, bytes: usize) -> hipMemsetParams {
    hipMemsetParams {
        dst: locate(to),
        value: with.value(),
        elementSize: with.width() as u32,
        width: bytes / with.width(),
        height: 1,
        pitch: bytes,
    }
}

fn host(function: &Arc<HostFunction>) -> hipHostNodeParams {
    let (run, data) = host_parts(function);
    hipHostNodeParams {
        fn_: Some(run),
        userData: data,
    }
}

/// Releases differ in the changes that they take, and a new executable takes any.
fn unless_refused(result: Result<()>) -> Result<bool> {
    match result {
        Err(Error::MissingSymbol { .. }) => Ok(false),
        Err(Error::Driver { code, .. }) if code == hipError_t::hipErrorInvalidValue.0 => Ok(false),
        result => result.map(|()| true),
    }
}
