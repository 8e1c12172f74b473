//! Copies of rectangles and boxes in the emulator.

use super::{Emulated, Job, JobKind, failed};
use crate::Result;
use crate::driver::{PitchedDriver, RawStream, Rows};
use crate::ordering::Mode;

impl PitchedDriver for Emulated {
    unsafe fn copy_rows(
        &self,
        stream: &RawStream,
        from: Rows,
        to: Rows,
        extent: [usize; 3],
    ) -> Result<()> {
        let [bytes, height, depth] = extent;
        let start =
            |rows: Rows, y, z| rows.start.address + ((z * rows.per_layer + y) * rows.pitch) as u64;
        let span =
            |rows: Rows| (start(rows, height - 1, depth - 1) - rows.start.address) as usize + bytes;
        let job = Job::new(JobKind::Transfer, "a pitched copy", move |machine| {
            let memory = machine.emulator.memory();
            let mut rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
            rows.try_for_each(|(y, z)| {
                memory.copy(start(from, y, z), start(to, y, z), bytes as u64)
            })
            .map_err(failed)
        });
        let job = job.touching(from.start.address, span(from), Mode::Read);
        self.enqueue(
            "copy_rows",
            stream,
            job.touching(to.start.address, span(to), Mode::Write),
        )
    }
}
