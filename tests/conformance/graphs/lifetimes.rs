//! What a graph keeps alive, and what it lets go.

use std::any::Any;
use std::sync::Arc;
use std::thread;

use hip_rt::Result;

use super::one_thread;
use crate::support::{Gate, Kernels, Rig, cover, iota};

#[test]
fn a_graph_its_buffers_and_its_module_are_dropped_in_any_order() -> Result<()> {
    let rig = Rig::new()?;
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        // SAFETY: it is the image that the declarations were checked against.
        let kernels = unsafe { Kernels::bind(&rig.module()?) }?;
        let (mut x, mut out) = (rig.stream.upload(&iota(500))?, rig.stream.zeros(500)?);
        let (builder, alive) = (rig.device.graph(), Arc::new(()));
        kernels.increment(&builder, cover(500), &mut x, 500)?;
        let captured = Arc::clone(&alive);
        builder.add_callback(move || assert!(Arc::strong_count(&captured) > 1))?;
        builder.copy(&x, &mut out)?;
        let graph = builder.build()?;

        let gate = Gate::close(&rig.stream)?;
        (0..2).try_for_each(|_| graph.launch(&rig.stream))?;
        let owners: [Box<dyn Any>; 3] = [Box::new(graph), Box::new(x), Box::new(kernels)];
        let mut owners = owners.map(Some);
        order.into_iter().for_each(|index| owners[index] = None);
        assert_eq!(Arc::strong_count(&alive), 2);
        drop(gate);

        let _successor = rig.device.stream()?.zeros::<u32>(500)?;
        rig.device.trim()?;
        assert!(rig.stream.download(&out)?.into_iter().eq(2..502));
        assert_eq!(Arc::strong_count(&alive), 1);
    }
    rig.assert_usable()
}

#[test]
fn a_graph_outlives_all_that_it_was_built_from_and_then_frees_it() -> Result<()> {
    let rig = Rig::new()?;
    let mut out = rig.stream.zeros(100)?;
    let in_use = || rig.device.memory_stats().device.in_use_bytes;
    let (builder, before) = (rig.device.graph(), in_use());
    {
        // SAFETY: it is the image that the declarations were checked against.
        let kernels = unsafe { Kernels::bind(&rig.module()?) }?;
        let x = rig.stream.upload(&iota(100))?;
        kernels.add_scalar(&builder, cover(100), &x, &mut out, 7, 100)?;
    }
    let graph = builder.build()?;
    rig.device.trim()?;
    drop(rig.stream.zeros::<u32>(100)?);
    graph.launch(&rig.stream)?;
    assert!(rig.stream.download(&out)?.into_iter().eq(7..107));
    assert!(in_use() > before);
    drop(graph);
    assert_eq!(in_use(), before);
    Ok(())
}

#[test]
fn fifty_thousand_nodes_from_a_spawned_thread() -> Result<()> {
    const NODES: u32 = 50_000;
    let rig = Rig::new()?;
    let mut counts = rig.stream.zeros(2)?;
    let (device, stream, kernels) = (&rig.device, &rig.stream, &rig.kernels);
    let build_and_launch = || {
        let builder = device.graph();
        for mut count in counts.chunks_mut(1) {
            for _ in 0..NODES / 2 {
                kernels.increment(&builder, one_thread(), &mut count, 1)?;
            }
        }
        builder.build()?.launch(stream)?;
        device.synchronize()
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(2 << 20);
        let thread = thread.spawn_scoped(scope, build_and_launch).unwrap();
        thread.join().unwrap()
    })?;
    assert_eq!(stream.download(&counts)?, [NODES / 2; 2]);
    Ok(())
}
