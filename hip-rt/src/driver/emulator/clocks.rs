//! Vector clocks, which say what each step is ordered after, whenever it happens to run.
//!
//! The host counts as one actor, and each stream as another. Taking all the host's threads as one
//! can hide a race, but never makes one up.

const HOST: usize = 0;

/// For each actor, how many of its steps are known to have come earlier.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(Vec<u64>);

impl Clock {
    fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = (*own).max(*other);
        }
    }

    fn tick(&mut self, actor: usize) -> Stamp {
        self.0.resize(self.0.len().max(actor + 1), 0);
        self.0[actor] += 1;
        Stamp {
            epoch: Epoch {
                actor,
                number: self.0[actor],
            },
            clock: self.clone(),
        }
    }
}

/// One step of one actor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Epoch {
    actor: usize,
    number: u64,
}

impl Epoch {
    pub(super) fn is_on_host(self) -> bool {
        self.actor == HOST
    }
}

/// A step, and all that it is ordered after.
#[derive(Debug)]
pub(super) struct Stamp {
    pub epoch: Epoch,
    pub clock: Clock,
}

impl Stamp {
    pub(super) fn follows(&self, earlier: Epoch) -> bool {
        let known = self.clock.0.get(earlier.actor);
        known.is_some_and(|&known| known >= earlier.number)
    }
}

#[derive(Default)]
pub(super) struct Clocks {
    host: Clock,
    streams: Vec<Clock>,
}

impl Clocks {
    /// What the stream's last step is ordered after.
    pub(super) fn of(&mut self, stream: usize) -> &mut Clock {
        let len = self.streams.len().max(stream + 1);
        self.streams.resize_with(len, Clock::default);
        &mut self.streams[stream]
    }

    /// A step follows its stream's earlier ones, `after`, and all that the host knew had finished.
    pub(super) fn submit(&mut self, stream: usize, after: &Clock) -> Stamp {
        let host = self.host.clone();
        let clock = self.of(stream);
        clock.join(&host);
        clock.join(after);
        clock.tick(stream + 1)
    }

    pub(super) fn tell_host(&mut self, finished: &Clock) {
        self.host.join(finished);
    }

    pub(super) fn host_step(&mut self) -> Stamp {
        self.host.tick(HOST)
    }
}
