//! Whether a launch costs more once many streams have read its input.
//!
//! ```text
//! cargo xtask on 7 --release -- cargo bench --bench readers
//! ```

#[allow(dead_code)]
#[path = "overhead/suite/clock.rs"]
mod clock;

use hip_rt::{Device, DeviceBuffer, LaunchConfig, Stream};
use hip_rt_testkit::standin::{Mode, Standin};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[hip_rt::kernels(Kernels, built = "overhead")]
unsafe extern "C" {
    #[requires(n <= out.len(), n <= x.len(), n <= y.len())]
    safe fn triad(out: &mut [f32], x: &[f32], y: &[f32], n: u32);
}

const READERS: [usize; 2] = [4, 1000];
const ROUNDS: usize = 101;
const BATCH: usize = 256;

/// A stream, and what it writes.
type Lane = (Stream, DeviceBuffer<f32>);

fn main() -> Result<()> {
    let device = Device::new(0)?;
    let kernels = Kernels::load(&device)?;
    if let Some(standin) = Standin::get() {
        standin.set_mode(Mode::Retire);
    }
    let launch = |(stream, out): &mut Lane, x: &DeviceBuffer<f32>| -> Result<()> {
        Ok(kernels.triad(&*stream, LaunchConfig::new(1, 1), out, x, x, 1)?)
    };
    let mut lanes = Vec::new();
    for _ in 0..READERS[1] {
        let stream = device.stream()?;
        let out = stream.alloc(1)?;
        lanes.push((stream, out));
    }
    let inputs = [lanes[0].0.zeros(1)?, lanes[0].0.zeros(1)?];

    println!("{}\n", device.backend().describe()?);
    println!("| Launches | Read by 4 streams | By 1,000 | Ratio |\n|---|---|---|---|");
    for (name, streams) in [("On one stream", 1), ("On two streams in turn", 2)] {
        for (x, readers) in inputs.iter().zip(READERS) {
            (lanes[..readers].iter_mut()).try_for_each(|lane| launch(lane, x))?;
        }
        let mut rounds = Vec::new();
        for round in 0..ROUNDS {
            let mut nanos = [0.0; 2];
            for side in [round % 2, 1 - round % 2] {
                let mut one = |turn: usize| launch(&mut lanes[turn % streams], &inputs[side]);
                let seconds = clock::time_calls(&mut || (0..BATCH).try_for_each(&mut one))?;
                nanos[side] = seconds * 1e9 / BATCH as f64;
                (lanes[..streams].iter()).try_for_each(|lane| lane.0.synchronize())?;
            }
            rounds.push([nanos[0], nanos[1], nanos[1] / nanos[0]]);
        }
        let [few, many, ratio] = [0, 1, 2].map(|column| {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            rounds[ROUNDS / 2][column]
        });
        println!("| {name} | {few:.0} ns | {many:.0} ns | {ratio:.3} |");
    }
    Ok(())
}
