//! The cache of dropped memory.

use hip_rt::{PinnedBuffer, Result};

use crate::support::{Gate, Rig, delay};

const MIB: usize = 1 << 20;

#[test]
fn dropped_memory_is_reused_until_it_is_trimmed() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    device.trim()?;
    let before = device.memory_stats().device;
    let address = stream.zeros::<u8>(MIB)?.address();
    for _ in 0..100 {
        assert_eq!(stream.zeros::<f32>(MIB / 4 - 3)?.address(), address);
    }
    let after = device.memory_stats().device;
    assert_eq!(
        (after.misses - before.misses, after.hits - before.hits),
        (1, 100)
    );
    assert_eq!(
        (after.in_use_bytes, after.cached_bytes),
        (before.in_use_bytes, MIB)
    );
    device.trim()?;
    assert_eq!(device.memory_stats().device.cached_bytes, 0);
    Ok(())
}

#[test]
fn the_excess_over_the_cap_goes_at_the_next_synchronize() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    device.trim()?;
    let usual = device.memory_stats().device.limit_bytes;
    device.set_cache_limit(2 * MIB);
    drop(
        (0..5)
            .map(|_| stream.zeros::<u8>(MIB))
            .collect::<Result<Vec<_>>>()?,
    );
    let dropped = device.memory_stats().device.cached_bytes;
    stream.synchronize()?;
    let kept = device.memory_stats().device.cached_bytes;
    device.set_cache_limit(usual);
    assert_eq!((dropped, kept), (5 * MIB, 2 * MIB));
    Ok(())
}

#[test]
fn dropping_never_waits_and_a_busy_block_is_passed_over() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let other = device.stream()?;
    device.trim()?;
    let mut buffer = stream.alloc::<u8>(MIB)?;
    let address = buffer.address();

    let gate = Gate::close(stream)?;
    stream.fill(&mut buffer, 1)?;
    drop(buffer);
    let elsewhere = other.alloc::<u8>(MIB)?;
    assert_ne!(elsewhere.address(), address);
    assert_eq!(stream.alloc::<u8>(MIB)?.address(), address);
    assert!(!stream.is_idle()?, "something waited");
    drop(gate);
    Ok(())
}

#[test]
fn a_recycled_block_is_zeroed_after_its_last_owners_work() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let other = device.stream()?;
    device.trim()?;
    // Enough busy blocks of one size that the allocator must take one of them.
    let mut dirty = (0..3)
        .map(|_| stream.alloc::<u8>(16 * MIB))
        .collect::<Result<Vec<_>>>()?;
    let addresses: Vec<_> = dirty.iter().map(|buffer| buffer.address()).collect();
    let mut pinned = PinnedBuffer::<u8>::zeros(device, MIB)?;
    delay(stream)?;
    dirty
        .iter_mut()
        .try_for_each(|buffer| stream.fill(&mut buffer.slice_mut(..MIB), 0xff))?;
    stream.fill(&mut pinned, 0xff)?;
    drop((dirty, pinned));

    let zeros = other.zeros::<u8>(16 * MIB)?;
    let pinned = PinnedBuffer::<u8>::zeros(device, MIB)?;
    assert!(addresses.contains(&zeros.address()));
    device.synchronize()?;
    assert!(other.download(&zeros.slice(..MIB))? == vec![0; MIB]);
    assert!(*pinned.read()? == vec![0; MIB]);
    Ok(())
}
