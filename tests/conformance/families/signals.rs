//! Stream writes and waits.

use std::fmt::Debug;
use std::thread;
use std::time::Duration;

use hip_rt::{Condition, Feature, Result, Signal, SignalValue};

use super::offered;
use crate::support::Rig;

/// A stream that waits for `until` goes on at `met`, and not at `unmet`.
fn check<T: SignalValue + PartialEq + Debug>(until: Condition<T>, unmet: T, met: T) -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let Some(go) = offered(device, Feature::Signals, Signal::new(device, unmet))? else {
        return Ok(());
    };
    let done = Signal::new(device, unmet)?;
    stream.wait_value(&go, until)?;
    stream.write_value(&done, met)?;
    thread::sleep(Duration::from_millis(30));
    let early = (done.load()?, stream.is_idle());
    go.store(met)?;
    drop(go);
    assert_eq!((early.0, early.1?), (unmet, false));
    stream.synchronize()?;
    assert_eq!(done.load()?, met);
    Ok(())
}

#[test]
fn a_stream_waits_for_the_host() -> Result<()> {
    check(Condition::AtLeast(5u32), 4, 6)?;
    check(Condition::Equal(5u32), 6, 5)?;
    check(Condition::AnyBit(6u32), 9, 4)?;
    check(Condition::AtLeast(1u64 << 40), u32::MAX.into(), 1 << 41)?;
    check(Condition::Equal(1u64 << 40), 0, 1 << 40)
}

#[test]
fn a_stream_waits_for_another() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let Some(signal) = offered(device, Feature::Signals, Signal::new(device, 0u32))? else {
        return Ok(());
    };
    let writer = device.stream()?;
    crate::support::delay(&writer)?;
    writer.write_value(&signal, 7)?;
    stream.wait_value(&signal, Condition::Equal(7))?;
    stream.synchronize()?;
    assert_eq!(signal.load()?, 7);
    Ok(())
}
