//! Graphs from code that is written for a stream: what becomes a node, and what is refused.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use hip_rt::library::Call;
use hip_rt::{
    Condition, DeviceBuffer, DeviceSlice, Emulator, Error, Feature, Graph, MultiLaunch,
    PinnedBuffer, Pitched, Result, Signal, Stream,
};

use super::{Mailbox, one_thread};
use crate::support::{Gate, Rig, assert_refused, cover, iota};

impl Rig {
    pub fn plus(
        &self,
        stream: &Stream,
        x: &DeviceSlice<u32>,
        value: u32,
    ) -> Result<DeviceBuffer<u32>> {
        let (mut sums, n) = (stream.alloc(x.len())?, x.len() as u32);
        (self.kernels).add_scalar(stream, cover(n), x, &mut sums, value, n)?;
        Ok(sums)
    }

    pub fn replayed(&self, graph: &Graph, output: &DeviceSlice<u32>) -> Result<Vec<u32>> {
        graph.launch(&self.stream)?;
        self.stream.download(output)
    }
}

#[test]
fn nothing_runs_until_a_replay_and_each_reads_its_inputs_anew() -> Result<()> {
    let rig = Rig::new()?;
    let mut x = rig.stream.upload(&[1, 2])?;
    let (graph, y) = Graph::from_fn(&rig.device, |stream| {
        rig.kernels.increment(stream, cover(2), &mut x, 2)?;
        rig.plus(stream, &rig.plus(stream, &x, 10)?, 100)
    })?;
    assert_eq!(rig.stream.download(&x)?, [1, 2]);
    assert_eq!(rig.replayed(&graph, &y)?, [112, 113]);
    assert_eq!(rig.replayed(&graph, &y)?, [113, 114]);
    rig.stream.fill(&mut x, 7)?;
    assert_eq!(rig.replayed(&graph, &y)?, [118, 118]);
    assert!(graph.to_dot().contains("add_scalar") && graph.to_dot().contains("1 -> 2;"));
    Ok(())
}

#[test]
fn every_kind_of_queued_call_becomes_a_node() -> Result<()> {
    let rig = Rig::new()?;
    let mut counter = rig.stream.zeros::<u32>(1)?;
    let count = |stream: &Stream| rig.kernels.increment(stream, cover(1), &mut counter, 1);
    let (child, ()) = Graph::from_fn(&rig.device, count)?;
    let mut result = PinnedBuffer::<u32>::zeros(&rig.device, 12)?;

    let (graph, ()) = Graph::from_fn(&rig.device, |stream| {
        let mut all = stream.zeros::<u32>(12)?;
        let mut host = vec![1, 2];
        stream.upload_into(&host, &mut all.slice_mut(..2))?;
        host.fill(0);
        stream.fill(&mut all.slice_mut(2..5).cast_mut::<[u32; 3]>()?, [3, 4, 5])?;
        let mut grid = stream.zeros_pitched::<u32>([1, 2])?;
        stream.fill_pitched(&mut grid, 0x0606_0606)?;
        stream.copy_pitched(&grid, &mut Pitched::packed(all.slice_mut(5..7), [1, 2])?)?;
        child.launch(stream)?;
        stream.copy_batch(
            [&*counter; 2]
                .into_iter()
                .zip(all.slice_mut(7..9).chunks_mut(1)),
        )?;
        let together = MultiLaunch::new();
        (rig.kernels).increment(&together.on(stream), cover(1), &mut all.slice_mut(9..), 1)?;
        together.launch()?;
        let (clone, mut last) = (stream.clone(), all.slice_mut(11..));
        thread::scope(|scope| {
            scope
                .spawn(move || clone.fill(&mut last, 9))
                .join()
                .unwrap()
        })?;
        stream.copy(&all, &mut result)
    })?;
    for replays in 1..=2 {
        graph.launch(&rig.stream)?;
        let sixes = 0x0606_0606;
        assert_eq!(
            *result.read()?,
            [1, 2, 3, 4, 5, sixes, sixes, replays, replays, 1, 0, 9]
        );
    }
    Ok(())
}

#[test]
fn signals_become_nodes() -> Result<()> {
    let rig = Rig::new()?;
    if rig.has(Feature::Signals, || Signal::new(&rig.device, 0u32)) {
        let signal = Signal::new(&rig.device, 0u32)?;
        let (graph, ()) = Graph::from_fn(&rig.device, |stream| {
            stream.write_value(&signal, 4)?;
            stream.wait_value(&signal, Condition::Equal(4))
        })?;
        assert_eq!(signal.load()?, 0);
        graph.launch(&rig.stream)?;
        rig.stream.synchronize()?;
        assert_eq!(signal.load()?, 4);
    }
    Ok(())
}

#[test]
fn copies_of_a_variable_keep_its_module_loaded() -> Result<()> {
    let rig = Rig::new()?;
    let (graph, out) = Graph::from_fn(&rig.device, |stream| {
        let mut out = stream.alloc::<u32>(3)?;
        for (index, mut slot) in out.chunks_mut(1).enumerate() {
            let module = Mailbox::on(&rig.device)?;
            match index {
                0 => module.mailbox().upload(stream, &5)?,
                1 => stream.copy_to_global(&stream.upload(&[6u32])?, &module.mailbox())?,
                _ => module.post(stream, one_thread(), 7)?,
            }
            stream.copy_from_global(&module.mailbox(), &mut slot)?;
        }
        Ok(out)
    })?;
    rig.device.synchronize()?;
    rig.device.trim()?;
    assert_eq!(rig.replayed(&graph, &out)?, [5, 6, 7]);
    Ok(())
}

#[test]
fn a_call_that_needs_a_result_now_is_refused_and_so_is_all_use_afterwards() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, event) = (rig.stream.upload(&iota(2))?, rig.stream.record()?);
    let (graph, leaked) = Graph::from_fn(&rig.device, |stream| {
        let refusals = [
            stream.download(&x).map(drop),
            stream.download(&x.slice(..0)).map(drop),
            stream.download_async(&x).map(drop),
            stream.synchronize(),
            stream.is_idle().map(drop),
            stream.record().map(drop),
            stream.wait(&event),
            stream.add_callback(|| unreachable!()),
            stream.as_raw().map(drop),
            stream.lend(&x, |_, _| unreachable!()),
            stream.compute_units().map(drop),
            rig.kernels
                .increment(&stream.timed(), cover(2), &mut x, 2)
                .map(drop),
        ];
        for refusal in refusals {
            assert_refused(refusal, &["needs work to run now", "only records a graph"]);
        }
        rig.kernels.increment(stream, cover(2), &mut x, 2)?;
        Ok(stream.clone())
    })?;
    let refusals = [
        leaked.alloc::<u8>(1).map(drop),
        leaked.alloc::<u8>(0).map(drop),
        leaked.upload_into(&[8, 8], &mut x),
        leaked.fill(&mut x, 8),
        leaked.fill(&mut x.slice_mut(..0), 8),
        leaked.copy(&rig.stream.zeros(2)?, &mut x),
        rig.kernels.increment(&leaked, cover(2), &mut x, 2),
        rig.kernels.increment(&leaked, cover(0), &mut x, 0),
        graph.launch(&leaked),
        graph.upload(&leaked),
        leaked.download(&x).map(drop),
        leaked.synchronize(),
    ];
    for refusal in refusals {
        assert_refused(refusal, &["its closure has returned"]);
    }
    assert_eq!(rig.replayed(&graph, &x)?, [1, 2]);
    Ok(())
}

#[test]
fn other_streams_and_the_host_cannot_overtake_what_was_recorded() -> Result<()> {
    let rig = Rig::new()?;
    let (now, mut staging) = (
        &rig.stream,
        PinnedBuffer::from_slice(&rig.device, &[1u32, 2])?,
    );
    let (mut x, mut result) = (now.zeros::<u32>(4)?, PinnedBuffer::zeros(&rig.device, 2)?);
    let (graph, ()) = Graph::from_fn(&rig.device, |stream| {
        let mut temporary = stream.alloc::<u32>(2)?;
        let early = now.fill(&mut temporary, 1);
        stream.copy(&staging, &mut x.slice_mut(..2))?;
        stream.copy(&x.slice(1..3), &mut result)?;
        let together = MultiLaunch::new();
        (rig.kernels).increment(&together.on(now), cover(1), &mut x.slice_mut(..1), 1)?;
        let refusals = [
            early,
            together.launch(),
            staging.write().map(drop),
            result.read().map(drop),
            now.download(&x).map(drop),
            now.upload_into(&[5], &mut x.slice_mut(2..3)),
            rig.kernels
                .increment(now, cover(1), &mut x.slice_mut(..1), 1),
        ];
        for refusal in refusals {
            assert_refused(refusal, &["ahead of work", "graph is recording"]);
        }
        assert_eq!(*staging.read()?, [1, 2]);
        now.fill(&mut x.slice_mut(3..), 9)?;
        assert_eq!(now.download(&x.slice(2..))?, [0, 9]);
        Ok(())
    })?;
    assert_eq!(rig.replayed(&graph, &x)?, [1, 2, 0, 9]);
    assert_eq!(*result.read()?, [2, 0]);
    Ok(())
}

#[test]
fn a_launch_cannot_overtake_what_was_recorded_for_its_modules_variables() -> Result<()> {
    let rig = Rig::new()?;
    let (module, mut out) = (Mailbox::on(&rig.device)?, rig.stream.zeros(1)?);
    Graph::from_fn(&rig.device, |stream| {
        module.post(stream, one_thread(), 7)?;
        let early = module.collect(&rig.stream, one_thread(), &mut out);
        assert_refused(early, &["ahead of work"]);
        Ok(())
    })
    .map(drop)
}

#[test]
fn a_multi_launch_beside_a_recording_still_queues_all_or_nothing() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, mut y) = (rig.stream.zeros::<u32>(1)?, rig.stream.zeros::<u32>(1)?);
    Graph::from_fn(&rig.device, |stream| {
        stream.fill(&mut y, 5)?;
        let together = MultiLaunch::new();
        for target in [&mut x, &mut y] {
            (rig.kernels).increment(&together.on(&rig.stream), cover(1), target, 1)?;
        }
        assert_refused(together.launch(), &["ahead of work"]);
        Ok(())
    })?;
    assert_eq!(rig.stream.download(&x)?, [0]);
    Ok(())
}

#[test]
fn a_librarys_code_is_refused_the_stream_that_records_it() -> Result<()> {
    let rig = Rig::new()?;
    if !rig.has(Feature::Capture, || rig.device.capture((), |_, ()| ())) {
        return Ok(());
    }
    let module = Mailbox::on(&rig.device)?;
    let recorded = Graph::from_fn(&rig.device, |stream| {
        Call::new(&rig.device, "nested").lend(stream, |_| module.mailbox().upload(stream, &1))
    });
    assert!(matches!(recorded, Err(Error::InCallback)));
    Ok(())
}

#[test]
fn a_copy_from_a_device_out_of_reach_is_refused() -> Result<()> {
    let devices = Emulator::new().targets(["gfx90a"; 2]).devices()?;
    let far = devices[1].stream()?.upload(&[1u32])?;
    let record = |stream: &Stream| stream.copy(&far, &mut stream.alloc(1)?);
    assert_refused(Graph::from_fn(&devices[0], record), &["peer access"]);
    Ok(())
}

#[test]
fn an_update_changes_later_replays_only() -> Result<()> {
    let rig = Rig::new()?;
    let step = |stream: &Stream, first: u32, links: u32| {
        (0..links).try_fold(stream.upload(&[first])?, |x, _| rig.plus(stream, &x, links))
    };
    let (mut graph, first) = Graph::from_fn(&rig.device, |stream| step(stream, 0, 9))?;
    let mut outputs = vec![(first, 81)];
    let gate = Gate::close(&rig.stream)?;
    graph.launch(&rig.stream)?;
    for (first, links) in [(1, 9), (1, 9), (2, 12), (3, 0), (4, 9)] {
        let output = graph.update_from_fn(|stream| step(stream, first, links))?;
        graph.launch(&rig.stream)?;
        outputs.push((output, first + links * links));
    }
    drop(gate);
    for (output, expected) in outputs {
        assert_eq!(rig.stream.download(&output)?, [expected]);
    }
    Ok(())
}

#[test]
fn a_failed_update_leaves_the_graph_as_it_was() -> Result<()> {
    let rig = Rig::new()?;
    let step = |stream: &Stream, first| rig.plus(stream, &stream.upload(&[first])?, first);
    let (mut graph, y) = Graph::from_fn(&rig.device, |stream| step(stream, 1))?;

    let failed = graph.update_from_fn(|stream| stream.download(&step(stream, 2)?));
    assert_refused(failed, &["`download`"]);
    let panics = |stream: &Stream| step(stream, 3).map(|_| panic::resume_unwind(Box::new(())));
    assert!(panic::catch_unwind(AssertUnwindSafe(|| graph.update_from_fn::<()>(panics))).is_err());
    assert_eq!(rig.replayed(&graph, &y)?, [2]);

    let mut stray = None;
    let failed = graph.update_from_fn(|stream| {
        stray = Some(stream.upload(&[4u32])?);
        stream.synchronize()
    });
    assert!(failed.is_err());
    assert_refused(
        graph.launch(&rig.stream),
        &["failed `update_from_fn`", "drop it"],
    );
    assert_refused(
        graph.clone().launch(&rig.stream),
        &["failed `update_from_fn`"],
    );
    assert_refused(
        rig.device.graph().child(&graph),
        &["failed `update_from_fn`"],
    );
    drop(stray);
    assert_eq!(rig.replayed(&graph, &y)?, [2]);
    Ok(())
}

#[test]
fn a_built_graph_can_be_updated_and_then_forgets_its_nodes() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, builder) = (rig.stream.zeros::<u32>(2)?, rig.device.graph());
    let node = builder.fill(&mut x, 1)?;
    let mut graph = builder.build()?;
    graph.set_enabled(node, false)?;
    assert_eq!(rig.replayed(&graph, &x)?, [0, 0]);
    graph.update_from_fn(|stream| stream.fill(&mut x, 1))?;
    assert_eq!(rig.replayed(&graph, &x)?, [1, 1]);
    graph.update_from_fn(|_| Ok(()))?;
    assert_refused(graph.set_enabled(node, true), &["another graph's"]);
    graph.launch(&rig.stream)
}
