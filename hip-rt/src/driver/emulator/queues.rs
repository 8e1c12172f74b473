//! What each stream has yet to do, and which streams can go on. There are no threads here.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::{Job, fault};
use crate::types::{Error, Result};

/// The moment at which a stream has finished its first `number` steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub stream: usize,
    pub number: u64,
}

impl Position {
    pub(super) fn back(self, steps: u64) -> Self {
        let number = self.number.saturating_sub(steps);
        Self { number, ..self }
    }
}

pub(super) enum Step {
    Run(Box<Job>),
    Wait(Position),
    Timestamp(Arc<OnceLock<Instant>>),
}

#[derive(Default)]
struct Queue {
    device: usize,
    /// Without the job that is running.
    steps: VecDeque<Step>,
    submitted: u64,
    finished: u64,
    /// The streams whose next step waits for this one.
    followers: Vec<usize>,
}

impl Queue {
    /// `None` if it is idle, or running a job.
    fn current_step(&self) -> Option<&Step> {
        let is_running = self.finished + (self.steps.len() as u64) < self.submitted;
        self.steps.front().filter(|_| !is_running)
    }
}

pub(super) struct Queues {
    streams: Vec<Queue>,
    /// Destroyed streams, which are reused with their counters running on.
    vacant: Vec<usize>,
    /// The streams whose next step is a job, longest waiting first.
    pub ready: VecDeque<usize>,
    /// The first fault of each device.
    faults: Vec<Option<Error>>,
    /// What will never run, for the caller to drop once it holds no lock.
    pub abandoned: Vec<Step>,
}

impl Queues {
    pub(super) fn new(devices: usize) -> Self {
        Self {
            streams: Vec::new(),
            vacant: Vec::new(),
            ready: VecDeque::new(),
            faults: vec![None; devices],
            abandoned: Vec::new(),
        }
    }

    pub(super) fn create(&mut self, device: usize) -> usize {
        let stream = self.vacant.pop().unwrap_or_else(|| {
            self.streams.push(Queue::default());
            self.streams.len() - 1
        });
        self.streams[stream].device = device;
        stream
    }

    /// The stream must be idle.
    pub(super) fn destroy(&mut self, stream: usize) {
        self.streams[stream].steps = VecDeque::new();
        self.vacant.push(stream);
    }

    pub(super) fn end_of(&self, stream: usize) -> Position {
        let number = self.streams[stream].submitted;
        Position { stream, number }
    }

    /// Fails if a fault keeps the stream from ever getting there.
    pub(super) fn has_reached(&self, position: Position) -> Result<bool> {
        let queue = &self.streams[position.stream];
        match &self.faults[queue.device] {
            _ if queue.finished >= position.number => Ok(true),
            Some(fault) => Err(fault.clone()),
            None => Ok(false),
        }
    }

    /// Whether the stream has yet to get there, and still can.
    pub(super) fn is_short_of(&self, position: Position) -> bool {
        let queue = &self.streams[position.stream];
        queue.finished < position.number && self.faults[queue.device].is_none()
    }

    /// The end of the step that the stream is at.
    pub(super) fn next_step_of(&self, stream: usize) -> Position {
        let number = self.streams[stream].finished + 1;
        Position { stream, number }
    }

    /// The end of the job, ready or running, that comes next on the way to `goal`.
    pub(super) fn obstacle_to(&self, goal: Position) -> Position {
        let mut stream = goal.stream;
        while let Some(Step::Wait(awaited)) = self.streams[stream].current_step() {
            stream = awaited.stream;
        }
        self.next_step_of(stream)
    }

    /// The stream must be ready.
    pub(super) fn next_job(&self, stream: usize) -> &Job {
        match self.streams[stream].steps.front() {
            Some(Step::Run(job)) => job,
            _ => unreachable!("a stream is ready only while its next step is a job"),
        }
    }

    /// A device that has faulted takes steps too, so that only waits report the fault.
    pub(super) fn push(&mut self, stream: usize, step: Step) {
        let queue = &mut self.streams[stream];
        let was_idle = queue.finished == queue.submitted;
        queue.submitted += 1;
        if self.faults[queue.device].is_some() {
            return self.abandoned.push(step);
        }
        queue.steps.push_back(step);
        if was_idle {
            self.advance(vec![stream]);
        }
    }

    /// Takes the next job of a stream that is ready.
    pub(super) fn start(&mut self, stream: usize) -> Job {
        let index = self.ready.iter().position(|&ready| ready == stream);
        index.and_then(|index| self.ready.remove(index));
        match self.streams[stream].steps.pop_front() {
            Some(Step::Run(job)) => *job,
            _ => unreachable!("a stream is ready only while its next step is a job"),
        }
    }

    pub(super) fn finish(&mut self, stream: usize, outcome: Result<()>) {
        let queue = &mut self.streams[stream];
        let device = queue.device;
        let unblocked = match outcome {
            Ok(()) => {
                queue.finished += 1;
                let mut unblocked = mem::take(&mut queue.followers);
                unblocked.push(stream);
                unblocked
            }
            Err(fault) => self.stop(device, fault),
        };
        self.advance(unblocked);
    }

    /// Takes every step that needs no thread, in these streams and in those that wait for them.
    fn advance(&mut self, mut streams: Vec<usize>) {
        while let Some(stream) = streams.pop() {
            match self.streams[stream].steps.front() {
                None => continue,
                Some(Step::Run(_)) => {
                    self.ready.push_back(stream);
                    continue;
                }
                Some(Step::Timestamp(time)) => _ = time.set(Instant::now()),
                Some(&Step::Wait(position)) => match self.has_reached(position) {
                    Ok(true) => {}
                    Ok(false) => {
                        self.streams[position.stream].followers.push(stream);
                        continue;
                    }
                    Err(cause) => {
                        let report = format!("it waits for a device that failed: {cause}");
                        streams.extend(self.stop(self.streams[stream].device, fault(report)));
                        continue;
                    }
                },
            }
            let queue = &mut self.streams[stream];
            queue.steps.pop_front();
            queue.finished += 1;
            streams.append(&mut queue.followers);
            streams.push(stream);
        }
    }

    pub(super) fn stop_all(&mut self, fault: &Error) {
        for device in 0..self.faults.len() {
            self.stop(device, fault.clone());
        }
    }

    /// Abandons a device's work, and returns the streams that were waiting for it.
    fn stop(&mut self, device: usize, fault: Error) -> Vec<usize> {
        self.faults[device].get_or_insert(fault);
        self.ready
            .retain(|&stream| self.streams[stream].device != device);
        let mut followers = Vec::new();
        for queue in self.streams.iter_mut().filter(|q| q.device == device) {
            self.abandoned.extend(queue.steps.drain(..));
            followers.append(&mut queue.followers);
        }
        followers
    }
}
