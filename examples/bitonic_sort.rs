//! Sorts in place with a sorting network: many small launches, which the stream keeps in order.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "bitonic_sort")]
unsafe extern "C" {
    // The kernel has no bounds test: a thread for each pair, and whole runs only.
    #[requires(2 * threads.x == keys.len(), stage <= step, keys.len() % (2 << step) == 0)]
    safe fn order_pairs(keys: &mut [u32], step: u32, stage: u32, ascending: bool);
}

fn main() -> anyhow::Result<()> {
    let [log2] = flags([("--log2-size", 12)]);
    anyhow::ensure!(log2 <= 30, "--log2-size is at most 30");
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let mut random = fastrand::Rng::with_seed(1);
    let mut values: Vec<u32> = (0..1 << log2).map(|_| random.u32(..)).collect();
    let mut keys = stream.upload(&values)?;
    let pairs = keys.len() / 2;
    let config = LaunchConfig::exact(pairs, pairs.min(256))?;

    for ascending in [true, false] {
        let start = stream.record()?;
        for step in 0..log2 {
            for stage in 0..=step {
                kernels.order_pairs(&stream, config, &mut keys, step, stage, ascending)?;
            }
        }
        let end = stream.record()?;
        let sorted = stream.download(&keys)?;
        println!("Sorted in {:.2?}.", end.elapsed_since(&start)?);

        values.sort_by_key(|&key| if ascending { key } else { !key });
        check(&sorted, &values)?;
    }
    Ok(())
}
