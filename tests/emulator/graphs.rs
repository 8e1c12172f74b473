//! Which calls a graph makes, and that its branches are really unordered.

use std::sync::mpsc;

use hip_rt::{Emulator, Graph, PinnedBuffer, Result};

use crate::support::{Gate, Log, Observer, Rig, one_thread};

/// The calls of one replay, without those for events.
fn calls_of_replay(rig: &Rig, log: &Log, graph: &Graph) -> Result<Vec<&'static str>> {
    // This also destroys the executables that earlier changes replaced.
    rig.device.synchronize()?;
    log.take();
    graph.launch(&rig.first)?;
    let names = log.take().into_iter().map(|call| call.name);
    Ok(names.filter(|name| !name.contains("event")).collect())
}

#[test]
fn changes_are_made_in_place_unless_the_edges_or_the_kernel_differ() -> Result<()> {
    let log = Log::default();
    let rig = Rig::new(log.watch(Emulator::new()))?;
    let [mut x, mut y, mut z] = [(); 3].map(|()| rig.first.zeros(4).unwrap());
    let (builder, probes, one) = (rig.device.graph(), &rig.probes, one_thread());
    let fill = builder.fill(&mut x, 1)?;
    let store = probes.store(&builder, one, &mut y, 0, 1)?;
    let mut graph = builder.build()?;
    assert_eq!(calls_of_replay(&rig, &log, &graph)?, ["launch_graph"]);

    probes.store(&graph.update(store), one, &mut y, 1, 2)?;
    probes.store(&graph.update(store), one, &mut z, 2, 3)?;
    graph.set_enabled(fill, false)?;
    let in_place = ["enable_node", "update_node", "launch_graph"];
    assert_eq!(calls_of_replay(&rig, &log, &graph)?, in_place);

    graph.set_enabled(fill, true)?;
    probes.store(&graph.update(store), one, &mut x, 0, 4)?;
    assert!(calls_of_replay(&rig, &log, &graph)?.contains(&"instantiate"));
    probes.fetch(&graph.update(store), one, &x, 0, &mut y)?;
    assert!(calls_of_replay(&rig, &log, &graph)?.contains(&"instantiate"));
    assert_eq!(calls_of_replay(&rig, &log, &graph)?, ["launch_graph"]);
    Ok(())
}

#[test]
fn independent_nodes_run_in_either_order() -> Result<()> {
    let mut orders = Vec::new();
    for seed in 0..16 {
        let rig = Rig::new(Emulator::new().seed(seed))?;
        let (sender, order) = mpsc::channel();
        let mut host = PinnedBuffer::<u8>::zeros(&rig.device, 2)?;
        let builder = rig.device.graph();
        for (node, mut part) in host.chunks_mut(1).enumerate() {
            let sender = sender.clone();
            builder.add_callback_with(&mut part, move |_| sender.send(node).unwrap())?;
        }
        builder.build()?.launch(&rig.first)?;
        rig.first.synchronize()?;
        orders.push(order.try_iter().collect::<Vec<_>>());
    }
    assert!(orders.contains(&vec![0, 1]) && orders.contains(&vec![1, 0]));
    Ok(())
}

#[test]
fn dropping_a_graph_during_its_replay_calls_nothing() -> Result<()> {
    let log = Log::default();
    let rig = Rig::new(log.watch(Emulator::new()))?;
    let (builder, mut x) = (rig.device.graph(), rig.first.zeros(1)?);
    rig.probes.store(&builder, one_thread(), &mut x, 0, 7)?;
    let (graph, gate) = (builder.build()?, Gate::close(&rig.first)?);
    graph.launch(&rig.first)?;
    log.take();
    drop(graph);
    assert_eq!(log.take(), []);
    drop(gate);
    rig.device.synchronize()?;
    assert!(log.take().iter().any(|call| call.name == "destroy_graph"));
    assert_eq!(rig.second.download(&x)?, [7]);
    Ok(())
}

#[test]
fn a_private_device_is_freed_whatever_its_host_nodes_captured() -> Result<()> {
    for replays in 0..3 {
        let (emulator, observer) = Observer::watch(Emulator::new());
        let rig = Rig::new(emulator)?;
        let (gate, builder) = (Gate::close(&rig.first)?, rig.device.graph());
        let (buffer, (sender, calls)) = (rig.first.zeros::<u8>(9)?, mpsc::channel());
        builder.add_callback(move || _ = sender.send(buffer.len()))?;
        let graph = builder.build()?;
        (0..replays).try_for_each(|_| graph.launch(&rig.first))?;
        drop((graph, rig, gate));
        assert!(observer.faults_by_the_end().is_empty());
        assert_eq!(Vec::from_iter(calls), vec![9; replays]);
    }
    Ok(())
}
