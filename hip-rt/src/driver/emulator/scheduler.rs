//! The threads that run streams, and the host's waits for them.
//!
//! A job may block for as long as it likes, so a stream that is ready never waits for a thread:
//! there are as many as there are jobs running. They end when idle, and nobody joins them.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, PoisonError};
use std::thread;
use std::time::Duration;

use super::queues::{Position, Queues, Step};
use super::{Machine, fault};
use crate::sync::{Mutex, MutexGuard};
use crate::{Result, process};

/// As on a GPU, a submission blocks while its stream has this many steps to go.
const QUEUE_DEPTH: u64 = 16 << 10;

/// How long an idle thread stays, and how often a waiting host looks whether the process exits.
const PATIENCE: Duration = Duration::from_millis(100);

pub(super) struct Scheduler {
    machine: Arc<Machine>,
    state: Mutex<State>,
    /// Wakes a worker.
    work: Condvar,
    /// Wakes the hosts.
    progress: Condvar,
}

struct State {
    queues: Queues,
    /// What the sleeping hosts wait for.
    awaited: Vec<Position>,
    idle_workers: usize,
    /// Whether a worker is on its way to look for a ready stream.
    summoned: bool,
    open_devices: usize,
}

type Locked<'a> = MutexGuard<'a, State>;

impl Scheduler {
    pub(super) fn new(machine: Arc<Machine>) -> Arc<Self> {
        let devices = machine.settings.targets.len();
        Arc::new(Self {
            machine,
            state: Mutex::new(State {
                queues: Queues::new(devices),
                awaited: Vec::new(),
                idle_workers: 0,
                summoned: false,
                open_devices: devices,
            }),
            work: Condvar::new(),
            progress: Condvar::new(),
        })
    }

    /// Work that is queued still runs. After the last device, the workers leave when it has.
    pub(super) fn close_device(&self) {
        self.state.lock().open_devices -= 1;
        self.work.notify_all();
    }

    pub(super) fn create_stream(&self, device: usize) -> usize {
        self.state.lock().queues.create(device)
    }

    pub(super) fn destroy_stream(self: &Arc<Self>, stream: usize) -> Result<()> {
        self.wait(self.end_of(stream))?;
        self.state.lock().queues.destroy(stream);
        Ok(())
    }

    pub(super) fn end_of(&self, stream: usize) -> Position {
        self.state.lock().queues.end_of(stream)
    }

    /// Returns the position after `step`.
    pub(super) fn submit(self: &Arc<Self>, stream: usize, step: Step) -> Result<Position> {
        let mut state = self.state.lock();
        let end = state.queues.end_of(stream);
        let behind = |steps| Position {
            number: end.number.saturating_sub(steps),
            ..end
        };
        if let Ok(false) = state.queues.has_reached(behind(QUEUE_DEPTH)) {
            drop(state);
            process::check()?;
            // A fault is left for the next wait to report.
            _ = self.wait(behind(QUEUE_DEPTH / 2));
            state = self.state.lock();
        }
        state.queues.push(stream, step);
        let end = state.queues.end_of(stream);
        self.unlock(state);
        Ok(end)
    }

    pub(super) fn poll(&self, position: Position) -> Result<bool> {
        self.state.lock().queues.has_reached(position)
    }

    pub(super) fn wait(self: &Arc<Self>, position: Position) -> Result<()> {
        let mut state = self.state.lock();
        while !state.queues.has_reached(position)? {
            process::check()?;
            if !state.awaited.contains(&position) {
                state.awaited.push(position);
            }
            state = sleep(&self.progress, state, PATIENCE).0;
        }
        Ok(())
    }

    /// Acts on whatever changed under the lock.
    fn unlock(self: &Arc<Self>, mut state: Locked<'_>) {
        self.summon_worker(&mut state);
        let State {
            queues, awaited, ..
        } = &mut *state;
        let sleepers = awaited.len();
        awaited.retain(|&position| matches!(queues.has_reached(position), Ok(false)));
        let progressed = awaited.len() < sleepers;
        let abandoned = mem::take(&mut queues.abandoned);
        drop(state);
        if progressed {
            self.progress.notify_all();
        }
        for step in abandoned {
            // A callback's captures are the user's, and may panic.
            _ = panic::catch_unwind(AssertUnwindSafe(|| process::as_callback(|| drop(step))));
        }
    }

    /// One worker at a time is enough, as each that finds a job summons the next.
    fn summon_worker(self: &Arc<Self>, state: &mut State) {
        while !state.summoned
            && let Some(&stream) = state.queues.ready.front()
        {
            if state.idle_workers > 0 {
                self.work.notify_one();
            } else {
                let scheduler = Arc::clone(self);
                let worker = thread::Builder::new().name("hip-rt-emulator".into());
                if let Err(error) = worker.spawn(move || scheduler.work()) {
                    let report = format!("cannot start a thread to run a stream: {error}");
                    state.queues.finish(stream, Err(fault(report)));
                    continue;
                }
            }
            state.summoned = true;
        }
    }

    fn work(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let mut bored = false;
        state.summoned = false;
        loop {
            if let Some(stream) = state.queues.ready.pop_front() {
                state = self.run(state, stream);
                bored = false;
            } else if !state.queues.abandoned.is_empty() || state.has_progressed() {
                self.unlock(state);
                state = self.state.lock();
            } else if bored || state.open_devices == 0 {
                return;
            } else {
                state.idle_workers += 1;
                (state, bored) = sleep(&self.work, state, PATIENCE);
                state.idle_workers -= 1;
                state.summoned = false;
            }
        }
    }

    /// Runs the next job of a stream that was ready. The caller goes on to [`Scheduler::unlock`].
    fn run<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, stream: usize) -> Locked<'a> {
        let job = state.queues.start(stream);
        self.unlock(state);
        let outcome = job.run(&self.machine);
        let mut state = self.state.lock();
        state.queues.finish(stream, outcome);
        state
    }
}

impl State {
    fn has_progressed(&self) -> bool {
        let unreached =
            |&position: &Position| matches!(self.queues.has_reached(position), Ok(false));
        !self.awaited.iter().all(unreached)
    }
}

/// Also says whether the time ran out.
fn sleep<'a>(signal: &Condvar, state: Locked<'a>, time: Duration) -> (Locked<'a>, bool) {
    let woken = signal.wait_timeout(state, time);
    let (state, result) = woken.unwrap_or_else(PoisonError::into_inner);
    (state, result.timed_out())
}
