//! Timed launches, and masks of compute units.

use std::thread;
use std::time::{Duration, Instant};

use hip_rt::{Feature, Result, Stream};

use super::offered;
use crate::support::{Gate, Rig, assert_refused, cover};

#[test]
fn a_timed_launch_leaves_out_its_wait_for_other_streams() -> Result<()> {
    let rig = Rig::new()?;
    let (other, mut data) = (rig.device.stream()?, rig.stream.zeros(1000)?);
    let gate = Gate::close(&other)?;
    other.fill(&mut data, 5)?;
    let time = rig
        .kernels
        .increment(&rig.stream.timed(), cover(1000), &mut data, 1000)?;
    thread::sleep(Duration::from_millis(100));
    let opened = Instant::now();
    drop(gate);
    let elapsed = time.elapsed()?;
    assert!(
        elapsed > Duration::ZERO && elapsed <= opened.elapsed(),
        "{elapsed:?}"
    );
    assert_eq!(rig.stream.download(&data)?, [6; 1000]);

    let nothing = rig
        .kernels
        .increment(&rig.stream.timed(), cover(0), &mut data, 0)?;
    assert_eq!(nothing.elapsed()?, Duration::ZERO);
    Ok(())
}

#[test]
fn a_masked_stream_works_and_its_mask_goes_with_it() -> Result<()> {
    let rig = Rig::new()?;
    let (device, count) = (&rig.device, rig.device.properties().compute_units);
    let Some(masked) = offered(
        device,
        Feature::ComputeUnitMasks,
        device.stream_on_compute_units([count - 1, 0]),
    )?
    else {
        return Ok(());
    };
    assert_eq!(masked.compute_units()?, [0, count - 1]);
    let mut data = rig.stream.upload(&[1, 2])?;
    rig.kernels.increment(&masked, cover(2), &mut data, 2)?;
    drop(masked);
    assert_eq!(rig.stream.download(&data)?, [2, 3]);
    for _ in 0..20 {
        assert_eq!(device.stream_on_compute_units([1])?.compute_units()?, [1]);
        assert_eq!(device.stream()?.compute_units()?.len(), count as usize);
    }
    let raw = device.stream_on_compute_units([1])?.into_raw()?;
    // SAFETY: nothing destroys the stream.
    let adopted = unsafe { Stream::from_raw(device, raw) }?;
    assert_eq!(adopted.compute_units()?, [1]);
    assert_refused(device.stream_on_compute_units([]), &["at least one"]);
    assert_refused(
        device.stream_on_compute_units([count]),
        &["no compute unit"],
    );
    device.synchronize()
}
