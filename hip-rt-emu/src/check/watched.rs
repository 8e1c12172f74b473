//! Accesses that the race detector sees too, once the checker has allowed them.

use super::{Checker, Inspection, Refused};
use crate::simd::Run;
use crate::{FaultKind, MemoryKind};

fn in_lane(lane: usize) -> impl Fn(Box<FaultKind>) -> Refused {
    move |kind| (kind, lane)
}

impl Checker<'_> {
    /// As [`access`](Self::access), for the lanes of `run`.
    pub fn access_watched(
        &mut self,
        inspection: &mut Inspection<'_, '_>,
        run: Run,
        address: u64,
        bytes: &mut [u8],
        write: bool,
    ) -> Result<(), Refused> {
        let (len, size) = (bytes.len(), bytes.len() / run.count);
        if let (Some(constant), false) = (self.launch.arguments.constant(address, len), write) {
            bytes.copy_from_slice(constant);
            return Ok(());
        }
        let admitted = self.window(address, len, write).and_then(|index| {
            if write {
                self.note_write(index, address, len);
            } else {
                self.note_read(index, address, len)?;
            }
            Ok(index)
        });
        if admitted.is_err() && run.count > 1 {
            // The run may fail only because it spans two slices.
            let lanes = (run.first..).zip(run.addresses(address, size));
            return (lanes.zip(bytes.chunks_mut(size))).try_for_each(
                |((first, address), bytes)| {
                    self.access_watched(inspection, Run { first, count: 1 }, address, bytes, write)
                },
            );
        }
        let index = admitted.map_err(in_lane(run.first))?;
        let window = &self.windows[index];
        if window.constant {
            window.region.read(address, bytes);
            return Ok(());
        }
        inspection.set_exempt(self.is_exempt(index));
        inspection.global(&window.region, run, address, bytes)
    }

    /// As [`update`](Self::update), for one `lane`.
    pub fn update_watched(
        &mut self,
        inspection: &mut Inspection<'_, '_>,
        lane: usize,
        (address, size): (u64, usize),
        reads: bool,
        change: &dyn Fn(u64) -> u64,
    ) -> Result<u64, Refused> {
        let index = (self.admit_atomic(address, size, reads)).map_err(in_lane(lane))?;
        inspection.set_exempt(self.is_exempt(index));
        inspection.update(&self.windows[index].region, lane, address, change)
    }

    /// The device library shares its heap and its packets in ways that cannot be followed.
    fn is_exempt(&self, window: usize) -> bool {
        let allocation = self.windows[window].region.allocation;
        allocation.kind == MemoryKind::Heap || self.launch.host.owns(allocation.address)
    }
}
