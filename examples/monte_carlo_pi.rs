//! Estimates π from the share of points that fall in a circle. The points are made and counted on
//! the device, and only the count comes back.

use std::f64::consts::PI;

use hip_rt::vector::uint2;
use hip_rt::{Device, DeviceSlice, LaunchConfig};
use hip_rt_examples::flags;

#[hip_rt::kernels(Kernels, built = "monte_carlo_pi")]
unsafe extern "C" {
    #[requires(n <= points.len())]
    safe fn pseudo_random(points: &mut [uint2], n: u32, seed: u64);

    #[requires(n <= points.len())]
    safe fn quasi_random(points: &mut [uint2], n: u32);

    // It sums over whole warps.
    #[requires(n <= points.len(), hits.len() >= 1, block.x % 64 == 0)]
    safe fn count_hits(points: &[uint2], n: u32, hits: &mut [u32]);
}

fn main() -> anyhow::Result<()> {
    let [n, seed] = flags([("--points", 1 << 17), ("--seed", 42)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let estimate = |kind: &str, points: &DeviceSlice<uint2>, tolerance: f64| {
        let mut hits = stream.zeros(1)?;
        kernels.count_hits(&stream, LaunchConfig::new(64, 256), points, n, &mut hits)?;
        let pi = 4.0 * f64::from(stream.download(&hits)?[0]) / f64::from(n);
        let error = (pi - PI).abs();
        println!("{kind}: {pi:.6}, which is off by {error:.1e}");
        anyhow::ensure!(error < tolerance, "the limit is {tolerance:.1e}");
        Ok(())
    };

    let mut points = stream.alloc(n as usize)?;
    let config = LaunchConfig::cover(n, 256);
    kernels.pseudo_random(&stream, config, &mut points, n, seed.into())?;
    // Six standard deviations. Evenly spread points converge faster.
    estimate("pseudo-random", &points, 10.0 * f64::from(n).powf(-0.5))?;
    kernels.quasi_random(&stream, config, &mut points, n)?;
    estimate("quasi-random", &points, 10.0 * f64::from(n).powf(-0.7))?;

    println!("Validation passed.");
    Ok(())
}
