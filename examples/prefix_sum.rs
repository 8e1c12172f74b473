//! Scans any number of values in place: each group alone, then the groups' totals, recursively.

use hip_rt::{Device, DeviceSlice, LaunchConfig, Result, Stream};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "prefix_sum")]
unsafe extern "C" {
    #[requires(n <= values.len(), grid.x <= totals.len(), block.x.is_power_of_two())]
    #[requires(shared_bytes >= 2 * block.x * size_of::<f32>())]
    safe fn scan_groups(values: &mut [f32], totals: &mut [f32], n: u32);

    #[requires(n <= values.len(), grid.x <= totals.len())]
    safe fn add_carries(values: &mut [f32], totals: &[f32], n: u32);
}

const GROUP: usize = 256;

fn scan(kernels: &Kernels, stream: &Stream, values: &mut DeviceSlice<f32>) -> Result<()> {
    let (n, groups) = (values.len() as u32, values.len().div_ceil(GROUP));
    // This comes from a cache, and dropping it does not wait, so scratch memory is cheap.
    let mut totals = stream.alloc(groups)?;
    let config = LaunchConfig::new(groups, GROUP / 2).shared_bytes(GROUP * size_of::<f32>());
    kernels.scan_groups(stream, config, values, &mut totals, n)?;
    if groups > 1 {
        scan(kernels, stream, &mut totals)?;
        kernels.add_carries(stream, LaunchConfig::new(groups, GROUP), values, &totals, n)?;
    }
    Ok(())
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 70_000)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    // Sums of eighths are exact in any order.
    let mut random = fastrand::Rng::with_seed(1);
    let mut host: Vec<f32> = (0..n).map(|_| f32::from(random.i8(-8..=8)) / 8.0).collect();
    let mut values = stream.upload(&host)?;
    scan(&kernels, &stream, &mut values)?;

    for i in 1..host.len() {
        host[i] += host[i - 1];
    }
    check(&stream.download(&values)?, &host)
}
