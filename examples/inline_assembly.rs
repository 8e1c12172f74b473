//! A kernel with a line of assembly for each vendor. The host needs to know nothing of it.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, counting_matrix, flags, transposed};

#[hip_rt::kernels(Kernels, built = "inline_assembly")]
unsafe extern "C" {
    #[requires(width * width <= input.len(), width * width <= output.len(), threads.y >= width)]
    safe fn transpose(input: &[f32], output: &mut [f32], width: u32);
}

fn main() -> anyhow::Result<()> {
    let [width] = flags([("--width", 256)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let matrix = counting_matrix(width);
    let (input, mut output) = (stream.upload(&matrix)?, stream.alloc(matrix.len())?);
    let config = LaunchConfig::cover((width, width), (8, 8));
    kernels.transpose(&stream, config, &input, &mut output, width)?;

    check(&stream.download(&output)?, &transposed(&matrix))
}
