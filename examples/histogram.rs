//! Counts bytes into 256 bins with atomics, first in shared memory and then in device memory.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "histogram")]
unsafe extern "C" {
    // The data is an index here, so there must be a bin for any byte.
    #[requires(n <= bytes.len(), bins.len() >= 256)]
    safe fn histogram(bytes: &[u8], n: u32, bins: &mut [u32]);
}

fn main() -> anyhow::Result<()> {
    let [n, blocks] = flags([("--size", 1 << 17), ("--blocks", 8)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    // Skewed, so that many threads meet in a few bins.
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<u8> = (0..n).map(|_| random.u8(..) & random.u8(..)).collect();
    let (bytes, mut bins) = (stream.upload(&values)?, stream.zeros(256)?);
    let config = LaunchConfig::new(blocks, 128);
    kernels.histogram(&stream, config, &bytes, n, &mut bins)?;

    let mut expected = [0; 256];
    for value in values {
        expected[usize::from(value)] += 1;
    }
    check(&stream.download(&bins)?, &expected)
}
