//! Kernels that synchronise their whole grid.

use hip_rt::{Error, Feature, GeometryError, LaunchConfig, PinnedBuffer, Result};

use super::Nodes;
use crate::support::{Rig, iota};

const BLOCKS: u32 = 6;
const BLOCK: u32 = 128;

fn grid() -> LaunchConfig {
    LaunchConfig::new(BLOCKS, BLOCK).cooperative()
}

fn rotated(rounds: u32) -> Vec<u32> {
    let mut data = iota(BLOCKS * BLOCK);
    data.rotate_left((rounds % BLOCKS * BLOCK) as usize);
    data
}

#[test]
fn a_grid_synchronises() -> Result<()> {
    let rig = Rig::new()?;
    let (nodes, mut data) = (Nodes::on(&rig.device)?, rig.stream.upload(&rotated(0))?);
    // SAFETY: the launch is cooperative.
    let mut launch = || unsafe { nodes.rotate_blocks(&rig.stream, grid(), &mut data, 5) };
    if rig.has(Feature::CooperativeLaunch, &mut launch) {
        launch()?;
        launch()?;
        assert_eq!(rig.stream.download(&data)?, rotated(10));
    }
    Ok(())
}

#[test]
fn a_grid_that_does_not_fit_is_refused() -> Result<()> {
    let rig = Rig::new()?;
    let properties = rig.device.properties();
    let blocks = properties.compute_units * properties.max_threads_per_compute_unit / BLOCK * 4;
    let mut data = rig.stream.zeros((blocks * BLOCK) as usize)?;
    let (nodes, config) = (Nodes::on(&rig.device)?, LaunchConfig::new(blocks, BLOCK));
    // SAFETY: the launch is cooperative.
    let mut launch =
        || unsafe { nodes.rotate_blocks(&rig.stream, config.cooperative(), &mut data, 1) };
    if rig.has(Feature::CooperativeLaunch, &mut launch) {
        let refusal = launch().unwrap_err();
        let Error::Geometry { problem, .. } = refusal else {
            panic!("{refusal}");
        };
        assert!(matches!(problem, GeometryError::NotResident { .. }));
    }
    rig.assert_usable()
}

/// Such a graph replays node by node, as every graph does without native ones.
#[test]
fn a_graph_has_a_cooperative_node_among_all_the_other_kinds() -> Result<()> {
    let rig = Rig::new()?;
    let (nodes, builder) = (Nodes::on(&rig.device)?, rig.device.graph());
    let mut host = PinnedBuffer::zeros(&rig.device, rotated(0).len())?;
    let mut data = rig.stream.zeros(host.len())?;
    builder.add_callback_with(&mut host, |host| host.copy_from_slice(&rotated(0)))?;
    builder.copy(&host, &mut data)?;
    // SAFETY: the launch is cooperative.
    let mut add = || unsafe { nodes.rotate_blocks(&builder, grid(), &mut data, 2) };
    if !rig.has(Feature::CooperativeLaunch, &mut add) {
        return Ok(());
    }
    let node = add()?;
    builder.fill(&mut host, 3)?;
    let mut graph = builder.build()?;
    graph.launch(&rig.stream)?;
    assert_eq!(*host.read()?, vec![3; data.len()]);
    assert_eq!(rig.stream.download(&data)?, rotated(2));

    for (enabled, rounds) in [(false, 0), (true, 2)] {
        graph.set_enabled(node, enabled)?;
        graph.launch(&rig.stream)?;
        assert_eq!(rig.stream.download(&data)?, rotated(rounds));
    }
    Ok(())
}
