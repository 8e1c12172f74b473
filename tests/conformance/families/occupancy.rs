//! Function attributes, occupancy and the configurations chosen from it.

use hip_rt::{Declared, Feature, LaunchConfig, Result};

use super::offered;
use crate::support::{Rig, assert_refused, iota};

#[test]
fn attributes_give_the_limits_that_launches_meet() -> Result<()> {
    let rig = Rig::new()?;
    let attributes = rig.module()?.function("increment")?.attributes();
    assert!(attributes.registers > 0);
    assert_eq!(
        (attributes.static_shared_bytes, attributes.local_bytes),
        (0, 0)
    );
    let mut data = rig.stream.zeros(1)?;
    let mut launch = |block: u32, shared: u32| {
        let config = LaunchConfig::new(1, block).shared_bytes(shared as usize);
        rig.kernels.increment(&rig.stream, config, &mut data, 1)
    };
    let (block, shared) = (
        attributes.max_threads_per_block,
        attributes.max_dynamic_shared_bytes,
    );
    launch(block, shared)?;
    assert_refused(launch(block + 1, 0), &["limit"]);
    assert_refused(launch(1, shared + 1), &["shared memory"]);
    Ok(())
}

/// On RDNA, HIP's compute unit is a pair. Its occupancy counts only one of the two for a code object
/// of version 4, such as ours, which does not say that its kernels use both.
fn parts_of_a_compute_unit(rig: &Rig) -> u32 {
    let is_rdna = rig.device.properties().target.starts_with("gfx1");
    if is_rdna && rig.device.backend() == hip_rt::Backend::Rocm {
        2
    } else {
        1
    }
}

#[test]
fn shared_memory_lowers_occupancy() -> Result<()> {
    let rig = Rig::new()?;
    let (function, config) = (
        rig.module()?.function("increment")?,
        LaunchConfig::new(1, (16, 16)),
    );
    let Some(full) = offered(&rig.device, Feature::Occupancy, function.occupancy(config))? else {
        return Ok(());
    };
    let properties = rig.device.properties();
    let parts = parts_of_a_compute_unit(&rig);
    assert_eq!(
        full.blocks_per_compute_unit * 256 * parts,
        properties.max_threads_per_compute_unit
    );
    assert_eq!(full.fraction, 1.0 / f64::from(parts));
    let greedy = function.occupancy(config.shared_bytes(properties.max_shared_bytes as usize))?;
    assert_eq!(greedy.blocks_per_compute_unit, 1);
    assert_eq!(
        greedy.fraction,
        1.0 / f64::from(full.blocks_per_compute_unit * parts)
    );

    assert_refused(function.occupancy(LaunchConfig::new(1, 0)), &["at least 1"]);
    assert_refused(
        function.occupancy(LaunchConfig::new(1, (64, 64))),
        &["smaller block"],
    );
    assert_refused(function.suggest_block(usize::MAX), &["shared memory"]);
    Ok(())
}

#[test]
fn the_suggested_block_fills_the_device() -> Result<()> {
    let rig = Rig::new()?;
    let function = rig.kernels.function("increment")?;
    let Some(best) = offered(&rig.device, Feature::Occupancy, function.suggest_block(0))? else {
        return Ok(());
    };
    let properties = rig.device.properties();
    assert_eq!(
        best.block * best.min_grid * parts_of_a_compute_unit(&rig),
        properties.max_threads_per_compute_unit * properties.compute_units
    );
    let config = function.cover(3000)?;
    assert_eq!(config, LaunchConfig::cover(3000, best.block));
    let mut data = rig.stream.upload(&iota(3000))?;
    rig.kernels
        .increment(&rig.stream, config, &mut data, 3000)?;
    assert_eq!(rig.stream.download(&data)?, iota(3001)[1..]);
    Ok(())
}
