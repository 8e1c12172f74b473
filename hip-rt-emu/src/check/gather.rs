//! Loads whose lanes are not in line, but lie in one window: one check serves them all.

use super::Checker;
use crate::memory::Region;
use crate::simd::{Row, extremes, first_run, lanes_in};

/// With this many lanes in line, it is as quick to check each run.
const LONG_RUN: usize = 8;

/// Up to this many bytes, it is quicker to ask whether all were written than whether each lane's were.
const SHORT_SPAN: usize = 4096;

impl Checker<'_> {
    /// Reads `size` bytes for each of `lanes` into `data`, and says whether it did. If not, each
    /// run is still to be checked. A `watched` load is made only if no race can concern it.
    #[inline(always)]
    pub fn gather(
        &self,
        base: u64,
        lanes: u64,
        indices: &Row,
        size: usize,
        data: &mut [u8],
        watched: bool,
    ) -> bool {
        let first = first_run(lanes, indices, size);
        if first.count >= LONG_RUN || first.lanes() == lanes {
            return false;
        }
        let (least, most) = extremes(lanes, indices);
        let (start, span) = (
            base.wrapping_add(least.into()),
            (most - least) as usize + size,
        );
        let origin = self.origin();
        let Some(window) = (self.windows.iter()).find(|it| it.allows(origin, start, span, false))
        else {
            return false;
        };
        if window.recorded || watched && !window.constant || self.launch.host.owns(start) {
            return false;
        }
        let region = &*window.region;
        let address = |lane: usize| base.wrapping_add(indices[lane].into());
        let written = !self.launch.dispatch.check_unwritten
            || span <= SHORT_SPAN && region.all_written(start, span)
            || lanes_in(lanes).all(|lane| region.all_written(address(lane), size));
        match size {
            _ if !written => return false,
            1 => read_each::<1>(region, lanes, address, data),
            2 => read_each::<2>(region, lanes, address, data),
            4 => read_each::<4>(region, lanes, address, data),
            8 => read_each::<8>(region, lanes, address, data),
            16 => read_each::<16>(region, lanes, address, data),
            _ => return false,
        }
        true
    }
}

#[inline(always)]
fn read_each<const SIZE: usize>(
    region: &Region,
    lanes: u64,
    address: impl Fn(usize) -> u64,
    data: &mut [u8],
) {
    let (data, mut value) = (data.as_chunks_mut::<SIZE>().0, [0; SIZE]);
    // Neighbouring lanes often read the same.
    let mut last = None;
    for lane in lanes_in(lanes) {
        let address = address(lane);
        if last.replace(address) != Some(address) {
            region.read(address, &mut value);
        }
        data[lane] = value;
    }
}
