//! Places device work on the host's clock, without ever waiting for a device.
//!
//! Events give only the time between two of them. Each device has an *anchor*: an event whose host
//! time is estimated. Work cannot start before it was submitted, so whenever it seems to have, the
//! estimate moves up. That makes it exact to a few microseconds once any work starts at once.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::record::{Origin, Timer};
use crate::order::PooledEvent;
use crate::types::Result;

/// Drivers give times as `f32` milliseconds, which are too coarse over longer spans.
const ANCHOR_LIFE: Duration = Duration::from_secs(1);

pub(super) struct Label {
    pub name: String,
    pub moves_bytes: bool,
}

/// A finished piece of device work.
pub(super) struct Piece<'a> {
    pub call: u64,
    pub origin: Origin,
    pub name: &'a str,
    pub start: Instant,
    pub duration: Duration,
    pub bytes_moved: Option<usize>,
}

#[derive(Default)]
pub(super) struct Clocks {
    /// The unfinished work of each stream, oldest first.
    streams: HashMap<Origin, VecDeque<(Timer, Arc<Label>)>>,
    anchors: Vec<Anchor>,
}

struct Anchor {
    event: PooledEvent,
    time: Instant,
    last_used: Instant,
}

impl Clocks {
    pub(super) fn watch(&mut self, timer: Timer, label: Arc<Label>) {
        let unfinished = self.streams.entry(timer.origin).or_default();
        // Calls from several threads may return in another order than they submitted.
        let index = unfinished.partition_point(|(earlier, _)| earlier.submitted <= timer.submitted);
        unfinished.insert(index, (timer, label));
    }

    /// Reports the work that has finished, and returns how many timers that has disposed of.
    pub(super) fn take_finished(&mut self, mut report: impl FnMut(Piece<'_>)) -> usize {
        let mut taken = 0;
        for unfinished in self.streams.values_mut() {
            let finished = unfinished.partition_point(|(timer, _)| timer.is_finished());
            taken += finished;
            for (timer, label) in unfinished.drain(..finished) {
                let (call, origin) = (timer.call, timer.origin);
                let bytes_moved = label.moves_bytes.then_some(timer.bytes_written);
                if let Ok((start, duration)) = place(&mut self.anchors, timer) {
                    report(Piece {
                        call,
                        origin,
                        name: &label.name,
                        start,
                        duration,
                        bytes_moved,
                    });
                }
            }
        }
        self.streams.retain(|_, unfinished| !unfinished.is_empty());
        if self.streams.is_empty() {
            // An anchor keeps its device's driver alive.
            self.anchors
                .retain(|anchor| anchor.last_used.elapsed() < ANCHOR_LIFE);
        }
        taken
    }
}

/// The start and the duration of finished work.
fn place(anchors: &mut Vec<Anchor>, timer: Timer) -> Result<(Instant, Duration)> {
    let Timer {
        start,
        end,
        submitted,
        ..
    } = timer;
    let duration = end.elapsed_since(&start)?;
    let Some(anchor) = anchors
        .iter_mut()
        .find(|anchor| anchor.event.is_of_same_device(&start))
    else {
        anchors.push(Anchor {
            event: start,
            time: submitted,
            last_used: Instant::now(),
        });
        return Ok((submitted, duration));
    };
    anchor.last_used = Instant::now();

    let after = start.elapsed_since(&anchor.event)?;
    let before = if after.is_zero() {
        anchor.event.elapsed_since(&start)?
    } else {
        Duration::ZERO
    };
    let estimate = (anchor.time + after)
        .checked_sub(before)
        .unwrap_or(submitted);
    anchor.time += submitted.saturating_duration_since(estimate);
    let time = estimate.max(submitted);
    if after > ANCHOR_LIFE {
        (anchor.event, anchor.time) = (start, time);
    }
    Ok((time, duration))
}
