//! The bounded buffer between the threads that make calls and the one that writes the file.

use std::cell::Cell;
use std::mem;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Condvar, Once, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::call::thread_number;
use super::record::{Call, Record, What};
use super::writer::Writer;
use crate::base::backoff::Backoff;
use crate::base::process;
use crate::base::sync::{Mutex, MutexGuard};
use crate::types::{Error, Result};

/// With this many records unwritten, calls wait for the writer.
const CAPACITY: usize = 8192;

/// The longest that a record stays unwritten, and so the most that a killed process loses.
const FLUSH_INTERVAL: Duration = Duration::from_millis(5);

/// How long dropping a trace waits for its file, which may be a pipe that nobody reads.
const DROP_PATIENCE: Duration = Duration::from_secs(2);

pub(super) type SessionId = u64;

struct Session {
    id: SessionId,
    records: Vec<Record>,
    is_ending: bool,
    /// Taken by whoever is finishing the session.
    writer: Option<JoinHandle<Result<()>>>,
}

static SESSION: Mutex<Option<Session>> = Mutex::new(None);
static HAS_WORK: Condvar = Condvar::new();
static HAS_ROOM: Condvar = Condvar::new();

static IS_ON: AtomicBool = AtomicBool::new(false);
static WANTS_TIMER: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The session that has been told this thread's name.
    static NAMED_IN: Cell<SessionId> = const { Cell::new(0) };
}

#[inline(always)]
pub(super) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

#[inline(always)]
pub(super) fn wants_timer() -> bool {
    is_on() && WANTS_TIMER.load(Relaxed)
}

pub(super) fn start(path: &Path, device_times: bool) -> Result<SessionId> {
    static SESSIONS: AtomicU64 = AtomicU64::new(1);
    let abandoned = (SESSION.lock().as_ref()).and_then(|old| old.is_ending.then_some(old.id));
    if abandoned.is_some() {
        // Its writer has reported any failure.
        _ = finish(abandoned);
    }
    let mut slot = SESSION.lock();
    if slot.is_some() {
        return Err(Error::AlreadyTracing);
    }
    let writer = Writer::create(path)?;
    let thread = thread::Builder::new().name("hip-rt-trace".into());
    let writer = thread.spawn(move || write_until_finished(writer, device_times));
    let writer = Some(writer.map_err(|cause| Error::io("write the trace", path, cause))?);

    let id = SESSIONS.fetch_add(1, Relaxed);
    *slot = Some(Session {
        id,
        records: Vec::with_capacity(CAPACITY),
        is_ending: false,
        writer,
    });
    WANTS_TIMER.store(device_times, Relaxed);
    IS_ON.store(true, Relaxed);
    // The writer reports any failure.
    process::BEFORE_EXIT.get_or_init(|| || _ = finish(None));
    static FIRST: Once = Once::new();
    FIRST.call_once(process::watch);
    Ok(id)
}

/// Waits while the writer is far behind.
pub(super) fn await_room() {
    drop(with_room());
}

fn with_room() -> MutexGuard<'static, Option<Session>> {
    let is_full = |slot: &mut Option<Session>| {
        slot.as_ref()
            .is_some_and(|session| !session.is_ending && session.records.len() >= CAPACITY)
    };
    (HAS_ROOM.wait_while(SESSION.lock(), is_full)).unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn push(record: Record) {
    if !is_on() || process::is_forked() {
        return;
    }
    // Dropping never waits. These are no more than the allocations and the ranges begun, which do.
    let mut slot = match record {
        Record::Call(Call {
            what: What::Free(_) | What::Range(_),
            ..
        }) => SESSION.lock(),
        _ => with_room(),
    };
    let Some(session) = &mut *slot else { return };
    if NAMED_IN.replace(session.id) != session.id {
        let number = thread_number();
        let name = thread::current()
            .name()
            .map_or_else(|| format!("thread {number}"), str::to_owned);
        session.records.push(Record::Thread { number, name });
    }
    session.records.push(record);
    if session.records.len() == CAPACITY / 2 {
        HAS_WORK.notify_one();
    }
}

/// Ends that session, or else whichever is running, and waits for its file to be closed.
pub(super) fn finish(id: Option<SessionId>) -> Result<()> {
    if process::is_forked() {
        return Err(Error::Forked);
    }
    let Some(writer) = end(id, |session| session.writer.take()) else {
        return Ok(());
    };
    let outcome = writer.join();
    let _too_late = SESSION.lock().take();
    HAS_ROOM.notify_all();
    outcome.unwrap_or(Ok(()))
}

/// Like [`finish`], but leaves a file that takes too long to the next trace, or to exit.
pub(super) fn finish_or_abandon(id: SessionId) {
    let is_written = |session: &mut Session| Some(session.writer.as_ref()?.is_finished());
    let (deadline, mut backoff) = (Instant::now() + DROP_PATIENCE, Backoff::new());
    while !process::is_forked() && Instant::now() < deadline {
        if end(Some(id), is_written) != Some(false) {
            // The writer has reported any failure.
            _ = finish(Some(id));
            return;
        }
        backoff.pause();
    }
}

/// Tells the writer of that session, or else of any, to end, and asks `then` about it.
fn end<T>(id: Option<SessionId>, then: impl FnOnce(&mut Session) -> Option<T>) -> Option<T> {
    let mut slot = SESSION.lock();
    let session = (slot.as_mut()).filter(|session| id.is_none_or(|id| id == session.id))?;
    IS_ON.store(false, Relaxed);
    session.is_ending = true;
    HAS_WORK.notify_one();
    HAS_ROOM.notify_all();
    then(session)
}

fn write_until_finished(mut writer: Writer, device_times: bool) -> Result<()> {
    let mut records = Vec::with_capacity(CAPACITY);
    let mut outcome = Ok(());
    loop {
        let is_last = take_records(&mut records);
        if outcome.is_ok() {
            outcome = writer.write(records.drain(..), is_last);
            WANTS_TIMER.store(device_times && writer.has_room_for_timers(), Relaxed);
            if let Err(error) = &outcome {
                IS_ON.store(false, Relaxed);
                process::warn(format_args!(
                    "{error}; the trace ends here, and the program goes on"
                ));
            }
        }
        records.clear();
        if is_last {
            return outcome;
        }
    }
}

/// Swaps `records`, which is empty, for what has been pushed. Returns whether the session is over.
fn take_records(records: &mut Vec<Record>) -> bool {
    let can_wait = |slot: &mut Option<Session>| {
        slot.as_ref()
            .is_some_and(|session| !session.is_ending && session.records.len() < CAPACITY / 2)
    };
    let waited = HAS_WORK.wait_timeout_while(SESSION.lock(), FLUSH_INTERVAL, can_wait);
    let (mut slot, _) = waited.unwrap_or_else(PoisonError::into_inner);
    let Some(session) = &mut *slot else {
        return true;
    };
    mem::swap(records, &mut session.records);
    HAS_ROOM.notify_all();
    session.is_ending
}
