//! Advice and prefetches.

use hip_rt::placement::{Advice, Location};
use hip_rt::{Backend, Feature, ManagedBuffer, Result};

use super::offered;
use crate::support::{Rig, assert_refused, cover, iota};

#[test]
fn hints_change_where_memory_is_but_not_what_it_holds() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, here) = (&rig.stream, Location::Device(0));
    let mut data = ManagedBuffer::from_slice(&rig.device, &iota(4096))?;
    if offered(
        &rig.device,
        Feature::MemoryAdvice,
        data.advise(Advice::ReadMostly(true)),
    )?
    .is_none()
    {
        return Ok(());
    }
    data.advise(Advice::PreferredLocation(Some(Location::Host)))?;
    data.advise(Advice::AccessedBy(here))?;
    stream.prefetch(&data, here)?;
    rig.kernels
        .increment(stream, cover(4096), &mut data, 4096)?;
    stream.synchronize()?;
    let advised = data.placement()?;
    for undo in [
        Advice::ReadMostly(false),
        Advice::PreferredLocation(None),
        Advice::NotAccessedBy(here),
    ] {
        data.advise(undo)?;
    }
    stream.prefetch(&data.slice(1024..), Location::Host)?;
    assert_eq!(*data.read()?, iota(4097)[1..]);
    let undone = data.placement()?;
    assert_eq!((undone.is_read_mostly, undone.preferred), (false, None));
    if rig.device.backend() == Backend::Cuda {
        assert_eq!(
            (
                advised.is_read_mostly,
                advised.preferred,
                advised.last_prefetch
            ),
            (true, Some(Location::Host), Some(here))
        );
    }

    stream.prefetch(&data.slice(..0), here)?;
    assert_refused(
        stream.prefetch(&data, Location::Device(1 << 32)),
        &["no device"],
    );
    assert_refused(
        stream.prefetch(&stream.zeros::<u8>(8)?, here),
        &["ManagedBuffer"],
    );
    Ok(())
}
