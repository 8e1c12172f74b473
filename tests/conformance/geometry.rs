//! Grids and blocks: those that run, and those that HIP would wrap or crash on.

use hip_rt::{LaunchConfig, Result};

use crate::support::{Rig, assert_refused};

#[test]
fn every_thread_of_three_dimensions_runs_once() -> Result<()> {
    let rig = Rig::new()?;
    let coordinates = rig.module()?.function("coordinates")?;
    let indices = |[x, y, z]: [u32; 3]| {
        (0..z).flat_map(move |z| (0..y).flat_map(move |y| (0..x).map(move |x| z << 8 | y << 4 | x)))
    };
    let (grid, block) = ([3, 2, 4], [7, 5, 3]);
    let expected: Vec<u32> = indices(grid)
        .flat_map(|at| indices(block).map(move |thread| at << 12 | thread))
        .collect();

    let mut out = rig.stream.zeros::<u32>(expected.len())?;
    // SAFETY: there is an element for each thread.
    unsafe { coordinates.launch(&rig.stream, LaunchConfig::new(grid, block), (&mut out,)) }?;
    assert_eq!(rig.stream.download(&out)?, expected);
    Ok(())
}

#[test]
fn impossible_geometry_runs_no_block() -> Result<()> {
    let rig = Rig::new()?;
    let reverse = rig.module()?.function("reverse")?;
    let mut data = rig.stream.upload(&[1u32, 2])?;
    let mut refuse = |config, words: &[&str]| {
        // SAFETY: nothing is launched.
        let result = unsafe { reverse.launch(&rig.stream, config, (&mut data,)) };
        assert_refused(result, &[words, &["reverse"]].concat());
    };

    refuse(LaunchConfig::new(0, 2), &["grid is 0 along X"]);
    refuse(LaunchConfig::new(1, (2, 0)), &["block is 0 along Y"]);
    refuse(LaunchConfig::new((1, 1, -4), 2), &["grid is -4 along Z"]);
    refuse(LaunchConfig::cover(-1, 2), &["grid is -1"]);
    refuse(LaunchConfig::cover(10, 0), &["block is 0"]);
    refuse(LaunchConfig::new(1, 1025), &["1025", "1024"]);
    refuse(LaunchConfig::new(1, (32, 32, 2)), &["2048"]);
    refuse(LaunchConfig::new(1, (65536, 65536)), &["65536"]);
    refuse(LaunchConfig::new(1, 129), &["129", "128"]);
    refuse(LaunchConfig::new(u128::MAX, 1), &["along X"]);
    refuse(LaunchConfig::cover(u64::MAX, 2), &["along X"]);

    // The kernel has 512 bytes of its own, and HIP would not add them.
    let most = rig.device.properties().max_shared_bytes as usize;
    for bytes in [most - 511, most + 1, 1 << 32, usize::MAX] {
        refuse(
            LaunchConfig::new(1, 2).shared_bytes(bytes),
            &["shared memory", "512"],
        );
    }

    if rig.is_amd() {
        for (blocks, product) in [(1u64 << 31, "4294967296"), ((1 << 31) + 1, "4294967298")] {
            refuse(
                LaunchConfig::new(blocks, 2),
                &["along X", product, "4294967295"],
            );
            refuse(
                LaunchConfig::new((1, blocks), (1, 2)),
                &["along Y", product, "4294967295"],
            );
            refuse(
                LaunchConfig::new((1, 1, blocks), (1, 1, 2)),
                &["along Z", product, "4294967295"],
            );
        }
    }
    assert_eq!(rig.stream.download(&data)?, [1, 2]);
    Ok(())
}

#[test]
fn cover_rounds_up_and_exact_does_not() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1000 {
        let (items, block) = (
            (random.u64(1..1 << 40), random.u8(1..)),
            (random.u16(1..=1024), random.i8(1..5)),
        );
        let grid = (
            items.0.div_ceil(block.0.into()),
            items.1.div_ceil(block.1.cast_unsigned()),
        );
        let config = LaunchConfig::new(grid, block);
        assert_eq!(LaunchConfig::cover(items, block), config);
        let whole = (
            grid.0 * u64::from(block.0),
            i32::from(grid.1) * i32::from(block.1),
        );
        assert_eq!(LaunchConfig::exact(whole, block)?, config);
    }
    assert_refused(
        LaunchConfig::exact((64, 30), (16, 16)),
        &["30", "along Y", "16"],
    );
    assert_refused(LaunchConfig::exact(64, 0), &["block is 0"]);
    assert_eq!(LaunchConfig::exact(0, 64)?, LaunchConfig::cover(0, 64));
    Ok(())
}
