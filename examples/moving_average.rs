//! Averages over a sliding window, from values that each block first stages in shared memory.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "moving_average")]
unsafe extern "C" {
    #[instantiate(BLOCK = [256], WINDOW = [97])]
    #[requires(block.x == BLOCK, n <= input.len(), n - WINDOW < output.len())]
    safe fn average<const BLOCK: u32, const WINDOW: u32>(input: &[u32], output: &mut [u32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 10_000)]);
    anyhow::ensure!(n >= 97, "--size is at least one window of 97");
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<u32> = (0..n).map(|_| random.u32(..1_000_000)).collect();
    let windows = values.windows(97);

    let (input, mut output) = (stream.upload(&values)?, stream.alloc(windows.len())?);
    let config = LaunchConfig::cover(output.len(), 256);
    kernels.average::<256, 97, _>(&stream, config, &input, &mut output, n)?;

    let means: Vec<u32> = windows.map(|w| w.iter().sum::<u32>() / 97).collect();
    check(&stream.download(&output)?, &means)
}
