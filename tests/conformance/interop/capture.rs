//! Graphs of a foreign library's work.

use std::panic::{self, AssertUnwindSafe};
use std::{ptr, thread};

use hip_rt::placement::Advice;
use hip_rt::{Declared, Feature, Graph, LaunchConfig, ManagedBuffer, Result, Stream};

use super::vendor::{GLOBAL_CAPTURE, Vendor};
use crate::graphs::{Nodes, SLOW, one_thread};
use crate::support::{Rig, assert_refused, cover, delay};

fn vendor(rig: &Rig) -> Option<Vendor> {
    let feature = Feature::Capture;
    rig.has(feature, || {
        rig.device.capture((), |_, ()| panic!("it cannot"))
    });
    // SAFETY: the handle is not used, since the device takes none.
    rig.has(feature, || unsafe {
        Graph::from_raw(&rig.device, ptr::null_mut(), ())
    });
    Vendor::with(rig, feature)
}

#[test]
fn captured_work_replays_alone_and_between_our_nodes() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let nodes = Nodes::on(&rig.device)?;
    let function = nodes.function("gather")?.as_raw()?;
    let (mut x, mut y) = (rig.stream.upload(&[1])?, rig.stream.zeros(1)?);
    let (captured, answer) = rig.device.capture((&x, &mut y), |raw, pointers| {
        // SAFETY: the kernel reads one element and writes one, and `nodes` outlives the replays.
        unsafe { vendor.gather(function, raw, pointers, (0, SLOW)) };
        42
    })?;
    assert_eq!((answer, rig.stream.download(&y)?), (42, vec![0]));
    delay(&rig.stream)?;
    rig.stream.fill(&mut x, 2)?;
    captured.launch(&rig.device.stream()?)?;
    assert_eq!(rig.stream.download(&y)?, [6]);

    let builder = rig.device.graph();
    builder.fill(&mut rig.stream.zeros(1)?, 1u32)?;
    nodes.gather(
        &builder,
        one_thread(),
        Some(&y),
        None,
        None,
        &mut x,
        0,
        SLOW,
    )?;
    let child = builder.child(&captured)?;
    rig.kernels.increment(&builder, cover(1), &mut y, 1)?;
    let mut graph = builder.build()?;
    drop(captured);
    rig.device.trim()?;
    for (enabled, expected) in [(true, 55), (false, 56), (true, 505)] {
        graph.set_enabled(child, enabled)?;
        graph.launch(&rig.stream)?;
        assert_eq!(rig.stream.download(&y)?, [expected]);
    }
    Ok(())
}

#[test]
fn a_graph_may_have_many_captured_nodes_among_its_own() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let nodes = Nodes::on(&rig.device)?;
    let function = nodes.function("gather")?.as_raw()?;
    let (mut x, mut y) = (rig.stream.zeros::<u32>(1)?, rig.stream.zeros(1)?);
    let (triple, ()) = rig.device.capture((&x, &mut y), |raw, pointers| {
        // SAFETY: the kernel reads one element and writes one, and `nodes` outlives the replays.
        unsafe { vendor.gather(function, raw, pointers, (0, 0)) };
    })?;
    let (graph, ()) = Graph::from_fn(&rig.device, |stream| {
        rig.kernels.increment(stream, cover(1), &mut x, 1)?;
        (0..19).try_for_each(|_| {
            triple.launch(stream)?;
            rig.kernels.add_scalar(stream, cover(1), &y, &mut x, 1, 1)
        })
    })?;
    assert_eq!(rig.replayed(&graph, &x)?, [3u32.pow(20) / 2]);
    Ok(())
}

#[test]
fn a_library_may_capture_on_several_streams() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let nodes = Nodes::on(&rig.device)?;
    let function = nodes.function("gather")?.as_raw()?;
    let (mut data, side) = (
        rig.stream.zeros::<u32>(5)?,
        rig.current(|| vendor.new_stream(0)),
    );
    // SAFETY: each kernel reads one of the five elements and writes another, and the side stream
    // forks from the captured one and joins it again.
    let (graph, ()) = rig.device.capture(&mut data, |raw, data| unsafe {
        let step = |stream, from, to, delay| {
            let pointers = (data.wrapping_add(from).cast_const(), data.wrapping_add(to));
            vendor.gather(function, stream, pointers, (1, delay));
        };
        step(raw, 0, 1, SLOW);
        vendor.follow(side, raw);
        step(raw, 1, 2, 0);
        step(side, 1, 3, SLOW);
        vendor.follow(raw, side);
        step(raw, 3, 4, 0);
    })?;
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&data)?, [0, 1, 4, 4, 13]);
    // SAFETY: it has no work.
    rig.current(|| unsafe { vendor.destroy_stream(side) });
    Ok(())
}

#[test]
fn the_device_stays_usable_during_a_capture_and_frees_afterwards() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let cached = || rig.device.memory_stats().device.cached_bytes;
    // Otherwise `x` may be cut from a larger allocation, and keep the rest of that cached.
    rig.device.trim()?;
    let (device, mut x) = (&rig.device, rig.stream.zeros::<u32>(4)?);
    let image = rig.image();
    let churn = || -> Result<()> {
        let streams = (0..12).map(|_| device.stream());
        for stream in streams.collect::<Result<Vec<_>>>()? {
            assert_eq!(stream.download(&stream.zeros::<u8>(3 << 20)?)?[0], 0);
        }
        drop(hip_rt::Module::from_bytes(device, image)?);
        device.synchronize()?;
        device.trim()
    };
    let (graph, churned) = device.capture(&mut x, |raw, x| {
        // SAFETY: it has four elements.
        unsafe { vendor.fill(x, 9, 4, raw) };
        thread::scope(|scope| scope.spawn(churn).join().unwrap())?;
        churn().map(|()| cached())
    })?;
    assert!(churned? >= 3 << 20);
    device.trim()?;
    assert_eq!(cached(), 0);
    graph.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&x)?, [9; 4]);
    Ok(())
}

#[test]
fn a_capture_may_be_empty_or_panic() -> Result<()> {
    let rig = Rig::new()?;
    if vendor(&rig).is_none() {
        return Ok(());
    }
    let (empty, ()) = rig.device.capture((), |_, ()| {})?;
    empty.launch(&rig.stream)?;
    let panicking = || {
        rig.device
            .capture((), |_, ()| panic!("this panic is meant"))
    };
    assert!(panic::catch_unwind(AssertUnwindSafe(panicking)).is_err());
    rig.assert_usable()?;
    rig.device.trim()?;
    assert_eq!(rig.device.memory_stats().device.cached_bytes, 0);
    Ok(())
}

fn build_and_change_a_graph(rig: &Rig) -> Result<()> {
    let (kernels, one) = (&rig.kernels, LaunchConfig::new(1, 1));
    let (builder, mut x) = (rig.device.graph(), rig.stream.alloc(1)?);
    let node = kernels.increment(&builder, one, &mut x, 1)?;
    let mut graph = builder.build()?;
    graph.upload(&rig.stream)?;
    kernels.increment(&graph.update(node), one, &mut x, 0)?;
    graph.launch(&rig.stream)?;
    drop(graph);
    rig.stream.synchronize()?;
    // This frees the first.
    rig.device.graph().build().map(drop)
}

#[test]
fn another_librarys_own_capture_survives_our_allocations() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let (mut x, foreign) = (
        rig.stream.zeros::<u32>(4)?,
        rig.current(|| vendor.new_stream(0)),
    );
    let (address, mut raw) = (x.address() as *mut u32, ptr::null_mut());
    let managed = ManagedBuffer::<u8>::zeros(&rig.device, 4096)?;
    rig.device.trim()?;
    // SAFETY: the stream is live throughout, and the graph writes only the elements of `x`.
    let graph = unsafe {
        rig.current(|| vendor.begin_capture(foreign, GLOBAL_CAPTURE));
        let refused = Stream::from_raw(&rig.device, foreign);
        let allocated = rig.stream.alloc::<u8>(1 << 20);
        let built = build_and_change_a_graph(&rig);
        // Later releases of HIP may refuse this, but the capture must go on.
        _ = managed.advise(Advice::ReadMostly(true));
        rig.current(|| {
            vendor.fill(address, 3, 4, foreign);
            vendor.end_capture(foreign, &mut raw);
        });
        assert_refused(refused, &["capturing"]);
        allocated?;
        built?;
        let graph = Graph::from_raw(&rig.device, raw, &mut x)?;
        rig.current(|| {
            vendor.destroy_graph(raw);
            vendor.destroy_stream(foreign);
        });
        graph
    };
    graph.launch(&rig.stream)?;
    assert_eq!(rig.device.stream()?.download(&x)?, [3; 4]);

    if rig.device.supports(Feature::CooperativeLaunch) {
        let (builder, grid) = (rig.device.graph(), LaunchConfig::new(1, 4).cooperative());
        builder.child(&graph)?;
        rig.kernels.increment(&builder, grid, &mut x, 4)?;
        builder.build()?.launch(&rig.stream)?;
        assert_eq!(rig.stream.download(&x)?, [4; 4]);
    }
    Ok(())
}
