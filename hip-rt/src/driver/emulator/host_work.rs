//! Host code that stands in for a library's kernels.

use std::sync::Arc;

use super::{Emulated, Job, JobKind, failed, fault};
use crate::base::process;
use crate::driver::{HostMemory, HostWork, HostWorkDriver, RawStream};
use crate::types::Result;

impl HostWorkDriver for Emulated {
    fn run(&self, stream: &RawStream, work: &Arc<HostWork>) -> Result<()> {
        self.enqueue("run_host_work", stream, host_job(work))
    }
}

/// To the scheduler it is a kernel, since it may wait for another stream.
pub(super) fn host_job(work: &Arc<HostWork>) -> Job {
    let own = Arc::clone(work);
    let job = Job::new(JobKind::Kernel, work.name, move |machine| {
        let memory = machine.emulator.memory();
        let name = own.name;
        // It is moved in, since its captures are the user's too.
        let run = move || (own.code)(memory, &own.spans);
        process::as_callback(run).unwrap_or_else(|| Err(fault(format_args!("`{name}` panicked"))))
    });
    (work.spans.iter()).fold(job, |job, span| {
        job.touching(span.place.address, span.bytes, span.mode)
    })
}

impl HostMemory for hip_rt_emu::Memory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        Self::read(self, address, bytes).map_err(failed)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        Self::write(self, address, bytes).map_err(failed)
    }
}
