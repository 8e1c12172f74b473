//! The hooks that the rest of the crate calls. With tracing off, each is one load and a branch.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Instant;

use super::record::{Call, Memory, Origin, Record, Timer, What};
use super::sink;
use crate::driver::{EventKind, RawStream};
use crate::order::{Timeline, Use, Wait};
use crate::types::{Error, Mode, Result};

thread_local! {
    static CURRENT: Cell<Current> = const { Cell::new(Current::Nothing) };
    static THREAD: Cell<u32> = const { Cell::new(0) };
}

/// The user's call that a thread is working for. What that call does inside is part of its record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Current {
    Nothing,
    Call(u64),
    /// Work of our own, which no record shows.
    Unobserved,
}

impl Current {
    pub(crate) fn get() -> Self {
        CURRENT.get()
    }

    /// Runs `work` on behalf of this call, on whichever thread.
    pub(crate) fn lend<T>(self, work: impl FnOnce() -> T) -> T {
        let _restore = Restore(CURRENT.replace(self));
        work()
    }
}

struct Restore(Current);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

#[inline(always)]
pub(crate) fn is_on() -> bool {
    #[cfg(feature = "tracing")]
    if super::bridge::is_on() {
        return true;
    }
    sink::is_on()
}

pub(crate) fn unobserved<T>(work: impl FnOnce() -> T) -> T {
    Current::Unobserved.lend(work)
}

/// What a call is made on.
pub(crate) trait Site {
    /// `None` if calls on it do nothing yet, and so get no record.
    fn origin(self) -> Option<Origin>;
}

impl<T: Into<Origin>> Site for T {
    fn origin(self) -> Option<Origin> {
        Some(self.into())
    }
}

/// Runs one of the user's calls, and records it as `what` says, unless it is part of another.
#[inline(always)]
pub(crate) fn traced<T>(
    origin: impl Site,
    work: impl FnOnce() -> Result<T>,
    what: impl FnOnce(Option<&T>) -> What,
) -> Result<T> {
    let begun = if is_on() { Begun::outermost() } else { None };
    let result = work();
    if let Some(begun) = begun
        && let Some(origin) = origin.origin()
    {
        begun.end(origin, what(result.as_ref().ok()), result.as_ref().err());
    }
    result
}

struct Begun {
    id: u64,
    start: Instant,
    _restore: Restore,
}

impl Begun {
    #[cold]
    fn outermost() -> Option<Self> {
        (CURRENT.get() == Current::Nothing).then(|| {
            let id = next_id();
            Self {
                id,
                _restore: Restore(CURRENT.replace(Current::Call(id))),
                start: Instant::now(),
            }
        })
    }

    #[cold]
    fn end(self, origin: Origin, what: What, error: Option<&Error>) {
        let error = error.map(|error| error.to_string().into());
        publish(Call {
            error,
            ..ended_now(self.id, self.start, origin, what)
        });
    }
}

/// Notes that the last owner of some memory has let go of it.
#[cold]
pub(super) fn freed(memory: Use<'_>) {
    let origin = memory.lease().map(|lease| Origin::new(lease.core(), None));
    publish(ended_now(
        next_id(),
        Instant::now(),
        origin.unwrap_or_default(),
        What::Free(memory.into()),
    ));
}

/// Whether [`observed`] would have anything to do for work that follows `waits`.
#[inline(always)]
pub(crate) fn observes(waits: &[Wait]) -> bool {
    sink::wants_timer() || (!waits.is_empty() && is_on())
}

/// Queues work through `enqueue`, noting the waits that were inserted before it and timing it.
#[cold]
pub(crate) fn observed<'a>(
    origin: Origin,
    timeline: &Arc<Timeline>,
    raw: &RawStream,
    uses: impl Iterator<Item = &'a Use<'a>> + Clone,
    waits: &[Wait],
    enqueue: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Current::Call(call) = CURRENT.get() else {
        return enqueue();
    };
    for wait in waits {
        let Some(&cause) = uses
            .clone()
            .find(|memory| memory.access().is_some_and(|access| wait.is_for(&access)))
        else {
            continue;
        };
        let what = What::Wait {
            before: call,
            on_stream: wait.stream(),
            buffer: Memory::from(cause),
        };
        publish(ended_now(next_id(), Instant::now(), origin, what));
    }
    if !sink::wants_timer() {
        return enqueue();
    }

    let context = timeline.context();
    let (start, end) = (
        context.event(EventKind::Timed)?,
        context.event(EventKind::Timed)?,
    );
    let submitted = Instant::now();
    start.record(raw)?;
    enqueue()?;
    end.record(raw)?;
    let written = uses
        .filter_map(Use::access)
        .filter(|access| access.mode == Mode::Write);
    let bytes_written = written.fold(0usize, |sum, access| sum.saturating_add(access.range.len()));
    sink::push(Record::Timer(Timer {
        call,
        origin,
        submitted,
        start,
        end,
        timeline: Arc::clone(timeline),
        bytes_written,
    }));
    Ok(())
}

pub(super) fn next_id() -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(1);
    CALLS.fetch_add(1, Relaxed)
}

pub(super) fn ended_now(id: u64, start: Instant, origin: Origin, what: What) -> Call {
    Call {
        id,
        thread: thread_number(),
        start,
        end: Instant::now(),
        origin,
        what,
        error: None,
    }
}

fn publish(call: Call) {
    #[cfg(feature = "tracing")]
    // An inserted wait is published while its stream is locked.
    crate::base::process::without_devices(|| super::bridge::emit(&call));
    sink::push(Record::Call(call));
}

/// Threads are numbered from 1, as they first make a call.
pub(super) fn thread_number() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(1);
    if THREAD.get() == 0 {
        THREAD.set(THREADS.fetch_add(1, Relaxed));
    }
    THREAD.get()
}
