//! Each kind of node, and replays among streams.

use std::ops::DerefMut;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hip_rt::{
    Declared, Device, DeviceSlice, Error, LaunchConfig, ManagedBuffer, Module, PinnedBuffer, Result,
};
use hip_rt_testkit::{Stack, Standin, on_each_stack};

use super::{Nodes, SLOW, one_thread};
use crate::support::{Rig, assert_refused, cover, delay, iota};

#[test]
fn the_program_of_the_manual() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels: blas,
        ..
    } = &Rig::new()?;
    let (x, mut y) = (stream.upload(&[1.0; 1000])?, stream.zeros(1000)?);
    let builder = device.graph();
    let node = blas.saxpy(&builder, cover(1000), 2.0, &x, &mut y, 1000)?;
    let mut graph = builder.build()?;
    graph.upload(stream)?;
    assert_eq!(stream.download(&y)?, [0.0; 1000]);
    graph.launch(stream)?;
    blas.saxpy(&graph.update(node), cover(1000), 3.0, &x, &mut y, 1000)?;
    graph.launch(stream)?;
    assert_eq!(stream.download(&y)?, [5.0; 1000]);
    Ok(())
}

#[test]
fn undeclared_kernels_keep_their_arguments_and_shared_memory() -> Result<()> {
    let rig = Rig::new()?;
    let (module, builder) = (rig.module()?, rig.device.graph());
    let (mut out, mut data) = (rig.stream.zeros::<f64>(5)?, rig.stream.upload(&iota(4))?);
    let (mixed, reverse) = (module.function("mixed")?, module.function("reverse")?);
    let arguments = (-1i8, 2.5f64, -3i16, &mut out, 4.5f32, 255u8);
    let block = LaunchConfig::new(1, 4).shared_bytes(16);
    // SAFETY: `mixed` writes 5 elements, and `reverse` uses one for each thread of its block.
    unsafe {
        (module.function("nothing")?).launch(&builder, one_thread(), ())?;
        mixed.launch(&builder, one_thread(), arguments)?;
        reverse.launch(&builder, block, (&mut data,))?;
    }
    builder.build()?.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&out)?, [-1.0, 2.5, -3.0, 4.5, 255.0]);
    assert_eq!(rig.stream.download(&data)?, [3, 2, 1, 0]);
    Ok(())
}

#[test]
fn copies_go_between_all_kinds_of_memory() -> Result<()> {
    let rig = Rig::new()?;
    let (device, stream) = (&rig.device, &rig.stream);
    let kind = |index| -> Result<Box<dyn DerefMut<Target = DeviceSlice<u32>>>> {
        Ok(match index {
            0 => Box::new(stream.zeros(300)?),
            1 => Box::new(PinnedBuffer::zeros(device, 300)?),
            2 => Box::new(ManagedBuffer::zeros(device, 300)?),
            _ => Box::new(PinnedBuffer::register(device, vec![0; 300])?),
        })
    };
    for pair in 0..16 {
        let (mut from, mut to) = (kind(pair / 4)?, kind(pair % 4)?);
        let builder = device.graph();
        builder.fill(&mut to, 9)?;
        builder.copy(&from.slice(7..207), &mut to.slice_mut(100..))?;
        let graph = builder.build()?;
        delay(stream)?;
        stream.copy(&stream.upload(&iota(300))?, &mut from)?;
        graph.launch(stream)?;
        let expected: Vec<_> = [9; 100].into_iter().chain(7..207).collect();
        assert_eq!(stream.download(&to)?, expected, "pair {pair}");
    }
    Ok(())
}

#[test]
fn fills_write_exactly_their_bytes() -> Result<()> {
    let rig = Rig::new()?;
    let mut bytes = rig.stream.zeros::<u8>(18 * 18 * 40)?;
    let mut expected = vec![0; bytes.len()];
    let builder = rig.device.graph();
    for case in 0..18 * 18 {
        let start = case * 40 + case / 18;
        let (range, value) = (start..start + case % 18, case as u8 | 1);
        builder.fill(&mut bytes.slice_mut(range.clone()), value)?;
        expected[range].fill(value);
    }
    let (mut halves, mut words) = (rig.stream.zeros(99)?, rig.stream.zeros(99)?);
    let mut triples = rig.stream.zeros(30_000)?;
    builder.fill(&mut halves, 0x8102u16)?;
    builder.fill(&mut words, 0x8102_0304u32)?;
    builder.fill(&mut triples, [1u32, 2, 3])?;
    builder.build()?.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&bytes)?, expected);
    assert_eq!(rig.stream.download(&halves)?, [0x8102; 99]);
    assert_eq!(rig.stream.download(&words)?, [0x8102_0304; 99]);
    assert!(rig.stream.download(&triples)? == vec![[1, 2, 3]; 30_000]);
    Ok(())
}

#[test]
fn host_nodes_run_between_their_neighbours() -> Result<()> {
    let rig = Rig::new()?;
    let (nodes, builder) = (Nodes::on(&rig.device)?, rig.device.graph());
    let mut host = PinnedBuffer::<u32>::zeros(&rig.device, 2)?;
    let mut out = rig.stream.zeros(1)?;
    let (sender, seen) = mpsc::channel();
    let (one, second) = (one_thread(), &mut host.slice_mut(1..));
    nodes.gather(&builder, one, Some(&out), None, None, second, 1, SLOW)?;
    builder.add_callback_with(second, move |data| {
        sender.send(data[0]).unwrap();
        thread::sleep(Duration::from_millis(20));
        data[0] += 10;
    })?;
    nodes.gather(&builder, one, Some(second), None, None, &mut out, 0, 0)?;
    let graph = builder.build()?;
    graph.launch(&rig.stream)?;
    graph.launch(&rig.device.stream()?)?;
    assert_eq!(*host.read()?, [0, 110]);
    assert_eq!(rig.stream.download(&out)?, [330]);
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [1, 100]);
    Ok(())
}

#[test]
fn a_host_node_can_neither_use_the_device_nor_unwind() -> Result<()> {
    let rig = Rig::new()?;
    let (builder, stream) = (rig.device.graph(), rig.device.stream()?);
    let (sender, outcomes) = mpsc::channel();
    builder.add_callback(move || {
        sender.send(stream.synchronize()).unwrap();
        panic!("this panic is meant");
    })?;
    let graph = builder.build()?;
    (0..2).try_for_each(|_| graph.launch(&rig.stream))?;
    rig.stream.synchronize()?;
    let outcomes: Vec<_> = outcomes.try_iter().collect();
    assert!(matches!(
        outcomes[..],
        [Err(Error::InCallback), Err(Error::InCallback)]
    ));
    rig.assert_usable()
}

#[test]
fn a_child_is_a_copy_of_its_graph_as_it_was() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, mut y) = (rig.stream.zeros(4)?, rig.stream.zeros(4)?);
    let inner = rig.device.graph();
    let first = rig.kernels.add_scalar(&inner, cover(4), &x, &mut y, 1, 4)?;
    rig.kernels
        .add_scalar(&inner, cover(4), &y, &mut x, 10, 4)?;
    let mut inner = inner.build()?;

    let middle = rig.device.graph();
    middle.child(&inner)?;
    middle.child(&inner)?;
    let outer = rig.device.graph();
    outer.fill(&mut x, 100)?;
    let child = outer.child(&middle.build()?)?;
    outer.copy(&x, &mut y)?;
    let mut outer = outer.build()?;

    inner.update(first).fill(&mut y, 7)?;
    outer.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&y)?, [122; 4]);
    outer.update(child).child(&inner)?;
    outer.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&y)?, [17; 4]);
    Ok(())
}

#[test]
fn empty_graphs_and_nodes_do_nothing() -> Result<()> {
    let rig = Rig::new()?;
    let empty = rig.device.graph().build()?;
    empty.launch(&rig.stream)?;
    let (mut none, mut data) = (rig.stream.zeros::<u32>(0)?, rig.stream.zeros(3)?);
    let builder = rig.device.graph();
    builder.child(&empty)?;
    builder.fill(&mut none, 1)?;
    builder.copy(&data.slice(..0), &mut none)?;
    builder.add_callback_with(&mut none, |none| assert!(none.is_empty()))?;
    let node = rig.kernels.increment(&builder, cover(0), &mut none, 0)?;
    let mut graph = builder.build()?;
    graph.launch(&rig.stream)?;
    (rig.kernels).increment(&graph.update(node), cover(3), &mut data, 3)?;
    graph.launch(&rig.stream)?;
    (rig.kernels).increment(&graph.update(node), cover(0), &mut data, 0)?;
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&data)?, [1; 3]);
    Ok(())
}

#[test]
fn replays_order_themselves_against_streams() -> Result<()> {
    let rig = Rig::new()?;
    let (writer, reader) = (rig.device.stream()?, rig.device.stream()?);
    // More buffers than a launch has, which the ledgers take by another path.
    let mut pairs = Vec::new();
    let builder = rig.device.graph();
    for _ in 0..20 {
        let (x, mut y) = (writer.zeros(100)?, writer.zeros(100)?);
        (rig.kernels).add_scalar(&builder, cover(100), &x, &mut y, 1, 100)?;
        pairs.push((x, y));
    }
    let graph = builder.build()?;
    for (round, (x, y)) in (1..).zip(&mut pairs).take(6) {
        delay([&writer, &rig.stream][round as usize % 2])?;
        writer.fill(x, round)?;
        graph.launch(&rig.stream)?;
        writer.fill(x, 1000)?;
        assert_eq!(reader.download(y)?, [round + 1; 100]);
    }
    Ok(())
}

#[test]
fn a_replay_that_conflicts_with_a_guard_is_refused() -> Result<()> {
    let rig = Rig::new()?;
    let mut from = PinnedBuffer::from_slice(&rig.device, &[1, 2])?;
    let mut to = PinnedBuffer::zeros(&rig.device, 2)?;
    let builder = rig.device.graph();
    let copy = builder.copy(&from, &mut to)?;
    let mut graph = builder.build()?;

    let writing = from.write()?;
    assert!(matches!(
        graph.launch(&rig.stream),
        Err(Error::HostAccess { .. })
    ));
    drop(writing);
    let reading = to.read()?;
    assert!(matches!(
        graph.launch(&rig.stream),
        Err(Error::HostAccess { .. })
    ));
    graph.set_enabled(copy, false)?;
    graph.launch(&rig.stream)?;
    rig.stream.synchronize()?;
    assert_eq!(*reading, [0, 0]);
    drop(reading);

    graph.set_enabled(copy, true)?;
    let _reading = from.read()?;
    delay(&rig.stream)?;
    graph.launch(&rig.stream)?;
    assert_eq!(*to.read()?, [1, 2]);
    Ok(())
}

#[test]
fn a_bad_node_is_refused_and_leaves_no_trace() -> Result<()> {
    let rig = Rig::new()?;
    let (builder, kernels) = (rig.device.graph(), &rig.kernels);
    let (x, mut y) = (rig.stream.zeros(3)?, rig.stream.zeros(2)?);
    assert_refused(builder.copy(&x, &mut y), &["3 elements into 2"]);
    assert_refused(builder.add_callback_with(&mut y, |_| {}), &["PinnedBuffer"]);
    assert_refused(
        kernels.increment(&builder, cover(3), &mut y, 3),
        &["n <= data.len()"],
    );
    let too_wide = LaunchConfig::new(1, 2048);
    assert_refused(kernels.increment(&builder, too_wide, &mut y, 2), &["2048"]);
    assert_eq!(
        builder.build()?.to_dot(),
        rig.device.graph().build()?.to_dot()
    );
    Ok(())
}

#[test]
fn another_devices_handles_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    let Some(other) = rig.second_device()? else {
        return Ok(());
    };
    let (builder, far) = (other.graph(), other.stream()?);
    let (mut here, mut there) = (rig.stream.zeros::<u32>(1)?, far.zeros(1)?);
    let words = ["belongs to", &rig.device.to_string()];
    assert_refused(builder.fill(&mut here, 1), &words);
    assert_refused(builder.child(&rig.device.graph().build()?), &words);
    assert_refused(
        rig.kernels.increment(&builder, cover(1), &mut there, 1),
        &words,
    );

    let (nodes, one) = (Nodes::on(&other)?, one_thread());
    assert_eq!(*nodes.module().device(), other);
    builder.fill(&mut there, 4)?;
    let mut out = PinnedBuffer::register(&other, vec![0; 3])?;
    let (mut first, mut rest) = out.split_at_mut(1);
    nodes.gather(&builder, one, Some(&there), None, None, &mut first, 0, 0)?;
    builder.copy(&there, &mut rest.slice_mut(1..))?;
    let graph = builder.build()?;
    assert_refused(graph.launch(&rig.stream), &["the graph belongs to"]);
    assert_refused(graph.upload(&rig.stream), &["the graph belongs to"]);
    graph.launch(&far)?;
    assert_eq!(*out.read()?, [12, 0, 4]);
    Ok(())
}

/// The stand-in's fresh memory is zero, so only its log shows whether HIP set the heap up.
#[test]
fn a_kernel_that_allocates_gets_a_heap_though_it_first_runs_in_a_graph() {
    const TEXT: &str = "extern \"C\" __global__ void take(void** out) { *out = malloc(8); }";
    // HIP 5.2 has no `malloc`.
    if Stack::current() < Some(Stack::Hip6_3) {
        return;
    }
    on_each_stack("gfx90a", |_| {
        let run = || {
            let device = Device::new(0)?;
            let take = Module::compile(&device, TEXT)?.function("take")?;
            let (stream, builder) = (device.stream()?, device.graph());
            let mut out = stream.zeros::<u64>(1)?;
            let standin = Standin::get().unwrap();
            standin.set_logging(true);
            // SAFETY: the kernel writes one pointer.
            unsafe { take.launch(&builder, one_thread(), (&mut out,)) }?;
            builder.build()?.launch(&stream)?;
            stream.synchronize()?;
            let dispatches = standin.take_dispatches();
            let is_set_up = dispatches
                .iter()
                .any(|packet| packet.kernel.ends_with("initHeap"));
            assert!(is_set_up, "{dispatches:?}");
            Ok::<_, Error>(())
        };
        run().unwrap();
    });
}

/// On a remote device, the host's address is not aligned as the device's is.
#[test]
fn a_host_node_never_gets_a_misaligned_slice() -> Result<()> {
    use hip_rt::vector::double4;

    let Rig { device, stream, .. } = &Rig::new()?;
    let (sender, addresses) = std::sync::mpsc::channel();
    let mut refusals = 0;
    for vector in vec![vec![0u8; 4096]; 16] {
        let is_aligned = vector.as_ptr().cast::<double4>().is_aligned();
        let mut pinned = PinnedBuffer::register(device, vector).map_err(hip_rt::Error::from)?;
        let (builder, sender) = (device.graph(), sender.clone());
        let report = move |slice: &mut [double4]| _ = sender.send(slice.as_ptr().is_aligned());
        let added = (pinned.cast_mut::<double4>())
            .and_then(|mut view| builder.add_callback_with(&mut view, report));
        if is_aligned {
            added?;
            builder.build()?.launch(stream)?;
        } else {
            assert_refused(added, &["not aligned to 32"]);
            refusals += 1;
        }
    }
    device.synchronize()?;
    assert_eq!(
        Vec::from_iter(addresses.try_iter()),
        vec![true; 16 - refusals]
    );
    Ok(())
}
