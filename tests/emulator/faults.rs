//! After a kernel faults, every wait returns, and other devices go on.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use hip_rt::{Emulator, PinnedBuffer, Result};

use crate::support::{FOREVER, Gate, Observer, Rig, assert_fault, one_thread};

const REPORT: &[&str] = &["`store`", "out-of-bounds write", "thread (0, 0, 0)"];

#[test]
fn every_kind_of_wait_returns_the_fault() -> Result<()> {
    type Wait = fn(&Rig, &mut PinnedBuffer<u32>) -> Result<()>;
    let waits: [Wait; 8] = [
        |rig, _| rig.first.synchronize(),
        |rig, _| rig.device.synchronize(),
        |rig, _| rig.first.record()?.synchronize(),
        |rig, host| rig.second.download(host).map(drop),
        |_, host| host.read().map(drop),
        |_, host| host.write().map(drop),
        |rig, _| loop {
            assert!(!rig.first.is_idle()?);
        },
        |rig, _| thread::scope(|scope| scope.spawn(|| rig.first.synchronize()).join().unwrap()),
    ];
    for wait in waits {
        let rig = Rig::new(Emulator::new())?;
        let mut host = PinnedBuffer::zeros(&rig.device, 1)?;
        rig.fault(&rig.first)?;
        rig.first.fill(&mut host, 1)?;
        assert_fault(wait(&rig, &mut host), REPORT);
        assert_fault(rig.device.stream(), REPORT);
        assert_fault(rig.second.zeros::<u8>(1), REPORT);
    }
    Ok(())
}

#[test]
fn a_sleeping_future_is_woken_by_a_fault() -> Result<()> {
    struct Signal(mpsc::Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            _ = self.0.send(());
        }
    }
    let rig = Rig::new(Emulator::new())?;
    let mut gate = Some(Gate::close(&rig.first)?);
    rig.fault(&rig.first)?;
    let mut future = pin!(rig.first.download_async(&rig.first.zeros::<u32>(1)?)?);
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Signal(sender)));
    loop {
        if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            assert_fault(outcome, REPORT);
            return Ok(());
        }
        if woken.try_recv().is_err() {
            drop(gate.take());
            woken.recv_timeout(FOREVER).expect("the future hangs");
        }
    }
}

#[test]
fn work_behind_a_fault_never_runs_and_is_dropped() -> Result<()> {
    struct PanicsWhenDropped;
    impl Drop for PanicsWhenDropped {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }
    let (emulator, observer) = Observer::watch(Emulator::new());
    let rig = Rig::new(emulator)?;
    let gate = Gate::close(&rig.first)?;
    rig.fault(&rig.first)?;
    let (sender, receiver) = mpsc::channel();
    let captures = (PanicsWhenDropped, rig.first.zeros::<u8>(1)?);
    rig.first.add_callback(move || _ = sender.send(captures))?;
    drop((rig, gate));
    let outcome = receiver.recv_timeout(FOREVER).map(drop);
    assert_eq!(outcome, Err(mpsc::RecvTimeoutError::Disconnected));
    assert_eq!(observer.faults_by_the_end().len(), 1);
    Ok(())
}

fn two_devices() -> Result<[Rig; 2]> {
    let devices = Emulator::new().targets(["gfx90a"; 2]).devices()?;
    Ok([Rig::on(&devices[0])?, Rig::on(&devices[1])?])
}

#[test]
fn a_stream_that_follows_a_faulting_device_fails_too() -> Result<()> {
    let [faulty, follower] = two_devices()?;
    let gate = Gate::close(&faulty.first)?;
    faulty.fault(&faulty.first)?;
    follower.first.wait(&faulty.first.record()?)?;
    drop(gate);
    assert_fault(follower.first.synchronize(), &["waits for", "`store`"]);
    Ok(())
}

/// The healthy device's caches get blocks that the failed one never finished with.
#[test]
fn another_device_goes_on_whatever_it_had_lent() -> Result<()> {
    for lent in [1, 100] {
        let [faulty, healthy] = two_devices()?;
        faulty.device.enable_peer_access(&healthy.device)?;
        faulty.fault(&faulty.first)?;
        let mut buffers = Vec::new();
        for _ in 0..lent {
            let mut host = PinnedBuffer::<u32>::zeros(&healthy.device, 2)?;
            let mut on_device = healthy.first.alloc::<u32>(2)?;
            for memory in [&mut *host, &mut *on_device] {
                faulty
                    .probes
                    .store(&faulty.first, one_thread(), memory, 0, 1)?;
            }
            buffers.push((host, on_device));
        }
        assert_fault(faulty.first.synchronize(), REPORT);
        drop(buffers);
        healthy.assert_usable()?;
        healthy.device.trim()?;
    }
    Ok(())
}
