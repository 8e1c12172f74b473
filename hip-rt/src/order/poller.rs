//! The thread that wakes futures whose work has finished.
//!
//! It polls, because a host callback takes far longer to arrive and never runs after a fault.
//! The more streams it watches, the less often it asks about those that have long been waited for.

use std::collections::{BTreeMap, BTreeSet};
use std::task::Waker;
use std::thread::{self, Thread};
use std::time::Instant;

use super::Point;
use crate::base::backoff::NAP;
use crate::base::process;
use crate::base::sync::Mutex;

/// A wake-up is late by no more than the time waited over this.
const LATENESS: u64 = 8;

/// A stream's id, a submission's number, and a serial number to tell waiters apart.
type Key = (u64, u64, u64);

/// Time since the thread started, in [`NAP`]s.
type Tick = u64;

struct Waiters {
    /// In each stream's own order, so that only the first unfinished one of each is asked about.
    by_point: BTreeMap<Key, (Point, Waker)>,
    schedule: Schedule,
    serial: u64,
    /// The thread and its start. It ends when nobody waits.
    thread: Option<(Thread, Instant)>,
}

/// When to ask about each stream.
struct Schedule {
    /// By stream, when it last gained a waiter or woke one, and its next turn.
    streams: BTreeMap<u64, (Tick, Tick)>,
    turns: BTreeSet<(Tick, u64)>,
}

static WAITERS: Mutex<Waiters> = Mutex::new(Waiters {
    by_point: BTreeMap::new(),
    schedule: Schedule::new(),
    serial: 0,
    thread: None,
});

impl Schedule {
    const fn new() -> Self {
        Self {
            streams: BTreeMap::new(),
            turns: BTreeSet::new(),
        }
    }

    /// Gives `stream` a turn at once, and then often.
    fn renew(&mut self, stream: u64, now: Tick) {
        self.remove(stream);
        self.streams.insert(stream, (now, now));
        self.turns.insert((now, stream));
    }

    fn remove(&mut self, stream: u64) {
        if let Some((_, turn)) = self.streams.remove(&stream) {
            self.turns.remove(&(turn, stream));
        }
    }

    /// A stream whose turn has come, which gets its next one.
    ///
    /// Long waits together cost no more than a question a tick, as a single one does. Turns fall on
    /// multiples of a power of two, so that the thread wakes once for many.
    fn take_turn(&mut self, now: Tick) -> Option<u64> {
        self.turns.first().filter(|&&(turn, _)| turn <= now)?;
        let (_, stream) = self.turns.pop_first()?;
        let count = self.streams.len() as u64;
        let (since, turn) = self.streams.get_mut(&stream)?;
        let interval = (now.saturating_sub(*since) / LATENESS).clamp(1, 4 * count - 3);
        *turn = (now + 1).next_multiple_of(1 << interval.ilog2());
        self.turns.insert((*turn, stream));
        Some(stream)
    }
}

fn ticks_since(start: Instant) -> Tick {
    (start.elapsed().as_nanos() / NAP.as_nanos()) as Tick
}

/// A request for one wake-up, which dropping it withdraws.
#[derive(Debug)]
pub(crate) struct Ticket(Key);

impl Ticket {
    /// Wakes `waker` once `point` has finished or failed. `None` if no thread can be started.
    pub(crate) fn wake_when_finished(point: &Point, waker: &Waker) -> Option<Self> {
        let waiter = (point.clone(), waker.clone());
        let waiters = &mut *WAITERS.lock();
        let (thread, start) = match &mut waiters.thread {
            Some(running) => running,
            none => {
                let (builder, start) = (thread::Builder::new(), Instant::now());
                let builder = builder.name("hip-rt-poller".into());
                let thread = builder.spawn(move || run(start)).ok()?;
                none.insert((thread.thread().clone(), start))
            }
        };
        let (stream, now) = (point.timeline().id(), ticks_since(*start));
        if (waiters.schedule.turns.first()).is_none_or(|&(turn, _)| turn > now + 1) {
            thread.unpark();
        }
        waiters.schedule.renew(stream, now);
        waiters.serial += 1;
        let key = (stream, point.number(), waiters.serial);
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

fn run(start: Instant) {
    loop {
        let now = ticks_since(start);
        let take_turn = || WAITERS.lock().schedule.take_turn(now);
        while let Some(stream) = take_turn() {
            wake_finished(stream, now);
        }
        let mut waiters = WAITERS.lock();
        let turn = waiters.schedule.turns.first().map(|&(turn, _)| turn);
        let Some(turn) = turn.filter(|_| !waiters.by_point.is_empty()) else {
            (waiters.thread, waiters.schedule) = (None, Schedule::new());
            return;
        };
        drop(waiters);
        let naps = turn.saturating_sub(now).clamp(1, u32::MAX.into());
        thread::park_timeout(NAP * naps as u32);
    }
}

fn wake_finished(stream: u64, now: Tick) {
    let first = || {
        let waiters = &mut *WAITERS.lock();
        let mut own = (waiters.by_point).range((stream, 0, 0)..(stream + 1, 0, 0));
        let first = own.next().map(|(key, (point, _))| (*key, point.clone()));
        if first.is_none() {
            waiters.schedule.remove(stream);
        }
        first
    };
    while let Some((key, point)) = first()
        && !matches!(point.poll(), Ok(false))
    {
        WAITERS.lock().schedule.renew(stream, now);
        if let Some((_, waker)) = remove(&key) {
            // One executor's panic must not leave every other future asleep.
            process::without_unwinding(|| waker.wake());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_waits_cost_a_question_a_tick_and_none_is_very_late() {
        for count in [1, 2, 30, 1000] {
            let mut schedule = Schedule::new();
            (0..count).for_each(|stream| schedule.renew(stream, stream));
            let (mut asked_at, mut questions): (Vec<_>, _) = ((0..count).collect(), 0);
            for now in 0..40_000 {
                while let Some(stream) = schedule.take_turn(now) {
                    let pause = now - std::mem::replace(&mut asked_at[stream as usize], now);
                    assert!(pause <= ((now - stream) / LATENESS).clamp(1, 4 * count - 3));
                    questions += u64::from(now >= 20_000);
                }
            }
            assert!((5000..=21_000).contains(&questions), "{questions}");
        }
    }
}
