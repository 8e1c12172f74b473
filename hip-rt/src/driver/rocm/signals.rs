//! Stream writes and waits on HIP.

use super::Rocm;
use super::call::{call, pointer};
use super::memory::locate;
use crate::driver::{RawStream, SignalDriver, Word};
use crate::types::{Condition, Error, Result};

impl SignalDriver for Rocm {
    unsafe fn write_value(&self, stream: &RawStream, word: Word, value: u64) -> Result<()> {
        if cfg!(windows) {
            return Err(Error::unsupported(
                "HIP on Windows",
                "a stream's write to a signal, which never ends another stream's wait \
                 there; write it from a callback, or use an event",
            ));
        }
        let _current = self.make_current()?;
        let (hip, stream, to) = (self.hip, pointer(stream.0), locate(word.place));
        // SAFETY: the word has this width; the rest is the caller's.
        unsafe {
            match word.is_wide {
                true => call!(hip, hipStreamWriteValue64(stream, to, value, 0)),
                false => call!(hip, hipStreamWriteValue32(stream, to, value as u32, 0)),
            }
        }
    }

    unsafe fn wait_value(
        &self,
        stream: &RawStream,
        word: Word,
        until: Condition<u64>,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let (hip, stream, at) = (self.hip, pointer(stream.0), locate(word.place));
        let (value, test) = until.encode();
        // SAFETY: the word has this width; the rest is the caller's.
        unsafe {
            match word.is_wide {
                true => call!(hip, hipStreamWaitValue64(stream, at, value, test, u64::MAX)),
                false => call!(
                    hip,
                    hipStreamWaitValue32(stream, at, value as u32, test, u32::MAX)
                ),
            }
        }
    }
}
