//! Scans within each warp, with the instance of a template that suits the device's warp size.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags, skip};

#[hip_rt::kernels(Kernels, built = "cooperative_groups_prefix_sum")]
unsafe extern "C" {
    #[instantiate(WARP = [32, 64])]
    #[requires(block.x % WARP == 0, threads.x <= input.len())]
    #[requires(threads.x <= inclusive.len(), threads.x <= exclusive.len())]
    safe fn scan_warps<const WARP: u32>(
        input: &[u32],
        inclusive: &mut [u32],
        exclusive: &mut [u32],
    );
}

fn main() -> anyhow::Result<()> {
    let [blocks] = flags([("--blocks", 3)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    let warp = device.properties().warp_size as usize;

    let n = blocks as usize * 4 * warp;
    let values: Vec<u32> = (1..=1000).cycle().take(n).collect();
    let input = stream.upload(&values)?;
    let (mut inclusive, mut exclusive) = (stream.alloc(n)?, stream.alloc(n)?);
    let config = LaunchConfig::new(blocks, 4 * warp);
    match warp {
        32 => {
            kernels.scan_warps::<32, _>(&stream, config, &input, &mut inclusive, &mut exclusive)?
        }
        64 => {
            kernels.scan_warps::<64, _>(&stream, config, &input, &mut inclusive, &mut exclusive)?
        }
        _ => skip(format!("there is no kernel for warps of {warp}")),
    }

    let before: Vec<u32> = (0..n)
        .map(|i| values[i - i % warp..i].iter().sum())
        .collect();
    let through: Vec<u32> = (0..n).map(|i| before[i] + values[i]).collect();
    check(&stream.download(&exclusive)?, &before)?;
    check(&stream.download(&inclusive)?, &through)
}
