//! The seeded choice of which job runs next, and when.
//!
//! Jobs are held back, and let go one at a time during the host's own calls, so the order depends
//! only on the seed and on those calls. Two time limits keep a program going that waits for its
//! work in some other way, as through a channel.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::queues::{Position, Queues};

/// Everything is let go while the host has made no call for this long.
const QUIET: Duration = Duration::from_millis(100);

/// No job is held for longer than this.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

pub(super) struct Adversary {
    random: Rng,
    /// The chance that one more job runs after a submission. At 0, work runs as late as possible.
    eagerness: f32,
    /// The chance that a wait runs a job that it needs, rather than any.
    focus: f32,
    /// The chance that "any" is the newest, which overtakes the most.
    haste: f32,
    last_call: Instant,
}

impl Adversary {
    pub(super) fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut one_of = |chances: &[f32]| chances[random.usize(..chances.len())];
        Self {
            eagerness: one_of(&[0.0, 0.0, 0.2, 0.5]),
            focus: one_of(&[0.0, 0.7, 1.0, 1.0]),
            haste: one_of(&[0.0, 0.9]),
            random,
            last_call: Instant::now(),
        }
    }

    /// A ready stream to run after a submission, if any.
    pub(super) fn after_submission(&mut self, queues: &Queues) -> Option<usize> {
        self.last_call = Instant::now();
        self.chance(self.eagerness).then(|| self.any(queues))?
    }

    /// A ready stream to run before answering a query, if any.
    pub(super) fn before_query(&mut self, queues: &Queues, goal: Position) -> Option<usize> {
        self.chance(0.5).then(|| self.towards(queues, goal))?
    }

    /// A ready stream to run while the host waits for `goal`. `None` if what it needs is running.
    pub(super) fn towards(&mut self, queues: &Queues, goal: Position) -> Option<usize> {
        let needed = queues.obstacle_to(goal).stream;
        let choice = match self.chance(self.focus) {
            true => queues.ready.contains(&needed).then_some(needed),
            false => self.any(queues),
        };
        choice.inspect(|_| self.last_call = Instant::now())
    }

    /// Where in `ready` there is a stream that can be held no longer.
    pub(super) fn overdue(&self, queues: &Queues) -> Option<usize> {
        let now = Instant::now();
        let is_quiet = now - self.last_call > QUIET;
        let is_stale = |stream| now - queues.next_job(stream).made > LONGEST_HOLD;
        (queues.ready.iter()).position(|&stream| is_quiet || is_stale(stream))
    }

    fn any(&mut self, queues: &Queues) -> Option<usize> {
        if self.chance(self.haste) {
            return queues.ready.back().copied();
        }
        self.random.choice(&queues.ready).copied()
    }

    fn chance(&mut self, of: f32) -> bool {
        self.random.f32() < of
    }
}
