//! The vendor's memory pools.

use hip_rt::{Feature, MemoryPool, Result};

use super::offered;
use crate::support::{Gate, Rig, assert_refused, cover};

const LEN: usize = 1 << 18;
const BYTES: usize = 4 * LEN;

#[test]
fn a_pool_reuses_memory_and_gives_it_back() -> Result<()> {
    let rig = Rig::new()?;
    let Some(pool) = offered(
        &rig.device,
        Feature::MemoryPools,
        MemoryPool::new(&rig.device),
    )?
    else {
        return Ok(());
    };
    for round in 0..100 {
        let mut data = pool.alloc::<u32>(&rig.stream, LEN)?;
        rig.stream.fill(&mut data, round)?;
        assert_eq!(rig.stream.download(&data.slice(LEN - 1..))?, [round]);
    }
    let stats = pool.stats()?;
    assert_eq!(stats.used_bytes, 0);
    assert!(
        (BYTES..50 * BYTES).contains(&stats.reserved_bytes),
        "{stats:?}"
    );
    pool.trim_to(0)?;
    assert_eq!(pool.stats()?.reserved_bytes, 0);
    assert!(pool.alloc::<u32>(&rig.stream, 0)?.is_empty());
    assert_refused(
        pool.alloc::<u32>(&rig.stream, usize::MAX),
        &["out of memory"],
    );
    if let Some(other) = rig.second_device()? {
        assert_refused(pool.alloc::<u32>(&other.stream()?, 1), &["memory pool"]);
    }
    Ok(())
}

#[test]
fn work_keeps_a_pooled_buffer_and_the_buffer_its_pool() -> Result<()> {
    let rig = Rig::new()?;
    let Some(pool) = offered(
        &rig.device,
        Feature::MemoryPools,
        MemoryPool::new(&rig.device),
    )?
    else {
        return Ok(());
    };
    let (late, mut out) = (rig.device.stream()?, rig.stream.zeros(8)?);
    let mut data = pool.alloc::<u32>(&rig.stream, LEN)?;
    rig.stream.fill(&mut data, 1)?;
    rig.stream.synchronize()?;
    let gate = Gate::close(&late)?;
    rig.kernels
        .add_scalar(&late, cover(8), &data, &mut out, 2, 8)?;
    let address = data.address();
    drop(data);
    let next = pool.alloc::<u32>(&rig.stream, LEN)?;
    assert_ne!(next.address(), address);
    drop((pool, gate));
    assert_eq!(rig.stream.download(&out)?, [3; 8]);
    drop(next);
    rig.device.trim()?;
    rig.assert_usable()
}

#[test]
fn the_default_pool_is_one_pool_that_outlives_its_handles() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let Some(pool) = offered(device, Feature::MemoryPools, MemoryPool::default_of(device))? else {
        return Ok(());
    };
    let (raw, before) = (pool.as_raw(), pool.stats()?.used_bytes);
    drop(pool);
    device.trim()?;
    let (pool, twin) = (
        MemoryPool::default_of(device)?,
        MemoryPool::default_of(device)?,
    );
    assert_eq!(pool.as_raw(), raw);
    let mut data = pool.alloc::<u32>(stream, LEN)?;
    stream.fill(&mut data, 4)?;
    assert_eq!(stream.download(&data.slice(LEN - 1..))?, [4]);
    assert_eq!(twin.stats()?.used_bytes, before + BYTES);
    drop(data);
    assert_eq!(pool.stats()?.used_bytes, before);
    Ok(())
}
