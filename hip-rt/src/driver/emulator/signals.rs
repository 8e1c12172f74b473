//! Stream writes and waits in the emulator.

use std::time::Instant;

use super::{Emulated, Job, JobKind, fault};
use crate::base::backoff::Backoff;
use crate::driver::{RawStream, SignalDriver, Word};
use crate::types::{Condition, Result};

impl SignalDriver for Emulated {
    unsafe fn write_value(&self, stream: &RawStream, word: Word, value: u64) -> Result<()> {
        let job = Job::new(JobKind::Transfer, "a write of a signal", move |_| {
            // SAFETY: the caller keeps the word until this has finished.
            unsafe { word.store(value) };
            Ok(())
        });
        self.enqueue("write_value", stream, job)
    }

    unsafe fn wait_value(
        &self,
        stream: &RawStream,
        word: Word,
        until: Condition<u64>,
    ) -> Result<()> {
        let is_met = move |seen| match until {
            Condition::AtLeast(value) => seen >= value,
            Condition::Equal(value) => seen == value,
            Condition::AnyBit(bits) => seen & bits != 0,
        };
        // To the scheduler it is a kernel that spins, which is also how HIP does it.
        let job = Job::new(JobKind::Kernel, "a wait for a signal", move |machine| {
            let (start, limit, mut backoff) =
                (Instant::now(), machine.settings.time_limit, Backoff::new());
            // SAFETY: the caller keeps the word until this has finished.
            while !is_met(unsafe { word.load() }) {
                if start.elapsed() > limit {
                    return Err(fault(format_args!(
                        "a stream waited {limit:?} for a signal to be {until:?}"
                    )));
                }
                backoff.pause();
            }
            Ok(())
        });
        self.enqueue("wait_value", stream, job)
    }
}
