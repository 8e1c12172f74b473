//! Calls a device intrinsic from a grid-stride loop, which lets any grid cover any count.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "bit_extract")]
unsafe extern "C" {
    #[requires(n <= input.len(), n <= output.len())]
    safe fn bits_8_to_11(input: &[u32], output: &mut [u32], n: usize);
}

fn main() -> anyhow::Result<()> {
    let [size, blocks] = flags([("--size", 100_000), ("--blocks", 64)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let values: Vec<u32> = (0..size).collect();
    let (input, mut output) = (stream.upload(&values)?, stream.alloc(values.len())?);
    let config = LaunchConfig::new(blocks, 256);
    kernels.bits_8_to_11(&stream, config, &input, &mut output, input.len())?;

    let fields: Vec<u32> = values.iter().map(|x| (x >> 8) & 0xf).collect();
    check(&stream.download(&output)?, &fields)
}
