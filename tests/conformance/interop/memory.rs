//! Memory that something else allocated.

use std::ptr;
use std::sync::Arc;

use hip_rt::{DeviceBuffer, Feature, Result};

use super::vendor::Vendor;
use crate::support::{Gate, Rig, assert_refused, cover, delay, iota};

#[test]
fn the_owner_outlives_our_work() -> Result<()> {
    let rig = Rig::new()?;
    let owner = Arc::new(rig.stream.upload(&iota(100))?);
    let (address, other) = (owner.address() + 40, rig.device.stream()?);
    // SAFETY: the owner keeps the memory, and is not used until it is the only one again.
    let adopt = || unsafe { DeviceBuffer::from_raw_parts(&rig.stream, address, 90, owner.clone()) };
    if !rig.has(Feature::ForeignMemory, adopt) {
        return Ok(());
    }
    let mut buffer = adopt()?;
    rig.device.trim()?;
    let gate = Gate::close(&other)?;
    rig.kernels.increment(&other, cover(90), &mut buffer, 90)?;
    drop(buffer);
    // Making a graph is one of the calls that release what has finished.
    let builder = rig.device.graph();
    builder.add_callback(|| {})?;
    builder.build()?;
    assert_eq!(Arc::strong_count(&owner), 2);
    drop(gate);
    rig.device.synchronize()?;
    assert_eq!(Arc::strong_count(&owner), 1);
    let expected: Vec<_> = (0..10).chain(11..101).collect();
    assert_eq!(rig.stream.download(&owner)?, expected);
    Ok(())
}

#[test]
fn our_work_follows_the_foreign_work_that_filled_it() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = Vendor::with(&rig, Feature::ForeignMemory) else {
        return Ok(());
    };
    let (raw, mut memory) = (rig.stream.as_raw()?, ptr::null_mut());
    // SAFETY: the fill and the buffer stay within the allocation, which is freed last.
    unsafe {
        rig.current(|| vendor.allocate(&mut memory, 400));
        delay(&rig.stream)?;
        rig.current(|| vendor.fill(memory, 6, 100, raw));
        let buffer = DeviceBuffer::<u32>::from_raw_parts(&rig.stream, memory as u64, 100, ())?;
        assert_eq!(rig.device.stream()?.download(&buffer)?, [6; 100]);
        drop(buffer);
        rig.device.synchronize()?;
        rig.current(|| vendor.free(memory));
    }
    Ok(())
}

#[test]
fn what_is_not_the_devices_memory_is_refused() -> Result<()> {
    let rig = Rig::new()?;
    let (buffer, host) = (rig.stream.zeros::<u32>(128)?, [0u32; 4]);
    // SAFETY: each is refused or empty.
    let adopt = |at, len| unsafe { DeviceBuffer::<u32>::from_raw_parts(&rig.stream, at, len, ()) };
    if !rig.has(Feature::ForeignMemory, || adopt(0, 0)) {
        return Ok(());
    }
    assert!(adopt(0, 0)?.is_empty());
    assert_refused(adopt(buffer.address() + 2, 1), &["not aligned to 4"]);
    for (address, len) in [
        (0, 1),
        (host.as_ptr() as u64, 4),
        (u64::MAX - 3, 2),
        (buffer.address(), 1 << 40),
        (buffer.address(), usize::MAX),
    ] {
        assert_refused(adopt(address, len), &["are in the memory of"]);
    }
    if let Some(other) = rig.second_device()? {
        let far = other.stream()?.zeros::<u32>(1)?;
        assert_refused(adopt(far.address(), 1), &["only 0 of the 4 bytes"]);
    }
    rig.assert_usable()
}
