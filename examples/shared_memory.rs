//! Transposes through static shared memory, whose size is an argument of the kernel's template.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, counting_matrix, flags, transposed};

#[hip_rt::kernels(Kernels, built = "shared_memory")]
unsafe extern "C" {
    // Threads index the tile, so a larger block would run off its end.
    #[instantiate(TILE = [16])]
    #[requires(block.x == TILE, block.y == TILE)]
    #[requires(width * width <= input.len(), width * width <= output.len())]
    safe fn transpose<const TILE: u32>(input: &[f32], output: &mut [f32], width: u32);
}

fn main() -> anyhow::Result<()> {
    let [width] = flags([("--width", 100)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let matrix = counting_matrix(width);
    let (input, mut output) = (stream.upload(&matrix)?, stream.alloc(matrix.len())?);
    let config = LaunchConfig::cover((width, width), (16, 16));
    kernels.transpose::<16, _>(&stream, config, &input, &mut output, width)?;

    check(&stream.download(&output)?, &transposed(&matrix))
}
