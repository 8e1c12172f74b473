//! Keeps some compute units for an urgent kernel, so that it need not queue behind a large one.
//!
//! The defaults are brief. To see the effect on a GPU: `--turns 500000 --blocks-per-unit 16`.

use hip_rt::{Device, Feature, LaunchConfig, Stream};
use hip_rt_examples::{check, flags, skip};

#[hip_rt::kernels(Kernels, built = "execution_context")]
unsafe extern "C" {
    #[requires(grid.x <= states.len())]
    safe fn spin(states: &mut [u32], turns: u32);
}

fn main() -> anyhow::Result<()> {
    let [turns, blocks_per_unit] = flags([("--turns", 50), ("--blocks-per-unit", 1)]);
    let device = Device::new(0)?;
    if !device.supports(Feature::ComputeUnitMasks) {
        skip(format!("{device} has no masks of compute units"));
    }
    let (kernels, units) = (Kernels::load(&device)?, device.properties().compute_units);

    let race = |name: &str, urgent: Stream, bulk: Stream| {
        let mut few = urgent.alloc(4)?;
        let mut many = bulk.alloc(units as usize * blocks_per_unit as usize)?;
        let config = LaunchConfig::new(many.len(), 256);
        kernels.spin(&bulk, config, &mut many, turns.saturating_mul(4))?;
        let start = urgent.record()?;
        kernels.spin(&urgent, LaunchConfig::new(4, 256), &mut few, turns)?;
        let end = urgent.record()?;
        device.synchronize()?;
        println!("{name}: {:.2?}", end.elapsed_since(&start)?);

        let turn = |state: u32, _| (state ^ (state >> 15)).wrapping_mul(747_796_405);
        let expected = [1, 2, 3, 4].map(|seed| (0..turns).fold(seed, turn));
        check(&urgent.download(&few)?, &expected)
    };

    race("Sharing the device", device.stream()?, device.stream()?)?;
    for own in [units / 8, units / 4, units / 2]
        .into_iter()
        .filter(|&own| own > 0)
    {
        let urgent = device.stream_on_compute_units(0..own)?;
        let bulk = device.stream_on_compute_units(own..units)?;
        race(&format!("With {own} of {units} units"), urgent, bulk)?;
    }
    Ok(())
}
