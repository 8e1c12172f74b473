//! The derived edges hold in the runtime, whichever node is slow.

use hip_rt::{DeviceBuffer, Feature, LaunchTarget, Result};

use super::{Mailbox, Nodes, SLOW, one_thread};
use crate::support::{Rig, cover, delay};

/// For each node, up to three earlier ones whose results it reads.
type Shape = Vec<Vec<usize>>;

struct Network<'a> {
    nodes: &'a Nodes,
    shape: &'a Shape,
    results: Vec<DeviceBuffer<u32>>,
}

impl Network<'_> {
    fn launch<T: LaunchTarget>(
        &mut self,
        target: &T,
        node: usize,
        salt: u32,
        delay: u32,
    ) -> Result<T::Output> {
        let (earlier, rest) = self.results.split_at_mut(node);
        let [a, b, c] = [0, 1, 2].map(|at| self.shape[node].get(at).map(|&read| &*earlier[read]));
        (self.nodes).gather(target, one_thread(), a, b, c, &mut rest[0], salt, delay)
    }

    fn expected(&self, salt: u32) -> Vec<u32> {
        let mut results: Vec<u32> = Vec::new();
        for inputs in self.shape {
            let terms = inputs.iter().zip([3, 5, 7]);
            let terms = terms.map(|(&read, weight)| results[read].wrapping_mul(weight));
            results.push(terms.fold(salt, u32::wrapping_add));
        }
        results
    }
}

fn check_with_each_node_slow(rig: &Rig, nodes: &Nodes, shape: &Shape) -> Result<()> {
    let results = shape.iter().map(|_| rig.stream.zeros(1));
    let mut network = Network {
        nodes,
        shape,
        results: results.collect::<Result<_>>()?,
    };
    let builder = rig.device.graph();
    let handles = (0..shape.len()).map(|node| network.launch(&builder, node, 0, 0));
    let handles = handles.collect::<Result<Vec<_>>>()?;
    let mut graph = builder.build()?;
    let inputs: usize = shape.iter().map(Vec::len).sum();
    assert!(
        edges_of(&graph.to_dot()).len() <= inputs,
        "it has lost its branches"
    );
    for slow in 0..shape.len() {
        let salt = slow as u32 + 1;
        for (node, &handle) in handles.iter().enumerate() {
            let delay = if node == slow { SLOW } else { 0 };
            network.launch(&graph.update(handle), node, salt, delay)?;
        }
        graph.launch(&rig.stream)?;
        // The slow one first, which shows whether the stream waits for every branch.
        let expected = network.expected(salt);
        for node in (slow..shape.len()).chain(0..slow) {
            let found = rig.stream.download(&network.results[node])?;
            assert_eq!(found, [expected[node]], "{node} of {shape:?}, {slow} slow");
        }
    }
    Ok(())
}

#[test]
fn every_graph_of_four_nodes() -> Result<()> {
    let rig = Rig::new()?;
    let nodes = Nodes::on(&rig.device)?;
    for edges in 0..64 {
        let mut present = (0..6).map(|bit| edges >> bit & 1 == 1);
        let inputs = |node| (0..node).filter(|_| present.next().unwrap()).collect();
        check_with_each_node_slow(&rig, &nodes, &(0..4).map(inputs).collect())?;
    }
    Ok(())
}

#[test]
fn wide_graphs() -> Result<()> {
    let rig = Rig::new()?;
    let nodes = Nodes::on(&rig.device)?;
    // One node has more successors than HIP has queues, and some of them wait for another too.
    let mut fan = vec![vec![], vec![], vec![0], vec![0, 1], vec![0, 1], vec![0, 1]];
    fan.extend(vec![vec![0]; 4]);
    check_with_each_node_slow(&rig, &nodes, &fan)?;

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..6 {
        let inputs = |node: usize| {
            let count = random.usize(..=node.min(3));
            (0..count).map(|_| random.usize(..node)).collect()
        };
        check_with_each_node_slow(&rig, &nodes, &(0..12).map(inputs).collect())?;
    }
    Ok(())
}

#[test]
fn every_branch_waits_for_earlier_work_on_the_stream() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, mut y) = (rig.stream.zeros(6)?, rig.stream.zeros(6)?);
    let builder = rig.device.graph();
    for mut part in y.chunks_mut(1) {
        (rig.kernels).add_scalar(&builder, cover(1), &x, &mut part, 1, 1)?;
    }
    let graph = builder.build()?;
    for round in 1..4 {
        delay(&rig.stream)?;
        rig.stream.fill(&mut x, round)?;
        graph.launch(&rig.stream)?;
        assert_eq!(rig.stream.download(&y)?, [round + 1; 6]);
    }
    Ok(())
}

fn edges_of(dot: &str) -> Vec<&str> {
    let lines = dot.lines().map(|line| line.trim().trim_end_matches(';'));
    lines.filter(|line| line.contains(" -> ")).collect()
}

#[test]
fn dot_shows_the_nodes_and_only_the_edges_that_are_needed() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, mut y) = (rig.stream.zeros(600)?, rig.stream.zeros(600)?);
    let builder = rig.device.graph();
    builder.fill(&mut x, 1)?;
    for mut half in y.chunks_mut(300) {
        (rig.kernels).add_scalar(&builder, cover(300), &x, &mut half, 1, 300)?;
    }
    let copy = builder.copy(&y, &mut x)?;
    builder.add_callback(|| {})?;
    let mut graph = builder.build()?;
    graph.set_enabled(copy, false)?;
    let expected = r#"digraph {
    node [shape=box];
    0 [label="fill\n2400 bytes"];
    1 [label="add_scalar\ngrid [2, 1, 1], block [256, 1, 1]"];
    2 [label="add_scalar\ngrid [2, 1, 1], block [256, 1, 1]"];
    3 [label="copy\n2400 bytes", style=dashed];
    4 [label="host function"];
    0 -> 1;
    0 -> 2;
    1 -> 3;
    2 -> 3;
    3 -> 4;
}
"#;
    assert_eq!(graph.to_dot(), expected);
    Ok(())
}

#[test]
fn what_nobody_declared_stays_in_order() -> Result<()> {
    let rig = Rig::new()?;
    let (mailbox, builder) = (Mailbox::on(&rig.device)?, rig.device.graph());
    let [mut x, mut y, mut z] = [(); 3].map(|()| rig.stream.zeros(1).unwrap());
    mailbox.post(&builder, one_thread(), 5)?;
    mailbox.collect(&builder, one_thread(), &mut x)?;
    builder.fill(&mut y, 10)?;
    let increment = rig.module()?.function("increment")?;
    let raw = hip_rt::DevicePtr::<u32>::from_address(y.address());
    // SAFETY: `y` has an element, and outlives the replay.
    unsafe { increment.launch(&builder, one_thread(), (raw, 1u32)) }?;
    builder.copy(&y, &mut z)?;
    let graph = builder.build()?;
    let edges = ["0 -> 1", "1 -> 3", "2 -> 3", "3 -> 4"];
    assert_eq!(edges_of(&graph.to_dot()), edges);
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&x)?, [5]);
    assert_eq!(rig.stream.download(&z)?, [11]);
    Ok(())
}

#[test]
fn a_barrier_orders_nodes_that_share_nothing() -> Result<()> {
    let rig = Rig::new()?;
    let (nodes, stream) = (Nodes::on(&rig.device)?, &rig.stream);
    let (builder, mut slots) = (rig.device.graph(), stream.zeros::<u32>(4)?);
    let barrier = {
        let mut slots = slots.chunks_mut(1);
        let mut add = || {
            nodes.gather(
                &builder,
                one_thread(),
                None,
                None,
                None,
                &mut slots.next().unwrap(),
                1,
                0,
            )
        };
        (add()?, add()?, builder.barrier(), add()?, add()?).2
    };
    let mut graph = builder.build()?;
    assert_eq!(
        edges_of(&graph.to_dot()),
        ["0 -> 2", "1 -> 2", "2 -> 3", "2 -> 4"]
    );
    graph.set_enabled(barrier, false)?;
    graph.launch(stream)?;
    assert_eq!(stream.download(&slots)?, [1; 4]);
    if !rig.device.supports(Feature::ForeignMemory) {
        return Ok(());
    }

    // The readers reach the slots under another name, so only the barrier orders them.
    // SAFETY: `slots` outlives the alias and its work, and the barrier keeps the two apart.
    let alias = unsafe { DeviceBuffer::<u32>::from_raw_parts(stream, slots.address(), 4, ()) }?;
    let mut out = stream.zeros::<u32>(2)?;
    for slow in 0..3 {
        let (builder, one, salt) = (rig.device.graph(), one_thread(), slow as u32 + 2);
        for (index, mut slot) in slots.chunks_mut(1).take(3).enumerate() {
            let delay = if index == slow { SLOW } else { 0 };
            nodes.gather(&builder, one, None, None, None, &mut slot, salt, delay)?;
        }
        builder.barrier();
        for mut result in out.chunks_mut(1) {
            let input = alias.slice(slow..=slow);
            nodes.gather(&builder, one, Some(&input), None, None, &mut result, 0, 0)?;
        }
        builder.build()?.launch(stream)?;
        assert_eq!(stream.download(&out)?, [3 * salt; 2]);
    }
    Ok(())
}
