//! Graphs from code that is written for a stream.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;

use super::recorder::{Draft, Recorder};
use super::temporaries::{Placer, Temporaries};
use super::{Graph, next_id};
use crate::api::stream::Detour;
use crate::api::{Device, Stream};
use crate::base::process;
use crate::order::Use;
use crate::types::{Error, Result};
use crate::work::trace::{What, traced};

thread_local! {
    /// Those whose closures this thread is in.
    static RECORDERS: RefCell<Vec<Arc<Recorder>>> = const { RefCell::new(Vec::new()) };
}

impl Graph {
    /// Makes a graph of what `record` does on the stream that it is given, and returns it with the
    /// result of `record`. Nothing runs until the graph is launched.
    ///
    /// Launches, copies, fills, uploads, library calls and other graphs become nodes. A buffer that
    /// is allocated and dropped inside is a temporary, and temporaries whose lives do not overlap
    /// share memory. One that outlives the closure is an output: every replay writes it anew.
    ///
    /// ```
    /// use hip_rt::{Device, DeviceBuffer, DeviceSlice, Graph, Result, Stream};
    ///
    /// fn pad(stream: &Stream, x: &DeviceSlice<u8>, with: u8) -> Result<DeviceBuffer<u8>> {
    ///     let mut padded = stream.alloc(x.len() + 1)?;
    ///     stream.fill(&mut padded, with)?;
    ///     stream.copy(x, &mut padded.slice_mut(1..))?;
    ///     Ok(padded)
    /// }
    ///
    /// let device = Device::new(0)?;
    /// let stream = device.stream()?;
    /// let x = stream.upload(&[1, 2])?;
    /// let (mut graph, y) = Graph::from_fn(&device, |stream| pad(stream, &x, 0))?;
    /// graph.launch(&stream)?;
    /// assert_eq!(stream.download(&y)?, [0, 1, 2]);
    ///
    /// let z = graph.update_from_fn(|stream| pad(stream, &y, 9))?;
    /// graph.launch(&stream)?;
    /// assert_eq!(stream.download(&z)?, [9, 0, 1, 2]);
    /// # Ok::<(), hip_rt::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails if `record` does, or as [`GraphBuilder::build`](crate::GraphBuilder::build) does.
    ///
    /// Within `record`, a call that needs work to run now fails: a download, a wait, an event, a
    /// callback or a raw handle. So does work on another stream, or a host guard, that would
    /// overtake what has been recorded. Afterwards, every use of the stream fails.
    pub fn from_fn<R>(
        device: &Device,
        record: impl FnOnce(&Stream) -> Result<R>,
    ) -> Result<(Self, R)> {
        let mut graph = Self::new(next_id(), device.clone(), Arc::default());
        let result = graph.update_from_fn(record)?;
        let prepare = || graph.replay.get_mut().prepare(&graph.nodes);
        traced(device, prepare, |_| What::Other("Graph::from_fn"))?;
        Ok((graph, result))
    }

    /// Makes this the graph that [`from_fn`](Self::from_fn) would make of `record`.
    ///
    /// Calls that are the same as last time cost a comparison, and the next replay changes the
    /// other nodes in place where it can. The outputs of earlier closures keep their values, and
    /// are written no more. Dropping them first lets the new ones take their places, so that
    /// fewer nodes change. Replays that are already queued, and clones, stay as they were.
    ///
    /// # Errors
    /// Fails as `from_fn` does, and then the graph is as it was.
    pub fn update_from_fn<R>(&mut self, record: impl FnOnce(&Stream) -> Result<R>) -> Result<R> {
        self.device.context().check()?;
        let session = Session::open(self);
        let result = record(&Stream::recording(&session.graph.device, &session.recorder))?;
        session.commit().map(|()| result)
    }
}

/// One run of a closure. Unless it is committed, it leaves the graph as it was.
struct Session<'a> {
    graph: &'a mut Graph,
    recorder: Arc<Recorder>,
    _detour: Detour,
}

impl<'a> Session<'a> {
    fn open(graph: &'a mut Graph) -> Self {
        // Another graph that has these nodes goes on using their memory.
        let (old, memory) = match *graph.is_shared.get_mut() {
            true => (Arc::default(), Temporaries::default()),
            false => (Arc::clone(&graph.nodes), mem::take(&mut graph.temporaries)),
        };
        let placer = Placer::new(&graph.device, memory);
        let recorder = Arc::new(Recorder::new(&graph.device, old, placer));
        _ = RECORDERS.try_with(|all| all.borrow_mut().push(Arc::clone(&recorder)));
        Self {
            graph,
            recorder,
            _detour: Detour::begin(),
        }
    }

    fn commit(mut self) -> Result<()> {
        self.graph.device.context().check()?;
        let draft = self.recorder.close().expect("only its session closes it");
        let mut rewrites = draft.rewrites.iter();
        let ready = (draft.placer.check())
            .and_then(|()| rewrites.try_for_each(|(snapshot, bytes)| snapshot.overwrite(bytes)));
        match ready {
            Ok(()) => self.apply(draft),
            Err(_) => self.abandon(draft),
        }
        ready
    }

    fn apply(&mut self, draft: Draft) {
        let graph = &mut *self.graph;
        let (nodes, replay) = (Arc::make_mut(&mut graph.nodes), graph.replay.get_mut());
        if nodes.len() != draft.len {
            replay.start_over();
            nodes.truncate(draft.len);
        }
        for (index, work) in draft.changes {
            match nodes.get_mut(index) {
                Some(old) => {
                    replay.note_change(index, work.touches_the_same_as(old) && old.enabled);
                    *old = work;
                }
                None => nodes.push(work),
            }
        }
        (graph.id, graph.temporaries) = (next_id(), draft.placer.finish());
        *graph.is_shared.get_mut() = false;
    }

    fn abandon(&mut self, draft: Draft) {
        if !*self.graph.is_shared.get_mut() {
            self.graph.temporaries = draft.placer.abandon();
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let is_other = |other: &Arc<Recorder>| !Arc::ptr_eq(other, &self.recorder);
        _ = RECORDERS.try_with(|all| all.borrow_mut().retain(is_other));
        if !process::is_forked()
            && let Some(draft) = self.recorder.close()
        {
            self.abandon(draft);
        }
    }
}

/// Fails if this thread is in a closure that has recorded work which `uses` ought to follow.
pub(crate) fn check_turn(call: &'static str, uses: &[Use<'_>]) -> Result<()> {
    let overtakes = |recorder: &Arc<Recorder>| recorder.is_overtaken_by(uses);
    if RECORDERS.try_with(|all| all.borrow().iter().any(overtakes)) != Ok(true) {
        return Ok(());
    }
    let reason = "it would run now, ahead of work on the same memory that a graph is recording; \
                  give it the closure's stream, or make it after `Graph::launch`";
    Err(Error::invalid(call, reason))
}
