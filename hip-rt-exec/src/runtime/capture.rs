//! Streams whose work goes into a graph.
//!
//! A graph is its work in the order of the calls, which satisfies every event between its streams.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, ThreadId};

use hip_sys::hipStreamCaptureMode as Mode;

use super::queue::{Queue, Role};
use super::table::{Handle, lock, new_handle};
use super::work::Work;
use crate::boundary::{self, Release};
use crate::error::{Error, Result, require};

static CAPTURES: Mutex<Vec<Capture>> = Mutex::new(Vec::new());
/// Spares the usual call the lock.
static IS_ANY: AtomicBool = AtomicBool::new(false);

struct Capture {
    id: Handle,
    origin: Handle,
    mode: Mode,
    thread: ThreadId,
    has_blocking_stream: bool,
    is_invalidated: bool,
    work: Vec<Work>,
    /// The streams that have joined it, and how far each has got.
    members: BTreeMap<Handle, Progress>,
}

/// For each stream, how much of its work something comes after.
type Progress = BTreeMap<Handle, usize>;

/// An event that was recorded in a capture.
#[derive(Clone)]
pub struct Moment {
    capture: Handle,
    progress: Progress,
}

pub struct Status {
    pub id: u64,
    pub is_invalidated: bool,
}

pub fn begin(queue: &Queue, mode: Mode) -> Result {
    let mut captures = lock(&CAPTURES);
    let is_capturing = captures.iter().any(|capture| capture.has(queue));
    require(!is_capturing, Error::IllegalState)?;
    captures.push(Capture {
        id: new_handle(),
        origin: queue.handle,
        mode,
        thread: thread::current().id(),
        has_blocking_stream: queue.role == Role::Blocking,
        is_invalidated: false,
        work: Vec::new(),
        members: BTreeMap::from([(queue.handle, Progress::new())]),
    });
    IS_ANY.store(true, SeqCst);
    Ok(())
}

pub fn end(queue: &Queue) -> Result<Vec<Work>> {
    let capture = {
        let mut captures = lock(&CAPTURES);
        let index = captures.iter().position(|capture| capture.has(queue));
        let index = index.ok_or_else(|| {
            Error::IllegalState.or_in_hip_5(match queue.role {
                Role::Null => Error::InvalidValue,
                _ => Error::StreamCaptureUnmatched,
            })
        })?;
        let capture = &captures[index];
        require(
            capture.origin == queue.handle,
            Error::StreamCaptureUnmatched,
        )?;
        let may_end =
            capture.mode == Mode::hipStreamCaptureModeRelaxed || capture.is_this_threads();
        require(may_end, Error::StreamCaptureWrongThread)?;
        IS_ANY.store(captures.len() > 1, SeqCst);
        captures.swap_remove(index)
    };
    require(!capture.is_invalidated, Error::StreamCaptureInvalidated)?;
    let joined = &capture.members[&capture.origin];
    let mut members = capture.members.iter();
    let are_joined = members.all(|(member, own)| joined.get(member) == own.get(member));
    require(are_joined, Error::StreamCaptureUnjoined)?;
    Ok(capture.work)
}

/// For a stream that is being destroyed.
pub fn abandon(queue: &Queue) {
    let mut captures = lock(&CAPTURES);
    let abandoned: Vec<_> =
        (captures.extract_if(.., |capture| capture.origin == queue.handle)).collect();
    IS_ANY.store(!captures.is_empty(), SeqCst);
    drop((captures, abandoned));
}

pub fn status(queue: &Queue) -> Result<Option<Status>> {
    if queue.role == Role::Null && IS_ANY.load(SeqCst) && is_strict() {
        let is_implied = lock(&CAPTURES)
            .iter()
            .any(|capture| capture.has_blocking_stream);
        require(!is_implied, Error::StreamCaptureImplicit)?;
    }
    Ok(with_capture_of(queue, |capture| Status {
        id: capture.id.0,
        is_invalidated: capture.is_invalidated,
    }))
}

/// Gives `work` back if the stream is not capturing.
#[inline]
pub fn keep(queue: &Queue, work: Work) -> Result<Option<Work>> {
    if !IS_ANY.load(SeqCst) {
        return Ok(Some(work));
    }
    let mut captures = lock(&CAPTURES);
    let Some(capture) = captures.iter_mut().find(|capture| capture.has(queue)) else {
        return Ok(Some(work));
    };
    require(!capture.is_invalidated, Error::StreamCaptureInvalidated)?;
    *capture.progress(queue).entry(queue.handle).or_default() += 1;
    capture.work.push(work);
    Ok(None)
}

#[inline]
pub fn is_capturing(queue: &Queue) -> bool {
    with_capture_of(queue, |_| ()).is_some()
}

/// `None` if the stream is not capturing.
pub fn moment(queue: &Queue) -> Result<Option<Moment>> {
    let moment = with_capture_of(queue, |capture| {
        require(!capture.is_invalidated, Error::StreamCaptureInvalidated)?;
        Ok(Moment {
            capture: capture.id,
            progress: capture.progress(queue).clone(),
        })
    });
    moment.transpose()
}

/// Makes the stream part of the capture, if that is still going on.
pub fn follow(queue: &Queue, moment: &Moment) -> Result {
    let mut captures = lock(&CAPTURES);
    let is_in_other = |capture: &Capture| capture.id != moment.capture && capture.has(queue);
    require(!captures.iter().any(is_in_other), Error::StreamCaptureMerge)?;
    let Some(capture) = (captures.iter_mut()).find(|capture| capture.id == moment.capture) else {
        return Ok(());
    };
    require(queue.role != Role::Null, Error::InvalidHandle)?;
    let progress = capture.progress(queue);
    for (&member, &count) in &moment.progress {
        let seen = progress.entry(member).or_default();
        *seen = count.max(*seen);
    }
    Ok(())
}

/// The host cannot wait for work that is only captured, on one stream or on any.
pub fn forbid_waiting(queue: Option<&Queue>) -> Result {
    forbid(Error::StreamCaptureUnsupported, |capture| {
        is_strict() && queue.is_none_or(|queue| capture.has(queue))
    })
}

pub fn forbid_asking(moment: &Moment) -> Result {
    forbid(Error::CapturedEvent, |capture| capture.id == moment.capture)
}

/// For a synchronous copy or fill, which no capture survives.
pub fn forbid_null_stream() -> Result {
    forbid(Error::StreamCaptureImplicit, |_| true)
}

/// For an allocation or a free, as far as the modes of this thread and of each capture forbid it.
pub fn forbid_unsafe_call() -> Result {
    let own = boundary::thread::with(|thread| thread.capture_mode.get());
    forbid(Error::StreamCaptureUnsupported, |capture| {
        match (own, capture.mode) {
            (Mode::hipStreamCaptureModeRelaxed, _) | (_, Mode::hipStreamCaptureModeRelaxed) => {
                false
            }
            (Mode::hipStreamCaptureModeGlobal, Mode::hipStreamCaptureModeGlobal) => true,
            _ => capture.is_this_threads(),
        }
    })
}

/// Fails if the call conflicts with any capture, and invalidates those.
fn forbid(error: Error, conflicts_with: impl Fn(&Capture) -> bool) -> Result {
    let mut result = Ok(());
    if IS_ANY.load(SeqCst) {
        for capture in lock(&CAPTURES)
            .iter_mut()
            .filter(|capture| conflicts_with(capture))
        {
            capture.is_invalidated = is_strict();
            result = Err(error);
        }
    }
    result
}

/// HIP 5 refuses less, and a capture goes on after what it does refuse.
fn is_strict() -> bool {
    Release::get() > Release::Hip5
}

fn with_capture_of<T>(queue: &Queue, call: impl FnOnce(&mut Capture) -> T) -> Option<T> {
    let mut captures = IS_ANY.load(SeqCst).then(|| lock(&CAPTURES))?;
    captures
        .iter_mut()
        .find(|capture| capture.has(queue))
        .map(call)
}

impl Capture {
    fn has(&self, queue: &Queue) -> bool {
        self.members.contains_key(&queue.handle)
    }

    fn progress(&mut self, queue: &Queue) -> &mut Progress {
        self.members.entry(queue.handle).or_default()
    }

    fn is_this_threads(&self) -> bool {
        self.thread == thread::current().id()
    }
}
