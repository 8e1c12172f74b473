//! The buffers that are allocated for a graph: which share memory, and which never do.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hip_rt::{Device, DeviceBuffer, Emulator, Feature, Graph, Result, Stream, Verdict};

use crate::support::{Kernels, Rig, assert_refused, cover};

const KIB: usize = 1 << 10;

/// Allocates buffers of these sizes, and keeps the newest `kept` of them alive.
fn pipeline(stream: &Stream, sizes: &[usize], kept: usize) -> Result<Vec<DeviceBuffer<u8>>> {
    let mut live: Vec<DeviceBuffer<u8>> = Vec::new();
    for &size in sizes {
        let mut next = stream.alloc(size)?;
        stream.fill(&mut next.slice_mut(..8), 1)?;
        live.push(next);
        live.drain(..live.len().saturating_sub(kept));
    }
    Ok(live)
}

/// How much memory a new device has given out once `work` has run.
fn bytes_taken<T>(work: impl FnOnce(&Device) -> Result<T>) -> Result<u64> {
    let device = Emulator::new().device()?;
    let free = device.free_memory()?;
    let _kept = work(&device)?;
    Ok(free - device.free_memory()?)
}

#[test]
fn a_graph_needs_about_the_memory_that_a_stream_does() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let layers = [768, 2304, 768, 768, 3072, 768].repeat(12);
    let patterns: [(Vec<usize>, usize, f64); 5] = [
        (vec![4096; 100], 1, 1.0),
        ((1..=100).rev().map(|size| 40 * size).collect(), 1, 1.25),
        ([&layers[..], &[50_257]].concat(), 2, 1.25),
        (vec![100; 200], 200, 1.25),
        // A stream can give back a segment that nothing fits any more, and a graph cannot.
        ((0..300).map(|_| random.usize(1..2000)).collect(), 8, 1.5),
    ];
    for (sizes, kept, most) in patterns {
        let sizes: Vec<_> = sizes.iter().map(|size| size * KIB).collect();
        let step = |stream: &Stream| pipeline(stream, &sizes, kept);
        let on_stream = bytes_taken(|device| step(&device.stream()?))?;
        let as_graph = bytes_taken(|device| Graph::from_fn(device, step))?;
        assert!(
            as_graph as f64 <= most * on_stream as f64,
            "{as_graph} against {on_stream}, keeping {kept}"
        );
    }
    Ok(())
}

#[test]
fn ever_larger_temporaries_need_memory_in_proportion_to_the_largest() -> Result<()> {
    let sizes: Vec<_> = (1..=400).map(|size| 4 * KIB * size).collect();
    let bytes = bytes_taken(|device| Graph::from_fn(device, |stream| pipeline(stream, &sizes, 1)))?;
    assert!(bytes as usize <= 4 * 2 * sizes[399], "{bytes}");
    Ok(())
}

#[test]
fn a_builders_temporaries_share_memory_too() -> Result<()> {
    let rig = Rig::new()?;
    let (builder, in_use) = (rig.device.graph(), || {
        rig.device.memory_stats().device.in_use_bytes
    });
    let (before, mut x) = (in_use(), builder.alloc::<u32>(KIB)?);
    builder.fill(&mut x, 5)?;
    for _ in 0..100 {
        let mut next = builder.alloc(KIB)?;
        (rig.kernels).add_scalar(&builder, cover(1024), &x, &mut next, 1, 1024)?;
        x = next;
    }
    let graph = builder.build()?;
    assert_eq!(in_use() - before, 8 * KIB);
    assert_eq!(rig.replayed(&graph, &x)?, [105; KIB]);
    drop(graph);
    assert_eq!(rig.stream.download(&x)?, [105; KIB]);
    drop(x);
    assert_eq!(in_use(), before);
    Ok(())
}

#[test]
fn whatever_owns_a_temporary_keeps_its_bytes() -> Result<()> {
    let rig = Rig::new()?;
    let (graph, (part, view, inner, copied)) = Graph::from_fn(&rig.device, |stream| {
        let part = stream.upload(&[1u32, 2])?.split_off(1);
        let view = stream.upload(&[3u32, 4])?.freeze().slice(1..);
        let read_later = stream.upload(&[5u32])?;
        let (inner, copied) = Graph::from_fn(&rig.device, |inner| rig.plus(inner, &read_later, 0))?;
        let pointer = stream.upload(&[6u32])?.as_ptr();
        drop(read_later);
        for _ in 0..4 {
            assert_ne!(stream.zeros::<u32>(2)?.address(), pointer.address());
        }
        Ok((part, view, inner, copied))
    })?;
    assert_eq!(rig.replayed(&graph, &part)?, [2]);
    assert_eq!(rig.stream.download(&view)?, [4]);
    assert_eq!(rig.replayed(&inner, &copied)?, [5]);
    Ok(())
}

#[test]
fn an_output_that_feeds_the_next_update_is_kept_though_it_is_dropped() -> Result<()> {
    let rig = Rig::new()?;
    let (mut graph, mut state) = Graph::from_fn(&rig.device, |stream| stream.zeros::<u32>(1))?;
    graph.launch(&rig.stream)?;
    for round in 1..=5 {
        graph.update_from_fn(|stream| {
            for _ in 0..3 {
                state = rig.plus(stream, &state, 1)?;
            }
            Ok(())
        })?;
        graph.launch(&rig.stream)?;
        assert_eq!(rig.replayed(&graph, &state)?, [3 * round]);
    }
    Ok(())
}

#[test]
fn clones_and_parents_never_overwrite_the_outputs_of_a_later_update() -> Result<()> {
    let rig = Rig::new()?;
    for as_parent in [false, true] {
        let (mut graph, ()) =
            Graph::from_fn(&rig.device, |stream| stream.upload(&[1u32]).map(drop))?;
        let other = match as_parent {
            true => Graph::from_fn(&rig.device, |stream| graph.launch(stream))?.0,
            false => graph.clone(),
        };
        let output = graph.update_from_fn(|stream| stream.upload(&[2u32]))?;
        graph.launch(&rig.stream)?;
        assert_eq!(rig.replayed(&other, &output)?, [2]);
    }
    Ok(())
}

#[test]
fn an_input_from_inside_the_closure_works_or_is_refused() -> Result<()> {
    let rig = Rig::new()?;
    let step = |stream: &Stream| {
        let input = stream.alloc::<u32>(1)?;
        Ok((rig.plus(stream, &input, 1)?, input))
    };
    let (graph, (output, mut input)) = Graph::from_fn(&rig.device, step)?;
    rig.stream.fill(&mut input, 7)?;
    assert_eq!(rig.replayed(&graph, &output)?, [8]);

    let after_a_temporary = |stream: &Stream| stream.zeros::<u32>(1).map(drop).and(step(stream));
    assert_refused(
        Graph::from_fn(&rig.device, after_a_temporary),
        &["allocate an input"],
    );
    Ok(())
}

type Counts = Arc<Mutex<HashMap<&'static str, usize>>>;

/// An emulated device, and how often each of its driver's methods has been called.
fn counting_device() -> Result<(Device, Counts)> {
    let counts = Counts::default();
    let counted = Arc::clone(&counts);
    let emulator = Emulator::new().intercept(move |call| {
        *counted.lock().unwrap().entry(call.name).or_default() += 1;
        Verdict::Proceed
    });
    Ok((emulator.device()?, counts))
}

#[test]
fn a_node_that_never_changes_in_place_stops_costing_the_others_their_graph() -> Result<()> {
    // Another test's trace would make replays go node by node.
    let (_alone, (device, counts)) = (Rig::new()?, counting_device()?);
    let is_native = usize::from(device.supports(Feature::NativeGraphs));
    let (stream, kernels) = (device.stream()?, Kernels::load(&device)?);
    let (mut graph, mut x) = (device.graph().build()?, stream.zeros::<u32>(1)?);
    for round in 0..20 {
        graph.update_from_fn(|stream| {
            (0..21).try_for_each(|node| match (node, round % 2) {
                (0, _) | (10, 0) => stream.fill(&mut x, round),
                _ => kernels.increment(stream, cover(1), &mut x, 1),
            })
        })?;
        graph.launch(&stream)?;
        assert_eq!(stream.download(&x)?, [round + 10 + 10 * (round % 2)]);
    }
    // Twice whole, and then as the runs before and after that node.
    let made = counts.lock().unwrap().get("instantiate").copied();
    assert_eq!(made.unwrap_or(0), 4 * is_native);
    Ok(())
}

#[test]
fn steady_updates_change_only_the_nodes_that_differ_and_take_no_more_memory() -> Result<()> {
    // Another test's trace would make replays go node by node.
    let (_alone, (device, counts)) = (Rig::new()?, counting_device()?);
    let is_native = usize::from(device.supports(Feature::NativeGraphs));
    let (stream, kernels) = (device.stream()?, Kernels::load(&device)?);
    let step = |stream: &Stream, token: u32| {
        (0..20).try_fold(stream.upload(&[token])?, |x, link| {
            let (mut next, value) = (stream.alloc(1)?, if link == 7 { token } else { 1 });
            (kernels.add_scalar(stream, cover(1), &x, &mut next, value, 1)).map(|()| next)
        })
    };
    // With the last output alive, the last node gets another too.
    for (keeps_output, changed_nodes) in [(false, 1), (true, 2)] {
        let (mut graph, first) = Graph::from_fn(&device, |stream| step(stream, 0))?;
        let mut last = Some(first);
        for token in 1..=30 {
            if token == 11 {
                counts.lock().unwrap().clear();
            }
            last.take_if(|_| !keeps_output);
            let output = last.insert(graph.update_from_fn(|stream| step(stream, token))?);
            graph.launch(&stream)?;
            assert_eq!(stream.download(output)?, [2 * token + 19]);
        }
        let count = |name| counts.lock().unwrap().get(name).copied().unwrap_or(0);
        let counts = ["update_node", "instantiate", "allocate"].map(count);
        assert_eq!(counts, [20 * changed_nodes * is_native, 0, 0]);
    }
    Ok(())
}
