//! How often to ask whether the device has finished.

use std::thread;
use std::time::{Duration, Instant};

/// Short waits are polled without sleeping, since waking up costs more than they last.
const EAGER_FOR: Duration = Duration::from_millis(1);

/// The sleep between polls of a long wait.
pub(crate) const NAP: Duration = Duration::from_micros(100);

#[derive(Debug)]
pub(crate) struct Backoff {
    started: Instant,
}

impl Backoff {
    pub(crate) fn new() -> Self {
        Self {
            started: Instant::now(),
        }
    }

    pub(crate) fn is_eager(&self) -> bool {
        self.started.elapsed() < EAGER_FOR
    }

    pub(crate) fn pause(&mut self) {
        if self.is_eager() {
            thread::yield_now();
        } else {
            thread::sleep(NAP);
        }
    }
}
