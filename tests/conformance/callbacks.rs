//! Host functions in a stream.

use std::panic;
use std::sync::mpsc;

use hip_rt::{Error, PinnedBuffer, Result};

use crate::support::{Rig, delay};

#[test]
fn callbacks_run_in_order_before_synchronize_returns() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let (sender, receiver) = mpsc::channel();
    delay(stream)?;
    for number in 0..10 {
        let sender = sender.clone();
        stream.add_callback(move || sender.send(number).unwrap())?;
    }
    stream.synchronize()?;
    assert!(receiver.try_iter().eq(0..10));
    Ok(())
}

#[test]
fn a_callback_may_panic() -> Result<()> {
    struct PanicsAgain;
    impl Drop for PanicsAgain {
        fn drop(&mut self) {
            panic::resume_unwind(Box::new(()));
        }
    }
    let rig = Rig::new()?;
    rig.stream
        .add_callback(|| panic::resume_unwind(Box::new(PanicsAgain)))?;
    rig.assert_usable()
}

#[test]
fn a_callback_may_drop_anything() -> Result<()> {
    let rig = Rig::new()?;
    let (device, stream) = (&rig.device, &rig.stream);
    device.synchronize()?;
    let in_use = device.memory_stats().device.in_use_bytes;
    let resources = (
        stream.zeros::<u8>(1 << 20)?,
        PinnedBuffer::register(device, vec![0u8; 1 << 16])?,
        rig.module()?,
        device.stream()?,
        stream.record()?,
    );
    stream.add_callback(move || drop(resources))?;
    device.synchronize()?;
    assert_eq!(device.memory_stats().device.in_use_bytes, in_use);
    rig.assert_usable()
}

#[test]
fn a_callback_cannot_submit_or_wait() -> Result<()> {
    let rig = Rig::new()?;
    let (device, own) = (rig.device.clone(), rig.device.stream()?);
    let (event, pinned) = (rig.stream.record()?, PinnedBuffer::<u8>::zeros(&device, 1)?);
    let (sender, receiver) = mpsc::channel();
    rig.stream.add_callback(move || {
        let results = [
            own.zeros::<u8>(1).map(drop),
            own.synchronize(),
            own.record().map(drop),
            event.synchronize(),
            pinned.read().map(drop),
            device.stream().map(drop),
            device.synchronize(),
            device.trim(),
        ];
        sender.send(results).unwrap();
    })?;
    rig.stream.synchronize()?;
    for result in receiver.recv().unwrap() {
        assert!(matches!(result, Err(Error::InCallback)), "{result:?}");
    }
    rig.assert_usable()
}
