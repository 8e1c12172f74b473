//! Events: waiting for them, timing with them, and awaiting them.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use hip_rt::Result;
use hip_rt_testkit::block_on;

use crate::support::{Gate, Rig, cover, delay, iota};

#[test]
fn a_stream_waits_for_an_event() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let (other, done) = (device.stream()?, Arc::new(AtomicBool::new(false)));
    delay(stream)?;
    let flag = Arc::clone(&done);
    stream.add_callback(move || flag.store(true, SeqCst))?;
    other.wait(&stream.record()?)?;
    other.synchronize()?;
    assert!(done.load(SeqCst));
    Ok(())
}

#[test]
fn an_event_does_not_wait_for_later_work() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let _zeros = stream.zeros::<u8>(1 << 20)?;
    let event = stream.record()?;
    let gate = Gate::close(stream)?;
    event.synchronize()?;
    assert!(event.is_finished()? && !stream.is_idle()?);
    drop(gate);
    Ok(())
}

#[test]
fn elapsed_times_add_up() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let step = || {
        let _zeros = stream.zeros::<u8>(8 << 20)?;
        stream.record()
    };
    let (start, middle, end) = (step()?, step()?, step()?);
    let whole = end.elapsed_since(&start)?;
    let (first, second) = (middle.elapsed_since(&start)?, end.elapsed_since(&middle)?);
    assert!(first > Duration::ZERO && second > Duration::ZERO);
    assert!(
        whole >= first.max(second),
        "{whole:?} from {first:?} and {second:?}"
    );
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    Ok(())
}

#[test]
fn threads_record_and_wait_at_once() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let work = || -> Result<Vec<u32>> {
        let (own, mut data) = (device.stream()?, stream.zeros(1)?);
        for turn in 0..100 {
            kernels.increment(stream, cover(1), &mut data, 1)?;
            let event = stream.record()?;
            own.wait(&event)?;
            if turn % 10 == 0 {
                event.synchronize()?;
                assert!(event.is_finished()?);
            }
        }
        own.download(&data)
    };
    thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(work)) {
            assert_eq!(thread.join().unwrap()?, [100]);
        }
        Ok(())
    })
}

#[test]
fn futures_wake_after_short_and_long_waits() -> Result<()> {
    let Rig {
        stream, kernels, ..
    } = &Rig::new()?;
    block_on(async {
        let mut data = stream.upload(&iota(50_000))?;
        stream.record()?.await?;
        assert!(stream.is_idle()?);

        delay(stream)?;
        let before = stream.download_async(&data)?;
        kernels.increment(stream, cover(50_000), &mut data, 50_000)?;
        let (after, event) = (stream.download_async(&data)?, stream.record()?);
        (&event).await?;
        assert!(event.is_finished()?);
        assert!(after.await?.into_iter().eq(1..=50_000));
        assert!(before.await? == iota(50_000));
        assert!(stream.download_async(&data.slice(..0))?.await?.is_empty());
        Ok(())
    })
}

#[test]
fn a_cancelled_download_is_harmless() -> Result<()> {
    let rig = Rig::new()?;
    let data = rig.stream.upload(&iota(50_000))?;
    let gate = Gate::close(&rig.stream)?;
    {
        let mut download = pin!(rig.stream.download_async(&data)?);
        // Long enough for it to hand over to the background thread.
        for _ in 0..3 {
            assert!(
                download
                    .as_mut()
                    .poll(&mut Context::from_waker(Waker::noop()))
                    .is_pending()
            );
            thread::sleep(Duration::from_millis(1));
        }
    }
    drop((data, gate));
    rig.assert_usable()
}
