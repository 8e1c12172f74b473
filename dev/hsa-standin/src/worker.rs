//! A thread that runs jobs as their signals allow.

use std::collections::VecDeque;
use std::sync::{Mutex, Once};
use std::time::Duration;

use crate::signal::CHANGES;
use crate::sync::{Notifier, lock, now, spawn};

pub struct Job {
    /// Must look only at signals.
    pub ready: Box<dyn Fn() -> bool + Send>,
    pub run: Box<dyn FnOnce() + Send>,
}

/// Runs one job at a time: the oldest that is ready.
pub struct Worker {
    name: &'static str,
    started: Once,
    state: Mutex<State>,
    /// Spares an idle worker from waking at each change of a signal.
    arrivals: Notifier,
}

struct State {
    jobs: VecDeque<Job>,
    busy: bool,
}

impl Worker {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            started: Once::new(),
            state: Mutex::new(State {
                jobs: VecDeque::new(),
                busy: false,
            }),
            arrivals: Notifier::new(),
        }
    }

    pub fn add(&'static self, job: Job) {
        (self.started).call_once(|| drop(spawn(self.name, || self.work())));
        lock(&self.state).jobs.push_back(job);
        self.arrivals.notify();
        CHANGES.notify();
    }

    fn work(&self) {
        loop {
            self.arrivals.wait(|| !lock(&self.state).jobs.is_empty());
            let mut job = None;
            CHANGES.wait(|| {
                let mut state = lock(&self.state);
                let ready = state.jobs.iter().position(|job| (job.ready)());
                job = ready.and_then(|index| state.jobs.remove(index));
                state.busy = job.is_some();
                state.busy || state.jobs.is_empty()
            });
            if let Some(job) = job {
                (job.run)();
                lock(&self.state).busy = false;
            }
        }
    }

    /// Drops the waiting jobs, and gives the running one a second to end. It may never do so: a
    /// user's callback can block, or be the very one that is exiting.
    pub fn cancel(&self) {
        let deadline = now() + 1_000_000_000;
        CHANGES.poll(Duration::from_millis(1), || {
            let mut state = lock(&self.state);
            state.jobs.clear();
            !state.busy || now() > deadline
        });
    }
}
