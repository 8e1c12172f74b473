//! Virtual memory.

use hip_rt::{Feature, GrowableBuffer, Pitched, Result};

use super::offered;
use crate::support::{Rig, assert_refused, cover, delay};

/// Past the first page of every runtime.
const LONG: usize = 3 << 18;

#[test]
fn a_buffer_grows_in_place_under_work_in_flight() -> Result<()> {
    let rig = Rig::new()?;
    let (device, stream, late) = (&rig.device, &rig.stream, rig.device.stream()?);
    let Some(mut data) = offered(
        device,
        Feature::VirtualMemory,
        GrowableBuffer::<u32>::new(device, 1 << 24),
    )?
    else {
        return Ok(());
    };
    let address = data.address();
    assert!(data.is_empty());
    data.resize(stream, 100, 1)?;
    delay(&late)?;
    rig.kernels.increment(&late, cover(100), &mut data, 100)?;
    data.resize(stream, LONG, 5)?;
    data.resize(stream, 2 * LONG, 7)?;
    assert_eq!(data.address(), address);
    rig.kernels
        .increment(stream, cover(2), &mut data.slice_mut(LONG - 1..), 2)?;

    let mut expected = [vec![2; 100], vec![5; LONG - 100], vec![7; LONG]].concat();
    (expected[LONG - 1], expected[LONG]) = (6, 8);
    assert!(stream.download(&data)? == expected);
    if let Some(other) = rig.second_device()? {
        let mut copy = other.stream()?.alloc(data.len())?;
        stream.copy(&data, &mut copy)?;
        assert!(other.stream()?.download(&copy)? == expected);
    }

    data.resize(stream, 1, 0)?;
    data.resize(stream, 3, 9)?;
    assert_eq!(stream.download(&data)?, [2, 9, 9]);
    assert_refused(data.resize(stream, data.max_len() + 1, 0), &["max_len"]);
    assert_eq!(data.len(), 3);
    Ok(())
}

#[test]
fn a_buffer_takes_memory_only_as_it_grows_and_gives_it_back() -> Result<()> {
    const BYTES: u64 = 32 << 20;
    let Rig { device, stream, .. } = &Rig::new()?;
    device.trim()?;
    let (before, most) = (
        device.free_memory()?,
        2 * device.properties().total_memory as usize,
    );
    let Some(mut data) = offered(
        device,
        Feature::VirtualMemory,
        GrowableBuffer::<u8>::new(device, most),
    )?
    else {
        return Ok(());
    };
    assert!(device.free_memory()? > before - BYTES / 2);
    assert_refused(data.resize(stream, most, 0), &["out of memory"]);
    data.resize(stream, BYTES as usize, 0)?;
    assert!(device.free_memory()? < before - BYTES / 2);
    drop(data);
    device.trim()?;
    assert!(device.free_memory()? > before - BYTES / 2);
    assert_refused(
        GrowableBuffer::<u32>::new(device, usize::MAX),
        &["out of memory"],
    );
    // The most that is passed on to a driver. Whatever it answers, the device goes on.
    drop(GrowableBuffer::<u8>::new(device, 1 << 47));
    device.trim()?;
    Ok(())
}

#[test]
fn graphs_and_pitched_work_span_the_memory_of_two_resizes() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let Some(mut data) = offered(
        device,
        Feature::VirtualMemory,
        GrowableBuffer::new(device, LONG),
    )?
    else {
        return Ok(());
    };
    data.resize(stream, 1, 0)?;
    data.resize(stream, LONG, 0)?;
    let (builder, mut copy) = (device.graph(), stream.alloc(LONG)?);
    builder.fill(&mut data, 7u32)?;
    builder.copy(&data, &mut copy)?;
    builder.build()?.launch(stream)?;
    assert!(stream.download(&copy)? == vec![7; LONG]);

    let pitch = LONG / 4;
    stream.fill_pitched(&mut Pitched::new(&mut *data, (1, 4), pitch)?, 0)?;
    let rows = stream.download_pitched(&Pitched::new(&*data, (2, 4), pitch)?)?;
    assert_eq!(rows, [0, 7].repeat(4));
    Ok(())
}

#[test]
fn a_buffer_is_an_argument_like_any_other() -> Result<()> {
    let rig = Rig::new()?;
    let (device, stream) = (&rig.device, &rig.stream);
    let made = GrowableBuffer::new(device, 9);
    let Some(mut x) = offered(device, Feature::VirtualMemory, made)? else {
        return Ok(());
    };
    let mut y = GrowableBuffer::new(device, 9)?;
    x.resize(stream, 1, 3.0f32)?;
    y.resize(stream, 1, 1.0f32)?;
    let saxpy = rig.module()?.function("saxpy")?;
    // SAFETY: it touches the first element of each.
    unsafe { saxpy.launch(stream, cover(1), (2.0f32, &x, Some(&mut y), 1u32)) }?;
    assert_eq!(stream.download(&y)?, [7.0]);
    Ok(())
}
