//! The waits and events that ordering costs, read from the calls that reach the driver.

use std::collections::{BTreeSet, HashMap};

use hip_rt::{DeviceBuffer, Emulator, EmulatorCall, PinnedBuffer, Result};

use crate::support::{Gate, Log, Rig, one_thread};

const BATCHES: usize = 40;
const LEN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Upload,
    Compute,
    Download,
}

/// A batch at one stage.
type Task = (Stage, usize);

/// Operations, numbered in the order of their submission.
type Operations = BTreeSet<usize>;

/// For each copy and launch, all the others that the driver was told to finish first.
fn actual_order(calls: &[EmulatorCall]) -> Vec<Operations> {
    let mut streams = HashMap::<_, Operations>::new();
    let (mut events, mut order) = (HashMap::new(), Vec::new());
    for call in calls {
        let stream = streams.entry(call.stream).or_default();
        match call.name {
            "record_event" => _ = events.insert(call.event, stream.clone()),
            "wait_event" => stream.extend(&events[&call.event]),
            "copy" | "launch" => {
                order.push(stream.clone());
                stream.insert(order.len() - 1);
            }
            name => assert!(!name.starts_with("synchronize"), "the host waited"),
        }
    }
    order
}

/// The least that must come first: the same stream's tasks, and those that share a buffer.
fn needed_order(tasks: &[Task], buffers: usize) -> Vec<Operations> {
    let mut order: Vec<Operations> = Vec::new();
    for &(stage, batch) in tasks {
        let mut before = Operations::new();
        for (index, &(other_stage, other_batch)) in tasks[..order.len()].iter().enumerate() {
            let adjacent = (stage as u8).abs_diff(other_stage as u8) == 1;
            if stage == other_stage || (adjacent && batch % buffers == other_batch % buffers) {
                before.insert(index);
                before.extend(&order[index]);
            }
        }
        order.push(before);
    }
    order
}

/// Submits the tasks to three streams that are all held back, so no wait is skipped by luck.
fn assert_no_needless_wait(tasks: &[Task], buffers: usize) -> Result<()> {
    let log = Log::default();
    let rig = Rig::new(log.watch(Emulator::new()))?;
    let (up, compute, down) = (&rig.first, &rig.second, &rig.device.stream()?);
    let values: Vec<u32> = (0..(BATCHES * LEN) as u32).collect();
    let source = PinnedBuffer::from_slice(&rig.device, &values)?;
    let mut results = PinnedBuffer::zeros(&rig.device, BATCHES)?;
    let allocate = |len| {
        (0..buffers)
            .map(|_| up.alloc(len))
            .collect::<Result<Vec<_>>>()
    };
    let (mut inputs, mut outputs): (Vec<DeviceBuffer<u32>>, _) = (allocate(LEN)?, allocate(1)?);

    let gates = [Gate::close(up)?, Gate::close(compute)?, Gate::close(down)?];
    log.take();
    for &(stage, batch) in tasks {
        let (input, output) = (&mut inputs[batch % buffers], &mut outputs[batch % buffers]);
        match stage {
            Stage::Upload => up.copy(&source.slice(batch * LEN..(batch + 1) * LEN), input)?,
            Stage::Compute => rig.probes.fetch(compute, one_thread(), input, 1, output)?,
            Stage::Download => down.copy(output, &mut results.slice_mut(batch..=batch))?,
        }
    }
    let (actual, needed) = (actual_order(&log.take()), needed_order(tasks, buffers));
    drop(gates);
    assert_eq!(actual.len(), tasks.len());
    for (task, (actual, needed)) in tasks.iter().zip(actual.iter().zip(&needed)) {
        assert_eq!(actual, needed, "{task:?}");
    }
    let expected: Vec<_> = values.into_iter().skip(1).step_by(LEN).collect();
    assert_eq!(*results.read()?, expected);
    Ok(())
}

const STAGES: [Stage; 3] = [Stage::Upload, Stage::Compute, Stage::Download];

#[test]
fn a_buffered_pipeline_has_no_needless_wait() -> Result<()> {
    let batches = (0..BATCHES).flat_map(|batch| STAGES.map(|stage| (stage, batch)));
    let tasks: Vec<_> = batches.collect();
    [1, 2, 3, BATCHES]
        .into_iter()
        .try_for_each(|buffers| assert_no_needless_wait(&tasks, buffers))
}

#[test]
fn a_breadth_first_pipeline_has_no_needless_wait() -> Result<()> {
    let stages = STAGES.map(|stage| (0..BATCHES).map(move |batch| (stage, batch)));
    assert_no_needless_wait(&stages.into_iter().flatten().collect::<Vec<_>>(), BATCHES)
}

fn count(calls: &[EmulatorCall], name: &str) -> usize {
    calls.iter().filter(|call| call.name == name).count()
}

/// Uploads on one stream, and reads the result 10,000 times on `readers` others in turn.
fn calls_of_reading(readers: usize) -> Result<Vec<EmulatorCall>> {
    let log = Log::default();
    let rig = Rig::new(log.watch(Emulator::new()))?;
    let lane = |_| Ok((rig.device.stream()?, rig.first.alloc(1)?));
    let mut lanes = (0..readers).map(lane).collect::<Result<Vec<_>>>()?;
    let weights = rig.first.upload(&[1; LEN])?;
    for launch in 0..10_000 {
        let (stream, out) = &mut lanes[launch % readers];
        rig.probes.fetch(&*stream, one_thread(), &weights, 0, out)?;
    }
    rig.device.synchronize()?;
    Ok(log.take())
}

#[test]
fn launches_that_only_share_reads_cost_no_event_each() -> Result<()> {
    for readers in [1, 2] {
        let calls = calls_of_reading(readers)?;
        assert_eq!(count(&calls, "launch"), 10_000);
        let events = count(&calls, "record_event");
        // One launch in 1,024 gets one, as do the first few after the upload.
        assert!((9..=25).contains(&events), "{events} events");
        assert!(count(&calls, "wait_event") <= readers);
    }
    Ok(())
}
