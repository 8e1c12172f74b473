//! Capturing a stream, and replaying what was captured.

use std::mem::discriminant;
use std::sync::{Arc, Mutex};

use hip_sys::{
    hipGraphExecUpdateResult as Update, hipStreamCaptureMode as Mode,
    hipStreamCaptureStatus as Status,
};

use crate::boundary::{Address, Out, exports, thread};
use crate::error::{Error, Result, require};
use crate::runtime::capture;
use crate::runtime::queue::{Queue, Role};
use crate::runtime::table::{Handle, Table, lock, new_handle};
use crate::runtime::work::Work;

static GRAPHS: Table<Graph> = Table::new();
static EXECUTABLES: Table<Mutex<Arc<[Work]>>> = Table::new();

struct Graph {
    work: Arc<[Work]>,
    /// They can be counted and compared, and no function takes one.
    nodes: Vec<Handle>,
}

exports!(
    #[also(hipStreamBeginCapture_spt)]
    fn hipStreamBeginCapture(stream: Handle, mode: Mode) -> Result {
        let queue = Queue::get(stream)?;
        require(queue.role != Role::Null, Error::StreamCaptureUnsupported)?;
        capture::begin(&queue, known(mode)?)
    }

    #[also(hipStreamEndCapture_spt)]
    fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Result {
        graph.write(Handle::NULL)?;
        graph.write(add(capture::end(&*Queue::get(stream)?)?.into()))
    }

    #[also(hipStreamIsCapturing_spt)]
    fn hipStreamIsCapturing(stream: Handle, status: Out<Status>) -> Result {
        status.make(|| Ok(capture_of(stream)?.0))
    }

    #[also(hipStreamGetCaptureInfo_spt)]
    fn hipStreamGetCaptureInfo(stream: Handle, status: Out<Status>, id: Out<u64>) -> Result {
        let capture = capture_of(stream)?;
        id.offer(capture.1);
        status.write(capture.0)
    }

    fn hipThreadExchangeStreamCaptureMode(mode: Out<Mode>) -> Result {
        let new = known(mode.read()?)?;
        mode.write(thread::with(|thread| thread.capture_mode.replace(new)))
    }

    /// It stays empty. Programs make one before a capture, which then replaces it.
    fn hipGraphCreate(graph: Out<Handle>, flags: u32) -> Result {
        require(flags == 0, Error::InvalidValue)?;
        graph.make(|| Ok(add(Arc::default())))
    }

    fn hipGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Result {
        let graph = get(graph)?;
        if nodes.is_null() {
            return count.write(graph.nodes.len());
        }
        let room = count.read()?;
        nodes.write_all(
            (0..room).map(|index| graph.nodes.get(index).copied().unwrap_or_default()),
        )?;
        count.write(room.min(graph.nodes.len()))
    }

    fn hipGraphClone(clone: Out<Handle>, graph: Handle) -> Result {
        clone.make(|| Ok(add(Arc::clone(&get(graph)?.work))))
    }

    fn hipGraphDestroy(graph: Handle) -> Result {
        require(!graph.is_null(), Error::InvalidValue)?;
        GRAPHS.remove(graph).map(drop).ok_or(Error::IllegalState)
    }

    /// The later parameters are flags, or places to describe a bad node.
    #[also(hipGraphInstantiateWithFlags)]
    fn hipGraphInstantiate(
        executable: Out<Handle>,
        graph: Handle,
        _node: Address,
        _log: Address,
        _room: usize,
    ) -> Result {
        executable.make(|| Ok(EXECUTABLES.add(Mutex::new(Arc::clone(&get(graph)?.work)))))
    }

    fn hipGraphExecUpdate(
        executable: Handle,
        graph: Handle,
        node: Out<Handle>,
        outcome: Out<Update>,
    ) -> Result {
        let (executable, new) = (get_executable(executable)?, get(graph)?);
        let mut work = lock(&executable);
        let mut pairs = work.iter().zip(&*new.work);
        let changed = pairs.position(|(old, new)| discriminant(old) != discriminant(new));
        let update = match changed {
            _ if work.len() != new.work.len() => Update::hipGraphExecUpdateErrorTopologyChanged,
            Some(_) => Update::hipGraphExecUpdateErrorNodeTypeChanged,
            None => Update::hipGraphExecUpdateSuccess,
        };
        node.write(changed.map_or(Handle::NULL, |index| new.nodes[index]))?;
        outcome.write(update)?;
        require(
            update == Update::hipGraphExecUpdateSuccess,
            Error::GraphExecUpdateFailure,
        )?;
        *work = Arc::clone(&new.work);
        Ok(())
    }

    fn hipGraphUpload(executable: Handle, stream: Handle) -> Result {
        get_executable(executable).and(Queue::get(stream)).map(drop)
    }

    #[also(hipGraphLaunch_spt)]
    fn hipGraphLaunch(executable: Handle, stream: Handle) -> Result {
        let (executable, queue) = (get_executable(executable)?, Queue::get(stream)?);
        let work = Arc::clone(&lock(&executable));
        if capture::is_capturing(&queue) {
            return work.iter().try_for_each(|work| queue.submit(work.clone()));
        }
        queue.run(|stream| (work.iter()).try_for_each(|work| work.perform(queue.gpu, stream)))
    }

    fn hipGraphExecDestroy(executable: Handle) -> Result {
        EXECUTABLES
            .remove(executable)
            .map(drop)
            .ok_or(Error::InvalidValue)
    }
);

fn add(work: Arc<[Work]>) -> Handle {
    let nodes = work.iter().map(|_| new_handle()).collect();
    GRAPHS.add(Graph { work, nodes })
}

fn get(graph: Handle) -> Result<Arc<Graph>> {
    GRAPHS.get(graph).ok_or(Error::InvalidValue)
}

fn get_executable(executable: Handle) -> Result<Arc<Mutex<Arc<[Work]>>>> {
    EXECUTABLES.get(executable).ok_or(Error::InvalidValue)
}

fn known(mode: Mode) -> Result<Mode> {
    require(
        mode.0 <= Mode::hipStreamCaptureModeRelaxed.0,
        Error::InvalidValue,
    )
    .map(|()| mode)
}

/// The stream's status, and the id of its capture.
fn capture_of(stream: Handle) -> Result<(Status, u64)> {
    Ok(match capture::status(&*Queue::get(stream)?)? {
        None => (Status::hipStreamCaptureStatusNone, 0),
        Some(capture) if capture.is_invalidated => (Status::hipStreamCaptureStatusInvalidated, 0),
        Some(capture) => (Status::hipStreamCaptureStatusActive, capture.id),
    })
}
