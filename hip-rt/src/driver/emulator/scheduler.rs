//! Submitting steps to streams, and the host's waits for them.

use std::mem;
use std::sync::{Arc, Condvar, PoisonError};
use std::time::{Duration, Instant};

use super::adversary::Adversary;
use super::clocks::{Clock, Clocks, Stamp};
use super::queues::{Position, Queues, Step};
use super::workers::Workers;
use super::{Job, JobKind, Machine};
use crate::base::process;
use crate::base::sync::{Mutex, MutexGuard};
use crate::types::Result;

/// As on a GPU, a submission blocks while its stream has this many steps to go.
const QUEUE_DEPTH: u64 = 16 << 10;

/// The longest sleep. After it an idle worker leaves, a waiting host looks whether the process is
/// exiting, and the adversary goes on beside a job that has not finished.
const PATIENCE: Duration = Duration::from_millis(100);

/// A position in a stream, and all that is ordered before it.
#[derive(Clone)]
pub(super) struct Milestone {
    position: Position,
    /// Empty unless races are detected.
    clock: Clock,
}

pub(super) struct Scheduler {
    machine: Arc<Machine>,
    state: Mutex<State>,
    /// Wakes a worker.
    pub work: Condvar,
    /// Wakes the hosts.
    progress: Condvar,
}

pub(super) struct State {
    pub queues: Queues,
    pub workers: Workers,
    pub adversary: Option<Adversary>,
    pub open_devices: usize,
    clocks: Option<Clocks>,
    /// What the sleeping hosts wait for.
    awaited: Vec<Position>,
}

pub(super) type Locked<'a> = MutexGuard<'a, State>;

impl Scheduler {
    pub(super) fn new(machine: Arc<Machine>) -> Arc<Self> {
        let settings = &machine.settings;
        let state = State {
            queues: Queues::new(settings.targets.len()),
            workers: Workers::default(),
            adversary: settings.seed.map(Adversary::new),
            open_devices: settings.targets.len(),
            clocks: settings.detects_races().then(Clocks::default),
            awaited: Vec::new(),
        };
        Arc::new(Self {
            machine,
            state: Mutex::new(state),
            work: Condvar::new(),
            progress: Condvar::new(),
        })
    }

    /// Work that is queued still runs. After the last device, the workers leave when it has.
    pub(super) fn close_device(&self) {
        self.lock().open_devices -= 1;
        self.work.notify_all();
    }

    pub(super) fn create_stream(&self, device: usize) -> usize {
        self.lock().queues.create(device)
    }

    pub(super) fn destroy_stream(self: &Arc<Self>, stream: usize) -> Result<()> {
        self.wait(&self.end_of(stream))?;
        self.lock().queues.destroy(stream);
        Ok(())
    }

    pub(super) fn end_of(&self, stream: usize) -> Milestone {
        self.lock().end_of(stream)
    }

    /// Returns the milestone after `step`.
    pub(super) fn submit(self: &Arc<Self>, stream: usize, step: Step) -> Result<Milestone> {
        self.submit_after(stream, step, &Clock::default())
    }

    /// Makes the stream's later steps wait for `milestone`.
    pub(super) fn follow(self: &Arc<Self>, stream: usize, milestone: &Milestone) -> Result<()> {
        self.submit_after(stream, Step::Wait(milestone.position), &milestone.clock)
            .map(drop)
    }

    fn submit_after(
        self: &Arc<Self>,
        stream: usize,
        mut step: Step,
        after: &Clock,
    ) -> Result<Milestone> {
        let mut state = self.lock();
        let end = state.queues.end_of(stream);
        if state.queues.is_short_of(end.back(QUEUE_DEPTH)) {
            state = self.block(state, end.back(QUEUE_DEPTH / 2))?;
        }
        let stamp = (state.clocks.as_mut()).map(|clocks| clocks.submit(stream, after));
        if let Step::Run(job) = &mut step {
            job.stamp = stamp;
        }
        state.queues.push(stream, step);
        let end = state.end_of(stream);
        while let Some(chosen) = state.ask(Adversary::after_submission) {
            state = self.let_go(state, chosen);
        }
        self.unlock(state);
        Ok(end)
    }

    pub(super) fn poll(self: &Arc<Self>, milestone: &Milestone) -> Result<bool> {
        let (mut state, goal) = (self.lock(), milestone.position);
        if state.queues.is_short_of(goal)
            && let Some(chosen) =
                state.ask(|adversary, queues| adversary.before_query(queues, goal))
        {
            state = self.let_go(state, chosen);
        }
        state.observe(milestone)
    }

    pub(super) fn wait(self: &Arc<Self>, milestone: &Milestone) -> Result<()> {
        let mut state = self.block(self.lock(), milestone.position)?;
        state.observe(milestone).map(drop)
    }

    /// Stamps an access by the host, if races are detected.
    pub(super) fn host_step(&self) -> Option<Stamp> {
        self.lock().clocks.as_mut().map(Clocks::host_step)
    }

    /// Returns once `goal` is reached, or a fault means that it never will be.
    fn block<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, goal: Position) -> Result<Locked<'a>> {
        while state.queues.is_short_of(goal) {
            process::check()?;
            state = match state.ask(|adversary, queues| adversary.towards(queues, goal)) {
                Some(chosen) => self.let_go(state, chosen),
                None if state.adversary.is_some() => {
                    let running = state.queues.obstacle_to(goal);
                    self.doze(state, running)
                }
                None => self.doze(state, goal),
            };
        }
        Ok(state)
    }

    /// Sleeps until `goal` is reached, or for less.
    fn doze<'a>(&self, mut state: Locked<'a>, goal: Position) -> Locked<'a> {
        if !state.awaited.contains(&goal) {
            state.awaited.push(goal);
        }
        sleep(&self.progress, state).0
    }

    /// Runs the next job of a ready stream for the adversary, and waits for it unless it is long.
    fn let_go<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, stream: usize) -> Locked<'a> {
        let (done, job) = (
            state.queues.next_step_of(stream),
            state.queues.start(stream),
        );
        if job.kind == JobKind::Transfer {
            return self.relock(self.run(state, stream, job));
        }
        state.workers.handed_over.push_back((stream, job));
        state = self.relock(state);
        let started = Instant::now();
        while state.queues.is_short_of(done) && started.elapsed() < PATIENCE {
            state = self.doze(state, done);
        }
        state
    }

    /// Runs a job that was started. The caller has yet to act on what that changed.
    pub(super) fn run<'a>(
        self: &'a Arc<Self>,
        mut state: Locked<'a>,
        stream: usize,
        job: Job,
    ) -> Locked<'a> {
        if let (JobKind::Host, Some(clocks), Some(stamp)) =
            (job.kind, &mut state.clocks, &job.stamp)
        {
            clocks.tell_host(&stamp.clock);
        }
        self.unlock(state);
        let outcome = job.run(&self.machine);
        let mut state = self.lock();
        state.queues.finish(stream, outcome);
        state
    }

    pub(super) fn lock(&self) -> Locked<'_> {
        self.state.lock()
    }

    pub(super) fn relock<'a>(self: &'a Arc<Self>, state: Locked<'a>) -> Locked<'a> {
        self.unlock(state);
        self.lock()
    }

    /// Acts on whatever changed under the lock.
    fn unlock(self: &Arc<Self>, mut state: Locked<'_>) {
        self.summon_worker(&mut state);
        let State {
            queues, awaited, ..
        } = &mut *state;
        let sleepers = awaited.len();
        awaited.retain(|&goal| queues.is_short_of(goal));
        let has_progressed = awaited.len() < sleepers;
        let abandoned = mem::take(&mut queues.abandoned);
        drop(state);
        if has_progressed {
            self.progress.notify_all();
        }
        for step in abandoned {
            // A callback's captures are the user's.
            process::as_callback(|| drop(step));
        }
    }
}

impl State {
    /// Whether [`Scheduler::unlock`] has something to do for the hosts.
    pub(super) fn has_news(&self) -> bool {
        let is_awaited = |&goal: &Position| self.queues.is_short_of(goal);
        !self.queues.abandoned.is_empty() || !self.awaited.iter().all(is_awaited)
    }

    fn end_of(&mut self, stream: usize) -> Milestone {
        let clock = self.clocks.as_mut().map(|clocks| clocks.of(stream).clone());
        Milestone {
            position: self.queues.end_of(stream),
            clock: clock.unwrap_or_default(),
        }
    }

    /// Tells the host whether a milestone has been reached.
    fn observe(&mut self, milestone: &Milestone) -> Result<bool> {
        let reached = self.queues.has_reached(milestone.position)?;
        if reached && let Some(clocks) = &mut self.clocks {
            clocks.tell_host(&milestone.clock);
        }
        Ok(reached)
    }

    fn ask(&mut self, ask: impl FnOnce(&mut Adversary, &Queues) -> Option<usize>) -> Option<usize> {
        ask(self.adversary.as_mut()?, &self.queues)
    }
}

/// Also says whether the time ran out.
pub(super) fn sleep<'a>(signal: &Condvar, state: Locked<'a>) -> (Locked<'a>, bool) {
    let woken = signal.wait_timeout(state, PATIENCE);
    let (state, result) = woken.unwrap_or_else(PoisonError::into_inner);
    (state, result.timed_out())
}
