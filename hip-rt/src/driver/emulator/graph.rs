//! Graphs in the emulator.
//!
//! Each branch runs on a stream of its own, so that nothing but the edges orders the nodes, and
//! the race detector finds any edge that is missing.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use super::host_work::host_job;
use super::memory::{copy_job, fill_job};
use super::pitched::row_copy_job;
use super::scheduler::Milestone;
use super::{Emulated, Job, JobKind, fault};
use crate::base::sync::Mutex;
use crate::driver::{Command, GraphDriver, Links, RawGraph, RawStream};
use crate::types::{Mode, Result};

#[derive(Default)]
pub(super) struct Graphs {
    by_handle: HashMap<usize, Arc<Mutex<Graph>>>,
    created: usize,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    /// One for each branch but the first, which runs on the stream of the replay.
    side_streams: Vec<usize>,
}

struct Node {
    job: JobMaker,
    links: Links,
    enabled: bool,
}

type JobMaker = Box<dyn Fn(&Emulated) -> Job + Send>;

impl Emulated {
    fn graph(&self, raw: &RawGraph) -> Result<Arc<Mutex<Graph>>> {
        let graph = self.graphs.lock().by_handle.get(&raw.template).cloned();
        graph.ok_or_else(|| fault("a graph was used after it was destroyed"))
    }

    fn job_maker(&self, operation: &Command<'_>) -> Result<JobMaker> {
        Ok(match *operation {
            Command::Launch(ref launch) => {
                let launch = self.prepare(launch);
                Box::new(move |device| device.kernel_job(Arc::clone(&launch)))
            }
            Command::Copy { from, to, bytes } => {
                Box::new(move |_| copy_job(from.address, to.address, bytes))
            }
            Command::Fill { to, with, bytes } => {
                Box::new(move |_| fill_job(to.address, with, bytes))
            }
            Command::Host(function, memory) => {
                // Only a replay keeps the function alive, and only until it has been called.
                let function = Arc::downgrade(function);
                let memory = memory.map(|memory| (memory.place.address, memory.bytes));
                Box::new(move |_| {
                    let function = function.upgrade();
                    let job = Job::new(JobKind::Host, "a host node", move |_| {
                        let called = function.map(|function| function());
                        called.ok_or_else(|| fault("a host node's function was dropped in use"))
                    });
                    (memory.into_iter())
                        .fold(job, |job, (at, bytes)| job.touching(at, bytes, Mode::Write))
                })
            }
            Command::Emulated(work) => {
                let work = Arc::clone(work);
                Box::new(move |_| host_job(&work))
            }
            Command::CopyRows(copy) => Box::new(move |_| row_copy_job(copy)),
            Command::Nothing => Box::new(|_| Job::new(JobKind::Transfer, "a barrier", |_| Ok(()))),
            Command::Template(_) => return Err(fault("the emulator captures nothing")),
            Command::Stream(_) => unreachable!("no graph takes it"),
        })
    }
}

impl GraphDriver for Emulated {
    fn max_branches(&self, _: bool) -> usize {
        usize::MAX
    }

    fn keeps_host_functions(&self) -> bool {
        true
    }

    fn create_graph(&self) -> Result<RawGraph> {
        self.admit("create_graph")?;
        let graphs = &mut *self.graphs.lock();
        graphs.created += 1;
        graphs.by_handle.insert(graphs.created, Arc::default());
        Ok(RawGraph {
            template: graphs.created,
            ..RawGraph::default()
        })
    }

    unsafe fn add_node(
        &self,
        graph: &mut RawGraph,
        operation: &Command<'_>,
        links: &Links,
    ) -> Result<()> {
        self.admit("add_node")?;
        let node = Node {
            job: self.job_maker(operation)?,
            links: links.clone(),
            enabled: true,
        };
        self.graph(graph)?.lock().nodes.push(node);
        Ok(())
    }

    fn instantiate(&self, graph: &mut RawGraph) -> Result<()> {
        self.admit("instantiate")?;
        let graph = self.graph(graph)?;
        let graph = &mut *graph.lock();
        let last_branch = graph.nodes.iter().map(|node| node.links.branch).max();
        let create = |_| self.scheduler.create_stream(self.ordinal);
        graph.side_streams = (0..last_branch.unwrap_or(0)).map(create).collect();
        Ok(())
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        self.admit("destroy_graph")?;
        let streams = mem::take(&mut self.graph(&graph)?.lock().side_streams);
        self.graphs.lock().by_handle.remove(&graph.template);
        (streams.into_iter()).try_for_each(|stream| self.scheduler.destroy_stream(stream))
    }

    unsafe fn update_node(
        &self,
        graph: &mut RawGraph,
        node: usize,
        operation: &Command<'_>,
    ) -> Result<bool> {
        self.admit("update_node")?;
        self.graph(graph)?.lock().nodes[node].job = self.job_maker(operation)?;
        Ok(true)
    }

    fn enable_node(&self, graph: &mut RawGraph, node: usize, enabled: bool) -> Result<bool> {
        self.admit("enable_node")?;
        self.graph(graph)?.lock().nodes[node].enabled = enabled;
        Ok(true)
    }

    fn upload_graph(&self, _: &mut RawGraph, stream: &RawStream) -> Result<()> {
        self.admit_with("upload_graph", Some(stream), None)
    }

    unsafe fn launch_graph(&self, graph: &mut RawGraph, stream: &RawStream) -> Result<()> {
        self.admit_with("launch_graph", Some(stream), None)?;
        let graph = self.graph(graph)?;
        let Graph {
            nodes,
            side_streams,
        } = &*graph.lock();
        let scheduler = &self.scheduler;
        let start = scheduler.end_of(stream.0);
        (side_streams.iter()).try_for_each(|&side| scheduler.follow(side, &start))?;

        let mut ends: Vec<Milestone> = Vec::with_capacity(nodes.len());
        for Node {
            job,
            links,
            enabled,
        } in nodes
        {
            let branch = links.branch.checked_sub(1);
            let own = branch.map_or(stream.0, |side| side_streams[side]);
            for &earlier in &links.after {
                if nodes[earlier].links.branch != links.branch {
                    scheduler.follow(own, &ends[earlier])?;
                }
            }
            ends.push(match enabled {
                true => self.submit(own, job(self))?,
                false => scheduler.end_of(own),
            });
        }
        let join = |&side: &usize| scheduler.follow(stream.0, &scheduler.end_of(side));
        side_streams.iter().try_for_each(join)
    }
}
