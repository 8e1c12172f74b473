//! What a stream is given, in a form that a graph can keep.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hip_rt::Stream;

use super::allocations::Temporary;
use super::gpu::Gpu;
use super::launch::Launch;
use super::transfer::{Fill, Transfer};
use crate::boundary::thread;
use crate::error::Result;

#[derive(Clone)]
pub enum Work {
    Launch(Launch),
    Copy(Transfer),
    Fill(Fill),
    Callback(Arc<dyn Fn() + Send + Sync>),
    /// A captured allocation, which is made once for all replays.
    Allocate,
    /// A captured free, which waits for the end of the graph.
    Free {
        _memory: Arc<Temporary>,
    },
}

static WAITING_CALLBACKS: AtomicUsize = AtomicUsize::new(0);

impl Work {
    #[inline]
    pub fn perform(&self, gpu: &'static Gpu, stream: &Stream) -> Result {
        match self {
            Self::Launch(launch) => launch.perform(gpu, stream),
            Self::Copy(copy) => copy.perform(stream),
            Self::Fill(fill) => fill.perform(stream),
            Self::Callback(callback) => add_callback(stream, Arc::clone(callback)),
            Self::Allocate | Self::Free { .. } => Ok(()),
        }
    }
}

fn add_callback(stream: &Stream, callback: Arc<dyn Fn() + Send + Sync>) -> Result {
    WAITING_CALLBACKS.fetch_add(1, SeqCst);
    let added = stream.add_callback(move || {
        thread::as_inside(false, &*callback);
        WAITING_CALLBACKS.fetch_sub(1, SeqCst);
    });
    Ok(added.inspect_err(|_| _ = WAITING_CALLBACKS.fetch_sub(1, SeqCst))?)
}

/// Comes before reading host memory on behalf of work that runs later, since a callback that runs
/// in between may be what writes it.
pub fn let_callbacks_run(stream: &Stream) -> Result {
    if WAITING_CALLBACKS.load(SeqCst) != 0 {
        stream.synchronize()?;
    }
    Ok(())
}
