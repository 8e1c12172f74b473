//! Asks which block fills the device best, and compares it with a block of 32.

use hip_rt::{Declared, Device, LaunchConfig};
use hip_rt_examples::{check, flags, or_skip};

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 10_000)]);
    let device = Device::new(0)?;
    let (blas, stream) = (Blas::load(&device)?, device.stream()?);
    let function = blas.function("saxpy")?;
    let best = or_skip(function.suggest_block(0))?;
    println!(
        "{} blocks of {} fill the device.",
        best.min_grid, best.block
    );

    let values: Vec<f32> = (0..n).map(|i| i as f32).collect();
    let (x, mut y) = (stream.upload(&values)?, stream.zeros(values.len())?);
    for block in [32, best.block] {
        let config = LaunchConfig::cover(n, block);
        let percent = 100.0 * function.occupancy(config)?.fraction;
        let start = stream.record()?;
        blas.saxpy(&stream, config, 0.5, &x, &mut y, n)?;
        let end = stream.record()?;
        end.synchronize()?;
        let time = end.elapsed_since(&start)?;
        println!("Blocks of {block} occupy {percent:.0}% and take {time:.2?}.");
    }
    check(&stream.download(&y)?, &values)
}
