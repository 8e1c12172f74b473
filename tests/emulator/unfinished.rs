//! Work that its owner walks away from: by a panic, by `mem::forget`, or by dropping a future.
//!
//! Each case runs under many adversaries, and must leave neither a race nor memory freed in use.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::task::{Context, Waker};

use hip_rt::{Emulator, PinnedBuffer, Result};

use crate::support::{Observer, Rig, one_thread};

fn check(case: impl Fn(&Rig) -> Result<()>) -> Result<()> {
    for seed in 0..8 {
        let (emulator, observer) = Observer::watch(Emulator::new().seed(seed));
        let rig = Rig::new(emulator)?;
        case(&rig)?;
        // These take over whatever was dropped, and then it is all freed.
        let mut host = PinnedBuffer::<u32>::zeros(&rig.device, 4)?;
        let fresh = rig.second.zeros(4)?;
        rig.second.copy(&fresh, &mut host)?;
        assert_eq!(*host.read()?, [0u32; 4]);
        drop((host, fresh));
        rig.device.trim()?;
        rig.assert_usable()?;
        drop(rig);
        let faults = observer.faults_by_the_end();
        assert!(faults.is_empty(), "seed {seed}: {faults:?}");
    }
    Ok(())
}

#[test]
fn a_panic_drops_everything_while_it_is_in_use() -> Result<()> {
    check(|rig| {
        let unwound = panic::catch_unwind(AssertUnwindSafe(|| -> Result<()> {
            let stream = rig.device.stream()?;
            let mut x = stream.upload(&[1; 4])?;
            let mut registered = PinnedBuffer::register(&rig.device, vec![2; 4])?;
            rig.probes.store(&stream, one_thread(), &mut x, 0, 5)?;
            stream.copy(&x, &mut registered)?;
            let mut other = PinnedBuffer::<u32>::zeros(&rig.device, 4)?;
            let _guard = other.write()?;
            panic::resume_unwind(Box::new("on purpose"))
        }));
        assert!(unwound.is_err());
        Ok(())
    })
}

#[test]
fn forgotten_guards_and_views_change_nothing() -> Result<()> {
    check(|rig| {
        let mut host = PinnedBuffer::from_slice(&rig.device, &[1; 4])?;
        mem::forget(host.write()?);
        let mut tail = host.slice_mut(1..);
        rig.probes
            .store(&rig.first, one_thread(), &mut tail, 0, 2)?;
        #[expect(clippy::forget_non_drop, reason = "a view must never need its `Drop`")]
        mem::forget(tail);
        mem::forget(host.read()?);
        rig.probes
            .store(&rig.second, one_thread(), &mut host, 2, 3)?;
        assert_eq!(*host.read()?, [1, 2, 3, 1]);
        mem::forget(host.write()?);
        Ok(())
    })
}

#[test]
fn forgotten_owners_only_leak() -> Result<()> {
    let rig = Rig::new(Emulator::new().seed(0))?;
    let (stream, mut x) = (rig.device.stream()?, rig.first.upload(&[1, 2])?);
    mem::forget(stream.download_async(&x)?);
    rig.probes.store(&stream, one_thread(), &mut x, 0, 3)?;
    mem::forget((stream.record()?, stream));
    assert_eq!(rig.second.download(&x)?, [3, 2]);
    mem::forget(x);
    rig.device.trim()?;
    rig.assert_usable()
}

#[test]
fn a_future_can_be_dropped_at_any_point() -> Result<()> {
    for polls in 0..3 {
        check(|rig| {
            let x = rig.first.upload(&[7u32; 4])?;
            let mut download = pin!(rig.first.download_async(&x)?);
            let mut context = Context::from_waker(Waker::noop());
            _ = (0..polls).any(|_| download.as_mut().poll(&mut context).is_ready());
            Ok(())
        })?;
    }
    Ok(())
}
