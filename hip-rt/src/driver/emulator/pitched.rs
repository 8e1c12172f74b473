//! Copies and fills of rectangles and boxes in the emulator.

use super::{Emulated, Job, JobKind, failed};
use crate::driver::{PitchedDriver, RawStream, RowCopy, Rows};
use crate::types::{Mode, Result};

impl PitchedDriver for Emulated {
    unsafe fn copy_rows(&self, stream: &RawStream, copy: RowCopy) -> Result<()> {
        self.enqueue("copy_rows", stream, row_copy_job(copy))
    }

    unsafe fn fill_rows(
        &self,
        stream: &RawStream,
        to: Rows,
        extent: [usize; 3],
        byte: u8,
    ) -> Result<()> {
        let job = Job::new(JobKind::Transfer, "a pitched fill", move |machine| {
            let memory = machine.emulator.memory();
            (to.starts(extent))
                .try_for_each(|row| memory.fill(row.address, &[byte], extent[0] as u64))
                .map_err(failed)
        });
        let job = job.touching(to.start.address, to.span(extent), Mode::Write);
        self.enqueue("fill_rows", stream, job)
    }
}

pub(super) fn row_copy_job(RowCopy { from, to, extent }: RowCopy) -> Job {
    let job = Job::new(JobKind::Transfer, "a pitched copy", move |machine| {
        let memory = machine.emulator.memory();
        (from.starts(extent).zip(to.starts(extent)))
            .try_for_each(|(from, to)| memory.copy(from.address, to.address, extent[0] as u64))
            .map_err(failed)
    });
    let job = job.touching(from.start.address, from.span(extent), Mode::Read);
    job.touching(to.start.address, to.span(extent), Mode::Write)
}
