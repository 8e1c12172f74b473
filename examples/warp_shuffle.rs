//! Lanes of a warp exchange values with no memory between them.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, counting_matrix, transposed};

#[hip_rt::kernels(Kernels, built = "warp_shuffle")]
unsafe extern "C" {
    // Every GPU's warp has at least these 16 lanes.
    #[requires(grid.x == 1, block.x == 16, input.len() >= 16, output.len() >= 16)]
    safe fn transpose(input: &[f32], output: &mut [f32]);
}

fn main() -> anyhow::Result<()> {
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let matrix = counting_matrix(4);
    let (input, mut output) = (stream.upload(&matrix)?, stream.alloc(matrix.len())?);
    kernels.transpose(&stream, LaunchConfig::new(1, 16), &input, &mut output)?;

    check(&stream.download(&output)?, &transposed(&matrix))
}
