//! A device that runs nothing, but knows by vector clocks what is ordered after what.

use std::ops::Range;

pub const STREAMS: usize = 3;

#[derive(Debug)]
pub struct RawStream(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Untimed,
    Timed,
}

/// For each stream, a number of its launches.
pub type Clock = [u32; STREAMS];

pub fn join(clock: &mut Clock, other: Clock) {
    for (own, other) in clock.iter_mut().zip(other) {
        *own = other.max(*own);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub buffer: usize,
    pub range: Range<usize>,
    pub writes: bool,
}

impl Touch {
    fn conflicts_with(&self, other: &Self) -> bool {
        let overlap = self.range.start < other.range.end && other.range.start < self.range.end;
        self.buffer == other.buffer && overlap && (self.writes || other.writes)
    }
}

#[derive(Debug, Default)]
pub struct Gpu {
    /// What each stream's next launch will follow.
    pub streams: [Clock; STREAMS],
    /// What has finished. Work finishes only when the host asks, which is as late as possible.
    pub finished: Clock,
    /// By stream and number.
    launched: Vec<(usize, u32, Touch)>,
    /// What the host is using.
    pub guards: Vec<Touch>,
    pub races: Vec<String>,
}

impl Gpu {
    pub fn launch(&mut self, stream: usize, touches: &[Touch]) {
        join(&mut self.streams[stream], self.finished);
        for touch in touches {
            self.check(touch, self.streams[stream]);
            if self.guards.iter().any(|guard| guard.conflicts_with(touch)) {
                self.races.push(format!("{touch:?} and a host guard"));
            }
        }
        self.streams[stream][stream] += 1;
        let number = self.streams[stream][stream];
        let launched = touches.iter().map(|touch| (stream, number, touch.clone()));
        self.launched.extend(launched);
    }

    pub fn lend_to_host(&mut self, touch: Touch) {
        self.check(&touch, self.finished);
        self.guards.push(touch);
    }

    fn check(&mut self, touch: &Touch, follows: Clock) {
        for (stream, number, earlier) in &self.launched {
            if earlier.conflicts_with(touch) && follows[*stream] < *number {
                self.races
                    .push(format!("{touch:?} and {earlier:?} on stream {stream}"));
            }
        }
    }
}
