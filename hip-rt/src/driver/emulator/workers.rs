//! The threads that run jobs.
//!
//! A job may block for as long as it likes, so a stream that can go on never waits for a thread:
//! there are as many as there are jobs running. They end when idle, and nobody joins them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use super::scheduler::{Locked, Scheduler, State, sleep};
use super::{Job, fault};

#[derive(Default)]
pub(super) struct Workers {
    /// Jobs that the adversary has started, with their streams.
    pub handed_over: VecDeque<(usize, Job)>,
    idle: usize,
    /// Whether one is on its way to look for a job.
    summoned: bool,
}

impl Scheduler {
    /// One at a time is enough, as each worker that finds a job summons the next. While jobs are
    /// held back, an idle one watches for them to become overdue.
    pub(super) fn summon_worker(self: &Arc<Self>, state: &mut State) {
        let is_wanted = !state.workers.handed_over.is_empty()
            || (state.workers.idle == 0 && !state.queues.ready.is_empty())
            || state.due().is_some();
        if state.workers.summoned || !is_wanted {
            return;
        }
        if state.workers.idle > 0 {
            self.work.notify_one();
        } else {
            let scheduler = Arc::clone(self);
            let worker = thread::Builder::new().name("hip-rt-emulator".into());
            if let Err(error) = worker.spawn(move || scheduler.work()) {
                let report = format!("cannot start a thread to run a stream: {error}");
                return state.queues.stop_all(&fault(report));
            }
        }
        state.workers.summoned = true;
    }

    fn work(self: &Arc<Self>) {
        let mut state = self.lock();
        let mut is_bored = false;
        state.workers.summoned = false;
        loop {
            if let Some((stream, job)) = state.take_job() {
                state = self.run(state, stream, job);
                is_bored = false;
            } else if state.has_news() {
                state = self.relock(state);
            } else if state.queues.ready.is_empty() && (is_bored || state.open_devices == 0) {
                return;
            } else {
                (state, is_bored) = self.idle(state);
            }
        }
    }

    fn idle<'a>(&self, mut state: Locked<'a>) -> (Locked<'a>, bool) {
        state.workers.idle += 1;
        let (mut state, timed_out) = sleep(&self.work, state);
        state.workers.idle -= 1;
        state.workers.summoned = false;
        (state, timed_out)
    }
}

impl State {
    /// Where in `ready` there is a stream that a worker may take.
    fn due(&self) -> Option<usize> {
        match &self.adversary {
            Some(adversary) if self.open_devices > 0 => adversary.overdue(&self.queues),
            _ => (!self.queues.ready.is_empty()).then_some(0),
        }
    }

    fn take_job(&mut self) -> Option<(usize, Job)> {
        self.workers.handed_over.pop_front().or_else(|| {
            let stream = self.queues.ready[self.due()?];
            Some((stream, self.queues.start(stream)))
        })
    }
}
