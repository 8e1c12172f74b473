//! Ordering with very many events, streams or threads.

use std::thread;

use hip_rt::{Emulator, Result, Stream};
use hip_rt_testkit::block_on;

use crate::support::{Gate, Rig, one_thread};

#[test]
fn no_event_waits_for_3_000_later_ones() -> Result<()> {
    let Rig {
        device,
        first: stream,
        ..
    } = &Rig::new(Emulator::new())?;
    let record = |count| {
        (0..count)
            .map(|_| stream.record())
            .collect::<Result<Vec<_>>>()
    };
    let first = Gate::close(stream)?;
    let early = record(12)?;
    let futures: Vec<_> = record(4)?
        .into_iter()
        .map(IntoFuture::into_future)
        .collect();
    let second = Gate::close(stream)?;
    let later = record(3000)?;
    drop(first);

    // Oldest first, since an answer about one event is an answer about all before it.
    for event in &early[..4] {
        event.synchronize()?;
    }
    for event in &early[4..8] {
        while !event.is_finished()? {
            thread::yield_now();
        }
    }
    for event in &early[8..] {
        let other = device.stream()?;
        other.wait(event)?;
        other.synchronize()?;
    }
    futures.into_iter().try_for_each(block_on)?;
    assert!(!later[0].is_finished()?);
    drop(second);
    stream.synchronize()
}

#[test]
fn a_write_follows_each_of_many_reading_streams() -> Result<()> {
    let rig = Rig::new(Emulator::new())?;
    let mut x = rig.first.upload(&[7])?;
    let gate = Gate::close(&rig.first)?;
    let held = rig.first.record()?;
    let mut readers = Vec::new();
    for _ in 0..200 {
        let stream = rig.device.stream()?;
        stream.wait(&held)?;
        readers.push((stream.alloc(1)?, stream));
    }
    for (out, stream) in readers.iter_mut() {
        for _ in 0..2 {
            rig.probes.fetch(&*stream, one_thread(), &x, 0, out)?;
        }
    }
    rig.probes.store(&rig.second, one_thread(), &mut x, 0, 8)?;
    drop(gate);
    assert_eq!(rig.second.download(&x)?, [8]);
    for (out, stream) in &readers {
        assert_eq!(stream.download(out)?, [7]);
    }
    Ok(())
}

/// Each thread's loop takes the ledger of `x` from another's, which may just be using it unlocked.
/// Under Miri this checks the memory orderings, which the ordering model takes as given.
#[test]
fn threads_that_loop_over_one_input_all_precede_its_next_write() -> Result<()> {
    let rounds = if cfg!(miri) { 10 } else { 2000 };
    let device = Emulator::new().device()?;
    let (first, second, writer) = (device.stream()?, device.stream()?, device.stream()?);
    let mut x = first.upload(&[7])?;
    let read = |stream: &Stream| -> Result<_> {
        let mut out = stream.alloc(1)?;
        (0..rounds).try_for_each(|_| stream.copy(&x, &mut out))?;
        Ok(out)
    };
    let outs = thread::scope(|scope| {
        let threads = [&first, &first, &second].map(|on| scope.spawn(move || read(on)));
        threads.map(|thread| thread.join().unwrap())
    });
    writer.fill(&mut x, 8)?;
    assert_eq!(writer.download(&x)?, [8]);
    for out in outs {
        assert_eq!(writer.download(&out?)?, [7]);
    }
    Ok(())
}
