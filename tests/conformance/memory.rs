//! Device buffers: transfers, fills, views and casts.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hip_rt::{Error, Pod, Result, Stream};

use crate::support::{Rig, assert_refused, cover, iota};

#[test]
fn transfers_of_any_size_round_trip() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let mut data = vec![0u8; (37 << 20) + 5];
    fastrand::Rng::with_seed(1).fill(&mut data);
    // Around the size of a staging chunk, and enough of them for several threads.
    for len in [
        1,
        7,
        4096,
        (4 << 20) - 1,
        4 << 20,
        (4 << 20) + 1,
        data.len(),
    ] {
        let host = &data[data.len() - len..];
        let buffer = stream.upload(host)?;
        assert!(
            stream.download(&buffer)? == host,
            "{len} bytes into a new vector"
        );
        let mut back = vec![0; len];
        stream.download_into(&buffer, &mut back)?;
        assert!(back == host, "{len} bytes into a slice");
    }
    Ok(())
}

#[test]
fn the_source_of_an_upload_can_change_at_once() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let mut host = iota(100_000);
    crate::support::delay(stream)?;
    let buffer = stream.upload(&host)?;
    host.fill(0);
    assert!(stream.download(&buffer)? == iota(100_000));
    Ok(())
}

#[test]
fn empty_work_succeeds_and_does_nothing() -> Result<()> {
    let rig = Rig::new()?;
    let stream = &rig.stream;
    let (x, mut y) = (stream.upload::<f32>(&[])?, stream.zeros::<f32>(0)?);
    stream.copy(&x, &mut y)?;
    stream.fill(&mut y, 1.0)?;
    rig.kernels.saxpy(stream, cover(0), 2.0, &x, &mut y, 0)?;
    rig.kernels.saxpy(stream, cover(1), 2.0, &x, &mut y, 0)?;
    stream.download_into(&y, &mut [])?;
    assert!(stream.download(&y)?.is_empty());

    let mut units = stream.upload(&[(); 5])?;
    stream.fill(&mut units.slice_mut(1..), ())?;
    assert_eq!(stream.download(&units)?.len(), 5);
    rig.assert_usable()
}

/// HIP 5.2 overruns on a memset that starts unaligned and is short.
#[test]
fn fills_touch_exactly_their_elements() -> Result<()> {
    fn check<T: Pod + PartialEq + Debug>(stream: &Stream, value: T, limit: usize) -> Result<()> {
        let row = 2 * limit + 1;
        let ranges =
            || (0..=limit).flat_map(|start| (0..=limit).map(move |len| start..start + len));
        let mut expected = vec![T::zeroed(); ranges().count() * row];
        let mut buffer = stream.zeros::<T>(expected.len())?;
        for ((range, mut view), host) in ranges()
            .zip(buffer.chunks_mut(row))
            .zip(expected.chunks_mut(row))
        {
            stream.fill(&mut view.slice_mut(range.clone()), value)?;
            host[range].fill(value);
        }
        assert!(
            stream.download(&buffer)? == expected,
            "filling with {value:?}"
        );
        Ok(())
    }
    let Rig { stream, .. } = &Rig::new()?;
    check(stream, 0xabu8, 17)?;
    check(stream, 0x1234u16, 9)?;
    check(stream, [1u8, 2], 9)?;
    check(stream, [1u8, 2, 3], 5)?;
    check(stream, [1u8, 2, 3, 4], 5)?;
    check(stream, 1.5f32, 5)?;
    check(stream, 1.5f64, 3)?;
    check(stream, [7u32; 3], 3)
}

#[test]
fn a_wide_value_fills_a_long_slice() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let mut buffer = stream.zeros::<[u32; 3]>(100_001)?;
    stream.fill(&mut buffer.slice_mut(1..100_000), [1, 2, 3])?;
    let host = stream.download(&buffer)?;
    assert_eq!((host[0], host[100_000]), ([0; 3], [0; 3]));
    assert!(host[1..100_000].iter().all(|&value| value == [1, 2, 3]));
    Ok(())
}

#[test]
fn views_name_the_elements_that_std_would() -> Result<()> {
    let Rig {
        stream, kernels, ..
    } = &Rig::new()?;
    let mut buffer = stream.upload(&iota(10))?;
    assert_eq!(stream.download(&buffer.slice(2..9).slice(1..=2))?, [3, 4]);
    assert_eq!(buffer.get(10..).map(|view| view.len()), Some(0));
    #[allow(clippy::reversed_empty_ranges)]
    for range in [0..11, 11..11, 5..4] {
        assert!(buffer.get(range.clone()).is_none() && buffer.get_mut(range.clone()).is_none());
        assert!(catch_unwind(AssertUnwindSafe(|| buffer.slice(range).len())).is_err());
    }
    assert!(buffer.get(..=usize::MAX).is_none());

    let lengths: Vec<_> = buffer
        .chunks_mut(4)
        .rev()
        .map(|chunk| chunk.len())
        .collect();
    assert_eq!(lengths, [2, 4, 4]);
    let (front, mut back) = buffer.split_at_mut(7);
    kernels.add_scalar(stream, cover(3), &front.slice(1..), &mut back, 100, 3)?;
    assert_eq!(
        stream.download(&buffer)?,
        [0, 1, 2, 3, 4, 5, 6, 101, 102, 103]
    );
    Ok(())
}

#[test]
fn casts_keep_the_bytes() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let mut bytes = stream.upload(&[1u8, 0, 0, 0, 2, 0, 0, 0, 9])?;
    assert_eq!(stream.download(&bytes.slice(..8).cast::<u32>()?)?, [1, 2]);
    stream.fill(&mut bytes.slice_mut(4..8).cast_mut::<u16>()?, 0x0403)?;
    assert_eq!(stream.download(&bytes)?, [1, 0, 0, 0, 3, 4, 3, 4, 9]);
    assert_refused(bytes.cast::<u32>(), &["u32", "9 bytes"]);
    assert_refused(bytes.slice(1..).cast::<u32>(), &["u32", "aligned"]);
    assert_refused(bytes.cast::<()>(), &["0-byte"]);
    Ok(())
}

#[test]
fn unequal_lengths_copy_nothing() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let (three, mut two) = (stream.upload(&[1, 2, 3])?, stream.upload(&[8, 9])?);
    let mut host = [0; 4];
    assert_refused(stream.copy(&three, &mut two), &["copy", "3", "2"]);
    assert_refused(
        stream.upload_into(&[1], &mut two),
        &["upload_into", "1", "2"],
    );
    assert_refused(
        stream.download_into(&three, &mut host),
        &["download_into", "3", "4"],
    );
    assert_eq!((stream.download(&two)?, host), (vec![8, 9], [0; 4]));
    Ok(())
}

#[test]
fn absurd_sizes_are_out_of_memory() -> Result<()> {
    let rig = Rig::new()?;
    let too_many = rig.device.properties().total_memory as usize / 8 + 1;
    for len in [too_many, usize::MAX / 8 + 1, usize::MAX] {
        assert!(matches!(
            rig.stream.zeros::<f64>(len),
            Err(Error::OutOfMemory { .. })
        ));
    }
    let pinned = hip_rt::PinnedBuffer::<f64>::zeros(&rig.device, usize::MAX / 4);
    assert!(matches!(pinned, Err(Error::OutOfMemory { .. })));
    rig.assert_usable()
}
