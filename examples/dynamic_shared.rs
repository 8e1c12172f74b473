//! Sizes a kernel's shared memory at the launch. The contract refuses a launch that gives too little.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, counting_matrix, flags, transposed};

#[hip_rt::kernels(Kernels, built = "dynamic_shared")]
unsafe extern "C" {
    #[requires(block.x == block.y, grid.x == grid.y)]
    #[requires(threads.x * threads.y <= input.len(), threads.x * threads.y <= output.len())]
    #[requires(shared_bytes >= block.x * block.y * size_of::<f32>())]
    safe fn transpose(input: &[f32], output: &mut [f32]);
}

fn main() -> anyhow::Result<()> {
    let [width, tile] = flags([("--width", 64), ("--tile", 8)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let matrix = counting_matrix(width);
    let (input, mut output) = (stream.upload(&matrix)?, stream.alloc(matrix.len())?);
    let config = LaunchConfig::exact((width, width), (tile, tile))?;

    match kernels.transpose(&stream, config, &input, &mut output) {
        Err(error) => println!("With no shared memory: {error}"),
        Ok(()) => anyhow::bail!("a launch with no shared memory was accepted"),
    }
    let config = config.shared_bytes((tile as usize).pow(2) * size_of::<f32>());
    kernels.transpose(&stream, config, &input, &mut output)?;

    check(&stream.download(&output)?, &transposed(&matrix))
}
