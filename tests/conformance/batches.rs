//! Many copies in one call.

use hip_rt::{DeviceBuffer, Feature, GrowableBuffer, PinnedBuffer, Result};

use crate::support::{Rig, assert_refused, cover, delay, iota};

#[test]
fn random_batches_equal_copies_on_the_host_and_keep_their_order() -> Result<()> {
    const LEN: usize = 600;
    let rig = Rig::new()?;
    let (late, mut random) = (rig.device.stream()?, fastrand::Rng::with_seed(3));
    let (mut source, mut target) = (late.upload(&iota(LEN as u32))?, late.zeros(LEN)?);
    let mut expected = vec![0; LEN];
    for round in 1..=6 {
        delay(&late)?;
        (rig.kernels).increment(&late, cover(LEN as u32), &mut source, LEN as u32)?;
        let size = random.usize(1..40);
        let mut pairs = Vec::new();
        for (mut to, expected) in target.chunks_mut(size).zip(expected.chunks_mut(size)) {
            // Sources may overlap, and a target may be left out.
            let start = random.usize(..=LEN - to.len());
            if random.bool() {
                (expected.iter_mut().zip(start as u32 + round..)).for_each(|(at, n)| *at = n);
                pairs.push((source.slice(start..start + to.len()), to));
            } else {
                rig.stream
                    .copy_batch([(source.slice(..0), to.slice_mut(..0))])?;
            }
        }
        rig.stream.copy_batch(pairs)?;
        assert_eq!(late.download(&target)?, expected);
    }
    Ok(())
}

#[test]
fn a_batch_takes_every_kind_of_memory() -> Result<()> {
    let rig = Rig::new()?;
    let far = rig.device.backend().devices()?.pop().unwrap().stream()?;
    let source = rig.stream.upload(&[1, 2, 3])?;
    let mut pinned = PinnedBuffer::<u32>::zeros(&rig.device, 3)?;
    let (mut near, mut other) = (rig.stream.zeros(3)?, far.zeros(3)?);
    let targets = [&mut *pinned, &mut *near, &mut *other];
    rig.stream.copy_batch(targets.map(|to| (&*source, to)))?;
    assert_eq!(*pinned.read()?, [1, 2, 3]);
    assert_eq!(rig.stream.download(&near)?, [1, 2, 3]);
    assert_eq!(far.download(&other)?, [1, 2, 3]);

    if rig.device.supports(Feature::VirtualMemory) {
        const LONG: usize = 3 << 19;
        let mut grown = GrowableBuffer::new(&rig.device, 2 * LONG)?;
        grown.resize(&rig.stream, 3, 5)?;
        grown.resize(&rig.stream, LONG, 6)?;
        let mut whole = rig.stream.zeros(LONG)?;
        rig.stream.copy_batch([
            (grown.slice(..3), &mut *near),
            (grown.slice(..), &mut *whole),
        ])?;
        assert_eq!(rig.stream.download(&near)?, [5; 3]);
        assert!(rig.stream.download(&whole)? == [vec![5; 3], vec![6; LONG - 3]].concat());
    }
    Ok(())
}

#[test]
fn one_bad_pair_stops_the_whole_batch() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let (source, mut target) = (stream.upload(&[7u8; 4])?, stream.zeros(5)?);
    let pairs = target.chunks_mut(4).map(|to| (&*source, to));
    assert_refused(stream.copy_batch(pairs), &["copy_batch", "4", "1"]);
    assert_eq!(stream.download(&target)?, [0; 5]);
    stream.copy_batch(Vec::<(DeviceBuffer<u8>, DeviceBuffer<u8>)>::new())
}
