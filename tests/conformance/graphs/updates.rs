//! Changing a graph between replays.

use std::sync::mpsc;
use std::thread;

use hip_rt::{Feature, LaunchConfig, PinnedBuffer, Result};
use hip_rt_testkit::{Stack, Standin};

use super::{Nodes, SLOW, one_thread};
use crate::support::{Gate, Kernels, Rig, assert_refused, cover};

#[test]
fn a_server_updates_and_replays_20_000_times() -> Result<()> {
    const ROUNDS: usize = 20_000;
    let rig = Rig::new()?;
    let (zero, mut out) = (rig.stream.zeros(1)?, rig.stream.zeros(ROUNDS)?);
    let (builder, one) = (rig.device.graph(), one_thread());
    let node = (rig.kernels).add_scalar(&builder, one, &zero, &mut out, 0, 1)?;
    let mut graph = builder.build()?;
    let mut held = Vec::new();
    for (round, mut slot) in (0..).zip(out.chunks_mut(1)) {
        (rig.kernels).add_scalar(&graph.update(node), one, &zero, &mut slot, round, 1)?;
        graph.launch(&rig.stream)?;
        if round % 5000 == 4999 {
            rig.device.synchronize()?;
            // Other programs share a real GPU, so there only our own allocator can be asked.
            let own = rig.device.memory_stats().device;
            let own = (own.in_use_bytes + own.cached_bytes) as u64;
            held.push(Standin::get().map_or(own, Standin::device_bytes));
        }
    }
    assert!(rig.stream.download(&out)?.into_iter().eq(0..ROUNDS as u32));
    assert!(held[3] <= held[0] + (4 << 20), "{held:?}");
    Ok(())
}

/// HIP keeps the arguments of each update until the executable is destroyed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn memory_levels_off_over_20_000_updates() {
    // The run of this suite on those stacks is the test. It needs a process, and a heap, to itself.
    if Stack::current() >= Some(Stack::Hip6_3) {
        hip_rt_testkit::on_each_stack("gfx90a", |_| update_20_000_times().unwrap());
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn update_20_000_times() -> Result<()> {
    let rig = Rig::new()?;
    let (builder, mut x) = (rig.device.graph(), rig.stream.zeros(1)?);
    let node = rig.kernels.increment(&builder, one_thread(), &mut x, 1)?;
    let mut graph = builder.build()?;
    let mut heap_after = |updates| -> Result<usize> {
        for _ in 0..updates {
            (rig.kernels).increment(&graph.update(node), one_thread(), &mut x, 1)?;
            graph.upload(&rig.stream)?;
            // HIP's pools grow with the longest backlog, which is a matter of luck.
            rig.stream.synchronize()?;
        }
        // SAFETY: it takes nothing.
        let heap = unsafe { libc::mallinfo2() };
        Ok(heap.uordblks + heap.hblkhd)
    };
    // Whole cycles of instantiating again.
    let (early, late) = (heap_after(2 * 1025)?, heap_after(18 * 1025)?);
    // 6.4 itself leaks a packet with each update, and more with each new executable.
    let leak = if Stack::current() == Some(Stack::Hip6_4) {
        80
    } else {
        0
    };
    assert!(
        late < early + 18 * 1025 * leak + (512 << 10),
        "{early} bytes, then {late}"
    );
    Ok(())
}

#[test]
fn a_queued_replay_keeps_its_old_nodes_and_their_buffers() -> Result<()> {
    let rig = Rig::new()?;
    let (builder, other) = (rig.device.graph(), rig.device.stream()?);
    let mut out = other.zeros::<u32>(6)?;
    let (sender, calls) = mpsc::channel();
    let report = |round| {
        let sender = sender.clone();
        move || sender.send(round).unwrap()
    };
    let (old, new) = (other.upload(&[1])?, other.upload(&[2])?);
    let kernel =
        (rig.kernels).add_scalar(&builder, cover(1), &old, &mut out.slice_mut(..1), 10, 1)?;
    let copy = builder.copy(&old, &mut out.slice_mut(1..2))?;
    let fill = builder.fill(&mut out.slice_mut(2..3), 3)?;
    let host = builder.add_callback(report(1))?;
    let mut graph = builder.build()?;

    rig.device.trim()?;
    let gate = Gate::close(&rig.stream)?;
    graph.launch(&rig.stream)?;
    let mut slot = out.slice_mut(3..4);
    (rig.kernels).add_scalar(&graph.update(kernel), cover(1), &new, &mut slot, 20, 1)?;
    graph.update(copy).copy(&new, &mut out.slice_mut(5..))?;
    graph.update(fill).fill(&mut out.slice_mut(4..5), 4)?;
    graph.launch(&rig.stream)?;
    graph.update(host).add_callback(report(2))?;
    graph.launch(&rig.stream)?;
    drop(old);
    let _successor = rig.stream.zeros::<u32>(1)?;
    drop(gate);
    rig.stream.synchronize()?;

    // With no replay in flight, a host function changes in place.
    graph.update(host).add_callback(report(3))?;
    graph.launch(&rig.stream)?;
    rig.stream.synchronize()?;
    assert_eq!(other.download(&out)?, [11, 1, 3, 22, 4, 2]);
    assert_eq!(calls.try_iter().collect::<Vec<_>>(), [1, 1, 2, 3]);
    Ok(())
}

#[test]
fn copies_and_fills_change_size_value_and_kind_of_memory() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, mut y) = (rig.stream.zeros(5000)?, rig.stream.zeros(5000)?);
    let mut pinned = PinnedBuffer::zeros(&rig.device, 5000)?;
    let builder = rig.device.graph();
    let fill = builder.fill(&mut x.slice_mut(..2), 1u32)?;
    let copy = builder.copy(&x.slice(..2), &mut y.slice_mut(..2))?;
    let mut graph = builder.build()?;
    for (len, value) in [(2, 5), (5000, 0x0101_0101), (64, 0x0102_0102), (4999, 77)] {
        for to in [&mut *y, &mut *pinned] {
            let (mut from, mut to) = (x.slice_mut(..len), to.slice_mut(..len));
            graph.update(fill).fill(&mut from, value)?;
            graph.update(copy).copy(&from, &mut to)?;
            graph.launch(&rig.stream)?;
            assert_eq!(rig.stream.download(&to)?, vec![value; len]);
        }
    }
    Ok(())
}

#[test]
fn a_node_that_is_pointed_at_its_neighbours_output_waits_for_it() -> Result<()> {
    let rig = Rig::new()?;
    let (nodes, builder, one) = (Nodes::on(&rig.device)?, rig.device.graph(), one_thread());
    let (mut x, mut y) = (rig.stream.zeros(1)?, rig.stream.zeros(1)?);
    let slow = nodes.gather(&builder, one, None, None, None, &mut x, 1, SLOW)?;
    let neighbour = builder.fill(&mut y, 9)?;
    let mut graph = builder.build()?;
    graph.launch(&rig.stream)?;
    let zero = rig.stream.zeros(1)?;
    for (salt, from, expected) in [(2, None, 100), (3, Some(()), 103), (4, None, 100)] {
        nodes.gather(
            &graph.update(slow),
            one,
            None,
            None,
            None,
            &mut x,
            salt,
            SLOW,
        )?;
        let from = from.map_or(&zero, |()| &x);
        (rig.kernels).add_scalar(&graph.update(neighbour), one, from, &mut y, 100, 1)?;
        graph.launch(&rig.stream)?;
        assert_eq!(rig.stream.download(&y)?, [expected]);
    }
    Ok(())
}

#[test]
fn an_update_may_name_another_kernel_module_or_geometry() -> Result<()> {
    let rig = Rig::new()?;
    let (x, mut y) = (rig.stream.upload(&[10; 600])?, rig.stream.zeros(600)?);
    let builder = rig.device.graph();
    let node = rig.kernels.increment(&builder, cover(1), &mut y, 1)?;
    let mut graph = builder.build()?;
    (rig.kernels).add_scalar(&graph.update(node), cover(1), &x, &mut y, 5, 1)?;
    graph.launch(&rig.stream)?;
    {
        // SAFETY: it is the image that the declarations were checked against.
        let another = unsafe { Kernels::bind(&rig.module()?) }?;
        another.increment(&graph.update(node), cover(1), &mut y, 1)?;
        graph.launch(&rig.stream)?;
        another.increment(&graph.update(node), cover(600), &mut y, 600)?;
    }
    rig.device.trim()?;
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&y)?, [&[17][..], &[1; 599]].concat());
    Ok(())
}

#[test]
fn a_refused_update_leaves_the_node_as_it_was() -> Result<()> {
    let rig = Rig::new()?;
    let mut x = rig.stream.zeros(2)?;
    let (own, other) = (rig.device.graph(), rig.device.graph());
    let (node, foreign) = (own.fill(&mut x, 1)?, other.fill(&mut x, 2)?);
    let mut graph = own.build()?;
    assert_refused(graph.update(foreign).fill(&mut x, 3), &["another graph's"]);
    assert_refused(graph.set_enabled(foreign, false), &["another graph's"]);
    assert_refused(graph.is_enabled(foreign), &["another graph's"]);
    let too_long = (rig.kernels).increment(&graph.update(node), cover(3), &mut x, 3);
    assert_refused(too_long, &["n <= data.len()"]);
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&x)?, [1, 1]);
    Ok(())
}

#[test]
fn disabled_nodes_are_skipped_and_keep_their_neighbours_in_order() -> Result<()> {
    let rig = Rig::new()?;
    let (nodes, builder, one) = (Nodes::on(&rig.device)?, rig.device.graph(), one_thread());
    let [mut x, mut y, mut z] = [(); 3].map(|()| rig.stream.zeros(1).unwrap());
    let (five, mut host) = (
        rig.stream.upload(&[5])?,
        PinnedBuffer::zeros(&rig.device, 1)?,
    );
    nodes.gather(&builder, one, None, None, None, &mut x, 1, SLOW)?;
    let optional = [
        rig.kernels.increment(&builder, one, &mut x, 1)?,
        builder.copy(&five, &mut y)?,
        builder.fill(&mut z, 7)?,
        builder.add_callback_with(&mut host, |count: &mut [u32]| count[0] += 1)?,
    ];
    let mut sum = rig.stream.zeros(1)?;
    nodes.gather(&builder, one, Some(&x), Some(&y), Some(&z), &mut sum, 0, 0)?;
    let mut graph = builder.build()?;
    let mut calls = 0;
    for mask in [15, 14, 12, 8, 13, 15, 7, 0, 1, 15] {
        let [kernel, copy, fill, callback] = [0, 1, 2, 3].map(|bit| mask >> bit & 1);
        for (node, enabled) in optional.into_iter().zip([kernel, copy, fill, callback]) {
            graph.set_enabled(node, enabled == 1)?;
            assert_eq!(graph.is_enabled(node)?, enabled == 1);
        }
        for buffer in [&mut x, &mut y, &mut z] {
            rig.stream.fill(buffer, 0)?;
        }
        graph.update(optional[2]).fill(&mut z, mask)?;
        graph.launch(&rig.stream)?;
        let expected = 3 * (1 + kernel) + 25 * copy + 7 * mask * fill;
        assert_eq!(rig.stream.download(&sum)?, [expected], "mask {mask}");
        calls += callback;
        assert_eq!(*host.read()?, [calls]);
    }
    Ok(())
}

#[test]
fn each_kind_of_node_in_a_chain_is_disabled_and_enabled_again() -> Result<()> {
    let rig = Rig::new()?;
    let (builder, five) = (rig.device.graph(), rig.stream.upload(&[5])?);
    let mut x = rig.stream.zeros(1)?;
    let nodes = [
        builder.fill(&mut x, 100)?,
        builder.copy(&five, &mut x)?,
        rig.kernels.increment(&builder, one_thread(), &mut x, 1)?,
    ];
    let mut graph = builder.build()?;
    let toggles = [
        (2, false, 5),
        (1, false, 100),
        (2, true, 101),
        (0, false, 102),
    ];
    for (node, enabled, expected) in toggles.into_iter().chain([(0, true, 101), (1, true, 6)]) {
        graph.set_enabled(nodes[node], enabled)?;
        graph.launch(&rig.stream)?;
        assert_eq!(rig.stream.download(&x)?, [expected]);
    }
    Ok(())
}

#[test]
fn a_clone_is_updated_on_its_own() -> Result<()> {
    let rig = Rig::new()?;
    let (builder, mut x) = (rig.device.graph(), rig.stream.zeros(1)?);
    let node = builder.fill(&mut x, 1)?;
    let original = builder.build()?;
    let mut clone = original.clone();
    clone.update(node).fill(&mut x, 2)?;
    for (graph, expected) in [(&clone, 2), (&original, 1)] {
        graph.launch(&rig.stream)?;
        assert_eq!(rig.stream.download(&x)?, [expected]);
    }
    Ok(())
}

#[test]
fn two_threads_launch_and_update_one_graph() -> Result<()> {
    const EACH: u32 = 5000;
    let rig = Rig::new()?;
    let (builder, mut count) = (rig.device.graph(), rig.stream.zeros(1)?);
    let node = (rig.kernels).increment(&builder, one_thread(), &mut count, 1)?;
    let mut graph = builder.build()?;
    let in_two_threads = |work: &(dyn Fn() -> Result<()> + Sync)| {
        thread::scope(|scope| {
            let other = scope.spawn(work);
            work().and(other.join().unwrap())
        })
    };
    in_two_threads(&|| {
        let stream = rig.device.stream()?;
        (0..EACH).try_for_each(|_| graph.launch(&stream))
    })?;
    assert_eq!(rig.stream.download(&count)?, [2 * EACH]);

    let update = graph.update(node);
    in_two_threads(&|| {
        let mut own = rig.stream.zeros(1)?;
        (0..EACH).try_for_each(|_| (rig.kernels).increment(&update, one_thread(), &mut own, 1))
    })?;
    drop(update);
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&count)?, [2 * EACH]);
    Ok(())
}

/// HIP gets it in several graphs, with the cooperative launch between two of them.
#[test]
fn any_node_of_a_long_and_mixed_graph_can_change() -> Result<()> {
    const NODES: usize = 2100;
    let rig = Rig::new()?;
    let (builder, mut x) = (rig.device.graph(), rig.stream.zeros(2)?);
    let config = |node| match node == 1500 && rig.device.supports(Feature::CooperativeLaunch) {
        true => LaunchConfig::new(1, 2).cooperative(),
        false => LaunchConfig::new(1, 2),
    };
    let nodes = (0..NODES).map(|node| rig.kernels.increment(&builder, config(node), &mut x, 1));
    let nodes = nodes.collect::<Result<Vec<_>>>()?;
    let mut graph = builder.build()?;
    graph.launch(&rig.stream)?;
    for node in [0, 999, 1000, 1499, 1500, 1501, NODES - 1] {
        (rig.kernels).increment(&graph.update(nodes[node]), config(node), &mut x, 2)?;
    }
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&x)?, [2 * NODES as u32, 7]);
    graph.set_enabled(nodes[1500], false)?;
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&x)?, [3 * NODES as u32 - 1, 13]);
    Ok(())
}
