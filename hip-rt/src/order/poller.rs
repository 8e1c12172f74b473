//! The thread that wakes futures whose work has finished.
//!
//! It polls, because a host callback takes far longer to arrive and never runs after a fault.

use std::collections::BTreeMap;
use std::task::Waker;
use std::thread;

use super::Point;
use crate::base::backoff::NAP;
use crate::base::process;
use crate::base::sync::Mutex;

/// A stream's id, a submission's number, and a serial number to tell waiters apart.
type Key = (u64, u64, u64);

struct Waiters {
    /// In each stream's own order, so that only the first unfinished one of each is asked about.
    by_point: BTreeMap<Key, (Point, Waker)>,
    serial: u64,
    /// The thread ends when nobody waits.
    has_thread: bool,
}

static WAITERS: Mutex<Waiters> = Mutex::new(Waiters {
    by_point: BTreeMap::new(),
    serial: 0,
    has_thread: false,
});

/// A request for one wake-up, which dropping it withdraws.
#[derive(Debug)]
pub(crate) struct Ticket(Key);

impl Ticket {
    /// Wakes `waker` once `point` has finished or failed. `None` if no thread can be started.
    pub(crate) fn wake_when_finished(point: &Point, waker: &Waker) -> Option<Self> {
        let waiter = (point.clone(), waker.clone());
        let mut waiters = WAITERS.lock();
        if !waiters.has_thread {
            thread::Builder::new()
                .name("hip-rt-poller".into())
                .spawn(run)
                .ok()?;
            waiters.has_thread = true;
        }
        waiters.serial += 1;
        let key = (point.timeline().id(), point.number(), waiters.serial);
        waiters.by_point.insert(key, waiter);
        Some(Self(key))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !process::is_forked() {
            drop(remove(&self.0));
        }
    }
}

/// Returns the waiter, so that an executor's code does not run under the lock.
fn remove(key: &Key) -> Option<(Point, Waker)> {
    WAITERS.lock().by_point.remove(key)
}

fn run() {
    loop {
        wake_finished();
        let mut waiters = WAITERS.lock();
        if waiters.by_point.is_empty() {
            waiters.has_thread = false;
            return;
        }
        drop(waiters);
        thread::sleep(NAP);
    }
}

fn wake_finished() {
    let first_from = |from: Key| {
        let waiters = WAITERS.lock();
        waiters
            .by_point
            .range(from..)
            .next()
            .map(|(key, (point, _))| (*key, point.clone()))
    };
    let mut from = Key::default();
    while let Some((key, point)) = first_from(from) {
        if matches!(point.poll(), Ok(false)) {
            from = (key.0 + 1, 0, 0);
        } else if let Some((_, waker)) = remove(&key) {
            // One executor's panic must not leave every other future asleep.
            process::without_unwinding(|| waker.wake());
        }
    }
}
