//! Advice and prefetches on HIP, which ignores them on a system without HMM.

use std::ptr;

use hip_sys::{hipMemRangeAttribute, hipMemoryAdvise};

use super::Rocm;
use super::call::{call, pointer};
use crate::driver::{AdviceDriver, AttributeDriver, RawStream};
use crate::types::placement::{Advice, Location, Placement};
use crate::types::{Attribute, Result};

impl AdviceDriver for Rocm {
    fn advise(&self, address: u64, bytes: usize, advice: Advice) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (advice, location) = advice.encode(Location::Device(self.ordinal as usize));
        let (start, advice) = (pointer(address as usize), hipMemoryAdvise(advice));
        // SAFETY: the range is managed memory, whose contents advice leaves alone.
        unsafe {
            call!(
                self.hip,
                hipMemAdvise(start, bytes, advice, location.number())
            )
        }
    }

    fn placement(&self, address: u64, bytes: usize) -> Result<Placement> {
        // Without HMM there are no hints, and asking is an error.
        if self.attribute(Attribute::ConcurrentManagedAccess)? != Some(1) {
            return Ok(Placement::default());
        }
        let _current = self.make_current()?;
        Placement::gather(|attribute, value| {
            let (value, size, attribute) = (
                ptr::from_mut(value).cast(),
                size_of_val(value),
                hipMemRangeAttribute(attribute),
            );
            // SAFETY: `value` has that size, and the range is managed memory.
            unsafe {
                call!(
                    self.hip,
                    hipMemRangeGetAttribute(
                        value,
                        size,
                        attribute,
                        pointer(address as usize),
                        bytes
                    )
                )
            }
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
        let (start, stream) = (pointer(address as usize), pointer(stream.0));
        // SAFETY: passed on to the caller.
        unsafe {
            call!(
                self.hip,
                hipMemPrefetchAsync(start, bytes, to.number(), stream)
            )
        }
    }
}
