//! Streams order themselves.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hip_rt::{PinnedBuffer, Priority, Result};

use crate::support::{Gate, Rig, cover, delay, iota};

#[test]
fn a_read_follows_a_write() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let mut data = stream.upload(&[1; 1000])?;
    delay(stream)?;
    kernels.increment(stream, cover(10), &mut data.slice_mut(500..510), 10)?;
    assert_eq!(device.stream()?.download(&data.slice(509..511))?, [2, 1]);
    Ok(())
}

#[test]
fn a_write_follows_every_reader() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let mut data = stream.upload(&iota(1000))?;
    let read_late = |value| {
        let reader = device.stream()?;
        let mut copy = reader.alloc(1000)?;
        delay(&reader)?;
        kernels.add_scalar(&reader, cover(1000), &data, &mut copy, value, 1000)?;
        Ok((copy, reader))
    };
    let copies = (0..3).map(read_late).collect::<Result<Vec<_>>>()?;
    stream.fill(&mut data, 0)?;
    for (value, (copy, _)) in (0..).zip(&copies) {
        assert!(stream.download(copy)?.into_iter().eq(value..value + 1000));
    }
    Ok(())
}

#[test]
fn a_write_follows_a_write() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let (other, mut data) = (device.stream()?, stream.zeros::<u64>(4)?);
    delay(stream)?;
    stream.fill(&mut data.slice_mut(..3), u64::MAX)?;
    other.fill(&mut data.slice_mut(2..), 0)?;
    device.synchronize()?;
    assert_eq!(stream.download(&data)?, [u64::MAX, u64::MAX, 0, 0]);
    Ok(())
}

#[test]
fn three_streams_hand_data_on_with_no_waits_written() -> Result<()> {
    let Rig {
        device,
        stream: up,
        kernels,
        ..
    } = &Rig::new()?;
    let (compute, down) = (device.stream()?, device.stream()?);
    const LEN: u32 = 100_000;
    let mut host = vec![0; LEN as usize];
    let mut result = host.clone();
    for round in 0..1000 {
        let (input, base) = if round % 2 == 0 {
            host.fill(round);
            (up.upload(&host)?, round)
        } else {
            (up.zeros(host.len())?, 0)
        };
        let mut output = compute.alloc(host.len())?;
        kernels.add_scalar(&compute, cover(LEN), &input, &mut output, round + 1, LEN)?;
        down.download_into(&output, &mut result)?;
        // All are equal if the slice equals itself shifted, which `memcmp` finds quickly.
        assert!(
            result[0] == base + round + 1 && result[1..] == result[..result.len() - 1],
            "round {round}"
        );
    }
    Ok(())
}

#[test]
fn threads_share_a_stream_and_a_buffer() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let input = stream.upload(&iota(100))?;
    let mut output = stream.zeros::<u32>(400)?;
    thread::scope(|scope| {
        for (index, mut part) in (0..).zip(output.chunks_mut(100)) {
            let (input, own) = (&input, device.stream().unwrap());
            scope.spawn(move || {
                kernels
                    .add_scalar(&own, cover(100), input, &mut part, 100 * index, 100)
                    .unwrap();
                for turn in 0..300 {
                    let stream = if turn % 3 == 0 { &own } else { stream };
                    kernels
                        .increment(stream, cover(100), &mut part, 100)
                        .unwrap();
                }
            });
        }
    });
    assert!(stream.download(&output)?.into_iter().eq(300..700));
    Ok(())
}

#[test]
fn a_dropped_stream_finishes_its_work() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let mut data = stream.zeros::<u32>(1)?;
    let priorities = [Priority::Low, Priority::Normal, Priority::High];
    for priority in priorities.into_iter().cycle().take(300) {
        let brief = device.stream_with_priority(priority)?;
        assert_eq!(brief.priority(), priority);
        kernels.increment(&brief, cover(1), &mut data, 1)?;
    }
    let crowd = (0..20)
        .map(|_| device.stream())
        .collect::<Result<Vec<_>>>()?;
    crowd
        .into_iter()
        .try_for_each(|brief| kernels.increment(&brief, cover(1), &mut data, 1))?;
    // This destroys most of them, while the buffer still names the last.
    device.synchronize()?;
    assert_eq!(stream.download(&data)?, [320]);
    Ok(())
}

#[test]
fn queries_and_drops_do_not_wait() -> Result<()> {
    let Rig { device, .. } = &Rig::new()?;
    let stream = device.stream()?;
    assert!(stream.is_idle()?);
    let gate = Gate::close(&stream)?;
    let event = stream.record()?;
    assert!(!stream.is_idle()?);
    drop(stream);
    assert!(!event.is_finished()?);
    drop(gate);
    device.synchronize()?;
    assert!(event.is_finished()?);
    Ok(())
}

/// When one thread's wait ends, HIP 5 forgets what another has queued meanwhile.
#[test]
fn other_threads_that_wait_or_free_end_none_of_1_000_waits_early() -> Result<()> {
    const LEN: u32 = 2048;
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let mut counts = PinnedBuffer::zeros(device, LEN as usize)?;
    let is_done = AtomicBool::new(false);
    let mut count = || -> Result<_> {
        for round in 1..=1000 {
            kernels.increment(stream, cover(LEN), &mut counts, LEN)?;
            thread::yield_now();
            kernels.increment(stream, cover(LEN), &mut counts, LEN)?;
            thread::yield_now();
            if counts.read()?[LEN as usize - 1] != 2 * round {
                return Ok(Some(round));
            }
        }
        Ok(None)
    };
    let repeat = |call: &dyn Fn() -> Result<()>| {
        while !is_done.load(Relaxed) {
            call().unwrap();
            thread::yield_now();
        }
    };
    let free = || stream.alloc::<u8>(1).map(drop).and_then(|()| device.trim());
    let stale_round = thread::scope(|scope| {
        scope.spawn(|| repeat(&|| stream.synchronize()));
        scope.spawn(|| repeat(&|| stream.synchronize()));
        scope.spawn(|| repeat(&free));
        let stale_round = count();
        is_done.store(true, Relaxed);
        stale_round
    })?;
    assert_eq!(stale_round, None);
    Ok(())
}
