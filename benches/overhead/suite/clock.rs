//! Timing.

use std::time::{Duration, Instant};

use hip_rt_testkit::Standin;

use super::Result;

/// The seconds that `work` takes.
pub fn time(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The seconds that `calls` cost this thread. The stand-in's own threads take cores from it, so
/// there only the time that it runs is counted.
pub fn time_calls(calls: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    if Standin::get().is_none() {
        return time(calls);
    }
    let start = read(libc::CLOCK_THREAD_CPUTIME_ID);
    calls()?;
    Ok((read(libc::CLOCK_THREAD_CPUTIME_ID) - start).as_secs_f64())
}

/// What all threads have used so far.
pub fn processor_time() -> Duration {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for a write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
