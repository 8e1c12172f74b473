//! Advice and prefetches on CUDA, by the calls that take an ordinal, which every driver exports.

use std::ptr;

use super::Cuda;
use super::call::call;
use crate::driver::{AdviceDriver, RawStream};
use crate::types::Result;
use crate::types::placement::{Advice, Location, Placement};

impl AdviceDriver for Cuda {
    fn advise(&self, address: u64, bytes: usize, advice: Advice) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (advice, location) = advice.encode(Location::Device(self.device as usize));
        // SAFETY: the range is managed memory, whose contents advice leaves alone.
        unsafe {
            call!(
                self.api,
                cuMemAdvise(address, bytes, advice, location.number())
            )
        }
    }

    fn placement(&self, address: u64, bytes: usize) -> Result<Placement> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: `value` has that size, and the range is managed memory.
        Placement::gather(|attribute, value| unsafe {
            call!(
                self.api,
                cuMemRangeGetAttribute(
                    ptr::from_mut(value).cast(),
                    size_of::<i32>(),
                    attribute,
                    address,
                    bytes
                )
            )
        })
    }

    unsafe fn prefetch(
        &self,
        stream: &RawStream,
        address: u64,
        bytes: usize,
        to: Location,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe {
            call!(
                self.api,
                cuMemPrefetchAsync(address, bytes, to.number(), stream.0)
            )
        }
    }
}
