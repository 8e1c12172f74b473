//! How soon a task learns that work has finished, and what waiting costs.
//!
//! A kernel runs until another thread opens its gate. The delay counts from there, so it includes
//! the kernel's own ending; the raw side, which polls in a tight loop, shows how long that is.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use hip_rt::{Declared, DevicePtr, LaunchConfig};
use hip_rt_testkit::block_on;

use super::Result;
use super::clock::processor_time;
use super::raw::{Pinned, Raw};
use super::safe::Safe;
use super::work::{Runtime, Sample};

/// What to measure of a wait of this length.
#[derive(Clone, Copy)]
pub enum Wait {
    Delay(Duration),
    Load(Duration),
}

pub fn prepare<'a>(safe: &'a Safe, raw: &'a Raw, wait: Wait) -> Result<Vec<Sample<'a>>> {
    let (stream, gate) = (safe.stream()?, raw.pinned(1, true)?);
    let wait_at = safe.kernels.function("wait_at")?;
    let awaiting = move || {
        let address = DevicePtr::<u32>::from_address(gate.as_ptr().expose_provenance() as u64);
        // SAFETY: the kernel only reads the gate, and has finished when `measure` returns.
        unsafe { wait_at.launch(&stream, LaunchConfig::new(1, 1), (address,)) }?;
        let event = stream.record()?;
        wait.measure(&gate, || Ok(block_on(event)?))
    };

    let (stream, gate, event) = (raw.stream()?, raw.pinned(1, true)?, raw.event()?);
    let polling = move || {
        raw.wait_at(&stream, &gate)?;
        raw.record(&event, &stream)?;
        wait.measure(&gate, || {
            while !raw.has_finished(&event)? {}
            Ok(())
        })
    };
    Ok(vec![Box::new(awaiting), Box::new(polling)])
}

impl Wait {
    /// Opens the gate while `wait` runs, and shuts it afterwards.
    fn measure(self, gate: &Pinned, wait: impl FnOnce() -> Result<()>) -> Result<f64> {
        let (Self::Delay(length) | Self::Load(length)) = self;
        // SAFETY: the memory is aligned, and the host uses it in no other way.
        let gate = unsafe { AtomicU32::from_ptr(gate.as_ptr().cast()) };
        let (start, used_before) = (Instant::now(), processor_time());
        let (opened, woken) = thread::scope(|scope| {
            let opener = scope.spawn(|| {
                // Up to a quarter longer, so as not to keep step with a poller's naps.
                let jitter = f64::from(used_before.subsec_nanos() % 997) / 4000.0;
                thread::sleep(length.mul_f64(1.0 + jitter).saturating_sub(start.elapsed()));
                let opened = Instant::now();
                gate.store(1, SeqCst);
                // A thread that exits interrupts the others.
                thread::sleep(Duration::from_millis(1));
                opened
            });
            let woken = wait().map(|()| Instant::now());
            (opener.join().expect("it panicked"), woken)
        });
        let (woken, used) = (woken?, processor_time() - used_before);
        gate.store(0, SeqCst);
        Ok(match self {
            Self::Delay(_) => (woken - opened).as_secs_f64(),
            Self::Load(_) => used.div_duration_f64(woken - start),
        })
    }
}
