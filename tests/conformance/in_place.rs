//! Outputs that are declared to alias inputs.

use std::sync::Arc;

use hip_rt::{InPlace, LaunchConfig, Result};

use crate::support::{Rig, assert_refused, cover, iota};

#[hip_rt::kernels(Kernels, built = "conformance")]
unsafe extern "C" {
    safe fn add_scalar(
        from: &[u32],
        #[may_alias(from)] to: &mut [u32],
        value: u32,
        #[len_of(from, to)] n: u32,
    );
}

#[hip_rt::kernels(Sums, built = "declarations")]
unsafe extern "C" {
    #[requires(grid.x == 1, block.x <= a.len().min(b.len()).min(sum.len()))]
    safe fn add(a: &[i32], b: &[i32], #[may_alias(a, b)] sum: &mut [i32]);
}

#[test]
fn any_named_input_can_be_the_output() -> Result<()> {
    let rig = Rig::new()?;
    let (sums, stream, two) = (
        Sums::load(&rig.device)?,
        &rig.stream,
        LaunchConfig::new(1, 2),
    );
    let (x, mut y) = (Arc::new(stream.upload(&[1, 2, 3])?), stream.zeros(3)?);
    sums.add(stream, two, &x, &x.slice(1..), &mut y)?;
    assert_eq!(stream.download(&y)?, [3, 5, 0]);
    sums.add(stream, two, InPlace, &x, &mut y)?;
    assert_eq!(stream.download(&y)?, [4, 7, 0]);
    sums.add(stream, two, &**x, InPlace, &mut y.slice_mut(1..))?;
    assert_eq!(stream.download(&y)?, [4, 8, 2]);
    sums.add(stream, two, InPlace, InPlace, &mut y)?;
    assert_eq!(stream.download(&y)?, [8, 16, 2]);
    assert_refused(
        sums.add(stream, two, InPlace, &x, &mut y.slice_mut(2..)),
        &["a.len() = 1"],
    );
    Ok(())
}

#[test]
fn work_in_place_is_ordered_across_streams_and_in_graphs() -> Result<()> {
    let rig = Rig::new()?;
    let (kernels, other) = (Kernels::load(&rig.device)?, rig.device.stream()?);
    let mut x = rig.stream.upload(&iota(1000))?;
    let builder = rig.device.graph();
    for value in [1, 10] {
        kernels.add_scalar(&builder, cover(1000), InPlace, &mut x, value)?;
    }
    let graph = builder.build()?;
    for _ in 0..2 {
        kernels.add_scalar(&other, cover(1000), InPlace, &mut x, 100)?;
        graph.launch(&rig.stream)?;
    }
    assert_eq!(other.download(&x)?, iota(1222)[222..]);
    Ok(())
}
