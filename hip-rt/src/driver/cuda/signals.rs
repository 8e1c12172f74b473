//! Stream writes and waits on CUDA.

use super::Cuda;
use super::call::call;
use crate::driver::{RawStream, SignalDriver, Word};
use crate::types::{Condition, Result};

impl SignalDriver for Cuda {
    unsafe fn write_value(&self, stream: &RawStream, word: Word, value: u64) -> Result<()> {
        let _current = self.make_current()?;
        let (api, to) = (self.api, word.place.address);
        // SAFETY: the word has this width; the rest is the caller's.
        unsafe {
            match word.is_wide {
                true => call!(api, cuStreamWriteValue64_v2(stream.0, to, value, 0)),
                false => call!(api, cuStreamWriteValue32_v2(stream.0, to, value as u32, 0)),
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
        let (api, at, (value, test)) = (self.api, word.place.address, until.encode());
        // SAFETY: the word has this width; the rest is the caller's.
        unsafe {
            match word.is_wide {
                true => call!(api, cuStreamWaitValue64_v2(stream.0, at, value, test)),
                false => call!(
                    api,
                    cuStreamWaitValue32_v2(stream.0, at, value as u32, test)
                ),
            }
        }
    }
}
