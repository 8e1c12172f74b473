//! What some release of HIP gets wrong, and hip-rt steers round.

use std::time::Duration;
use std::{iter, ptr, thread};

use hip_rt::{Backend, Declared, Device, DevicePtr, Error, PinnedBuffer, Result, Stream};
use hip_rt_testkit::{Stack, on_each_stack};
use hip_sys::{Hip, hipError_t};

use crate::support::{Kernels, Rig, cover};

/// On HIP 7 the thread of callbacks lets go of a graph after each replay. If it is the last to do
/// so, it waits for the queues of the graph's branches, which may be waiting for a callback.
#[test]
fn a_graph_may_be_dropped_while_callbacks_are_behind() -> Result<()> {
    let rig = Rig::new()?;
    let streams: Vec<_> = (0..5).map(|_| rig.device.stream()).collect::<Result<_>>()?;
    let mut counters = [rig.stream.zeros(1)?, rig.stream.zeros(1)?];
    let mut new_graph = || {
        let builder = rig.device.graph();
        for counter in &mut counters {
            rig.kernels.increment(&builder, cover(1), counter, 1)?;
        }
        builder.build()
    };
    // Streams share four queues, and one of these is not in the way of the replay.
    for busy in &streams {
        let graph = new_graph()?;
        busy.add_callback(|| thread::sleep(Duration::from_millis(80)))?;
        graph.launch(&rig.stream)?;
        drop(graph);
        thread::sleep(Duration::from_millis(30));
        // Making a graph releases those that have finished.
        let _next = new_graph()?;
        (streams.iter()).try_for_each(|stream| stream.add_callback(|| ()))?;
        rig.device.synchronize()?;
    }
    assert_eq!(rig.stream.download(&counters[1])?, [5]);
    Ok(())
}

/// Under valgrind, HIP 5.2 reads freed memory here unless events rest before they are used again.
#[test]
fn events_are_recorded_again_and_again() -> Result<()> {
    let rig = Rig::new()?;
    let mut x = rig.stream.zeros::<u32>(1)?;
    for value in 0..300 {
        rig.stream.fill(&mut x, value)?;
        rig.stream.synchronize()?;
        rig.stream.fill(&mut x, value + 1)?;
        rig.stream.record()?.synchronize()?;
    }
    assert_eq!(rig.stream.download(&x)?, [300]);
    Ok(())
}

/// HIP 6.4 crashes if two branches get the hardware queue of the stream that launches. New streams
/// go to the queue that has the fewest, so this leaves one queue nearly empty.
#[test]
fn a_graph_with_branches_replays_on_a_stream_that_has_its_queue_to_itself() {
    if Stack::current() == Some(Stack::Hip6_4) {
        on_each_stack("gfx90a", |_| replay_on_a_lonely_stream().unwrap());
    }
}

fn replay_on_a_lonely_stream() -> Result<()> {
    let rig = Rig::new()?;
    let mut counters = [rig.stream.zeros(1)?, rig.stream.zeros(1)?];
    let (hip, mut streams) = (Hip::load().unwrap(), [ptr::null_mut(); 64]);
    // SAFETY: each stream is new, and the one that is borrowed is never destroyed.
    let lonely = unsafe {
        for stream in &mut streams {
            assert_eq!(
                hip.hipStreamCreateWithFlags(stream, 1),
                Ok(hipError_t::hipSuccess)
            );
        }
        for &stream in streams[..63].iter().skip(3).step_by(4) {
            assert_eq!(hip.hipStreamDestroy(stream), Ok(hipError_t::hipSuccess));
        }
        Stream::from_raw(&rig.device, streams[63].cast())?
    };
    let builder = rig.device.graph();
    for counter in &mut counters {
        rig.kernels.increment(&builder, cover(1), counter, 1)?;
    }
    builder.build()?.launch(&lonely)?;
    assert_eq!(lonely.download(&counters[1])?, [1]);
    Ok(())
}

#[test]
fn every_replay_fills_pinned_memory_and_building_does_not() -> Result<()> {
    let rig = Rig::new()?;
    let mut pinned = PinnedBuffer::<u32>::zeros(&rig.device, 4)?;
    let builder = rig.device.graph();
    builder.fill(&mut pinned, 7)?;
    rig.kernels.increment(&builder, cover(4), &mut pinned, 4)?;
    let graph = builder.build()?;
    assert_eq!(*pinned.read()?, [0; 4]);
    for _ in 0..2 {
        graph.launch(&rig.stream)?;
        assert_eq!(*pinned.read()?, [8; 4]);
    }
    Ok(())
}

/// AMD's libraries ask for the last error after each launch, and take any for their own.
#[test]
fn a_failure_that_was_reported_does_not_stay_with_the_thread() -> Result<()> {
    let rig = Rig::new()?;
    if rig.device.backend() != Backend::Rocm {
        return Ok(());
    }
    let total = rig.device.properties().total_memory as usize;
    let hoard: Result<Vec<_>> = (0..64).map(|_| rig.stream.alloc::<u8>(total / 2)).collect();
    assert!(matches!(hoard, Err(Error::OutOfMemory { .. })));
    // SAFETY: it takes nothing.
    let last = unsafe { Hip::load().unwrap().hipPeekAtLastError() };
    assert_eq!(last, Ok(hipError_t::hipSuccess));
    rig.device.trim()
}

/// Earlier releases abort the process.
#[test]
fn on_hip_7_the_launch_after_a_fault_says_that_the_device_has_failed() {
    if Stack::current() < Some(Stack::Hip7) {
        return;
    }
    on_each_stack("gfx90a", |_| {
        let device = Device::new(0).unwrap();
        let (stream, kernels) = (device.stream().unwrap(), Kernels::load(&device).unwrap());
        let mut data = stream.zeros(1).unwrap();
        let increment = kernels.module().function("increment").unwrap();
        // SAFETY: nothing lies at this address, so the stand-in stops the kernel.
        let faulty =
            unsafe { increment.launch(&stream, cover(1), (DevicePtr::<u32>::null(), 1u32)) };
        let later = iter::repeat_with(|| {
            thread::sleep(Duration::from_millis(10));
            kernels.increment(&stream, cover(1), &mut data, 1)
        });
        // The kernel may fault before its own launch returns.
        let failure = (iter::once(faulty).chain(later).find_map(Result::err)).unwrap();
        assert!(matches!(failure, Error::DeviceFailed { .. }), "{failure}");
        assert!(matches!(
            stream.synchronize(),
            Err(Error::DeviceFailed { .. })
        ));
    });
}
