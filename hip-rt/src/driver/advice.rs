//! The part of a driver that is told where managed memory should be.

use super::RawStream;
use crate::types::Result;
use crate::types::placement::{Advice, Location, Placement};

/// Ranges are of live managed memory and not empty, and locations are of this family of devices.
pub(crate) trait AdviceDriver {
    fn advise(&self, address: u64, bytes: usize, advice: Advice) -> Result<()>;
    fn placement(&self, address: u64, bytes: usize) -> Result<Placement>;
    /// # Safety
    /// The memory must stay allocated until the prefetch has finished.
    unsafe fn prefetch(
        &self,
        stream: &RawStream,
        address: u64,
        bytes: usize,
        to: Location,
    ) -> Result<()>;
}

// HIP and CUDA number these alike.

const HOST: i32 = -1;

impl Location {
    pub(super) fn number(self) -> i32 {
        match self {
            Self::Host => HOST,
            Self::Device(ordinal) => ordinal as i32,
        }
    }

    fn from_number(number: i32) -> Option<Self> {
        match number {
            HOST => Some(Self::Host),
            _ => number.try_into().ok().map(Self::Device),
        }
    }
}

impl Advice {
    /// Its number and its location, which for some is ignored but must be valid.
    pub(super) fn encode(self, own: Location) -> (u32, Location) {
        match self {
            Self::ReadMostly(true) => (1, own),
            Self::ReadMostly(false) => (2, own),
            Self::PreferredLocation(Some(location)) => (3, location),
            Self::PreferredLocation(None) => (4, own),
            Self::AccessedBy(location) => (5, location),
            Self::NotAccessedBy(location) => (6, location),
        }
    }
}

impl Placement {
    /// `get` is given the number of a range's attribute, and a value that it may leave alone.
    pub(super) fn gather(get: impl Fn(u32, &mut i32) -> Result<()>) -> Result<Self> {
        const NOWHERE: i32 = -2;
        let (mut read_mostly, mut preferred, mut prefetched) = (0, NOWHERE, NOWHERE);
        get(1, &mut read_mostly)?;
        get(2, &mut preferred)?;
        get(4, &mut prefetched)?;
        Ok(Self {
            is_read_mostly: read_mostly != 0,
            preferred: Location::from_number(preferred),
            last_prefetch: Location::from_number(prefetched),
        })
    }
}
