//! One reduction serves a whole block and each of its tiles, in a cooperative launch.

use hip_rt::{Device, Feature, LaunchConfig};
use hip_rt_examples::{check, skip};

#[hip_rt::kernels(Kernels, built = "cooperative_groups")]
unsafe extern "C" {
    #[requires(grid.x == 1, block.x == 64)]
    #[requires(input.len() >= 64, of_block.len() >= 1, of_tiles.len() >= 4)]
    safe fn sums(input: &[u32], of_block: &mut [u32], of_tiles: &mut [u32]);
}

fn main() -> anyhow::Result<()> {
    let device = Device::new(0)?;
    if !device.supports(Feature::CooperativeLaunch) {
        skip(format!("{device} has no cooperative launches"));
    }
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let input = stream.upload(&Vec::from_iter(0..64))?;
    let mut sums = stream.alloc(5)?;
    let (mut of_block, mut of_tiles) = sums.split_at_mut(1);
    let config = LaunchConfig::new(1, 64).cooperative();
    kernels.sums(&stream, config, &input, &mut of_block, &mut of_tiles)?;

    check(&stream.download(&sums)?, &[2016, 120, 376, 632, 888])
}
