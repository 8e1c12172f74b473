//! One block streams tiles through two shared buffers, fetching the next while it uses this one.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

const TILE: usize = 256;

#[hip_rt::kernels(Kernels, built = "cooperative_groups_double_buffered_tile")]
unsafe extern "C" {
    #[requires(grid.x == 1, block.x == TILE)]
    #[requires(tiles * TILE <= input.len(), tiles * TILE <= output.len())]
    safe fn scale_tiles(input: &[f32], output: &mut [f32], tiles: u32);
}

fn main() -> anyhow::Result<()> {
    let [tiles] = flags([("--tiles", 8)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let values: Vec<f32> = (0..tiles as usize * TILE).map(|i| i as f32).collect();
    let (input, mut output) = (stream.upload(&values)?, stream.alloc(values.len())?);
    let config = LaunchConfig::new(1, TILE);
    kernels.scale_tiles(&stream, config, &input, &mut output, tiles)?;

    let expected: Vec<f32> = values.iter().map(|x| 2.0 * x + 3.0).collect();
    check(&stream.download(&output)?, &expected)
}
