//! What tracing adds to a call, on the selected backend.
//!
//! Calls come in bursts that fit the trace's buffer, so this is the calling thread's cost. Text is
//! made on another thread, whose own pace the last line gives.

use std::time::{Duration, Instant};

use hip_rt::trace::Trace;
use hip_rt::{Device, LaunchConfig, Result};
use hip_rt_testkit::Standin;
use hip_rt_testkit::standin::Mode;

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

const BURST: u32 = 1000;
const ROUNDS: usize = 41;

fn main() -> Result<()> {
    let device = Device::new(0)?;
    let (stream, blas) = (device.stream()?, Blas::load(&device)?);
    let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    Standin::get().inspect(|standin| standin.set_mode(Mode::Retire));
    let file = tempfile::NamedTempFile::new().expect("a temporary file");

    let mut idle_synchronize = || stream.synchronize();
    let mut launch = || blas.saxpy(&stream, LaunchConfig::new(1, 1), 1.0, &x, &mut y, 1);
    let calls: [(&str, &mut dyn FnMut() -> Result<()>); 2] = [
        ("idle synchronize", &mut idle_synchronize),
        ("launch", &mut launch),
    ];

    println!("{device}: nanoseconds a call, as medians of {ROUNDS} interleaved bursts");
    println!(
        "{:18}{:>10}{:>14}{:>20}",
        "", "off", "host records", "and device times"
    );
    for (name, call) in calls {
        let mut times = [const { Vec::new() }; 3];
        for round in 0..3 * ROUNDS {
            let trace = match round % 3 {
                0 => None,
                1 => Some(Trace::start_host_only(&file)?),
                _ => Some(Trace::start(&file)?),
            };
            // The first bursts touch the buffers' pages and fill the pool of events.
            for _ in 0..2 {
                time(call, BURST)?;
                device.synchronize()?;
                std::thread::sleep(Duration::from_millis(8));
            }
            times[round % 3].push(time(call, BURST)?);
            device.synchronize()?;
            drop(trace);
        }
        let [off, host, both] =
            times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        println!(
            "{name:18}{off:>10.0}{:>+14.0}{:>+20.0}",
            host - off,
            both - off
        );
    }

    let trace = Trace::start_host_only(&file)?;
    let sustained = time(&mut launch, 200 * BURST)?;
    println!("with no pause, a launch with its host record takes {sustained:.0}");
    trace.finish()
}

fn time(call: &mut dyn FnMut() -> Result<()>, count: u32) -> Result<f64> {
    let start = Instant::now();
    (0..count).try_for_each(|_| call())?;
    Ok(start.elapsed().as_nanos() as f64 / f64::from(count))
}
