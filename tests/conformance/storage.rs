//! What a framework's tensors own: parts of buffers, shared views, and clones of a stream.

use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use hip_rt::{DeviceSlice, Feature, LaunchTarget, MultiLaunch, Result, SharedView, Stream};

use crate::support::{Gate, Rig, assert_refused, cover, delay, iota};

fn bytes_in_use(rig: &Rig) -> usize {
    rig.device.memory_stats().device.in_use_bytes
}

#[test]
fn the_parts_of_a_buffer_are_owned_apart_and_freed_together() -> Result<()> {
    let rig = Rig::new()?;
    let (other, before) = (rig.device.stream()?, bytes_in_use(&rig));
    let mut front = rig.stream.upload(&iota(1024))?;
    let mut back = front.split_off(3);
    assert!(back.split_off(1021).is_empty());
    delay(&other)?;
    other.fill(&mut front, 9)?;
    rig.kernels
        .increment(&rig.stream, cover(1021), &mut back, 1021)?;
    assert_eq!(rig.stream.download(&front)?, [9; 3]);

    drop(front);
    assert_eq!(bytes_in_use(&rig), before + 4096);
    assert_eq!(other.download(&back)?, iota(1025)[4..]);
    drop(back);
    assert_eq!(bytes_in_use(&rig), before);
    Ok(())
}

#[test]
fn a_buffer_is_cast_by_value_or_given_back() -> Result<()> {
    let rig = Rig::new()?;
    let mut bytes = rig.stream.upload(&[1u8, 0, 0, 0, 2, 0, 3, 0, 0, 0])?;
    let refused = bytes.split_off(6).into_cast::<u32>().unwrap_err();
    assert!(
        refused.to_string().contains("not aligned to 4"),
        "{refused}"
    );
    let halves = refused.into_inner().into_cast::<u16>()?;
    assert_eq!(rig.stream.download(&halves)?, [3, 0]);

    let refused = bytes.into_cast::<u32>().unwrap_err();
    assert!(refused.to_string().contains("6 bytes"), "{refused}");
    assert_eq!(
        rig.stream
            .download(&refused.into_inner().into_cast::<u16>()?)?,
        [1, 0, 2]
    );
    Ok(())
}

#[test]
fn shared_views_outlive_each_other_and_the_last_can_write_again() -> Result<()> {
    let rig = Rig::new()?;
    let before = bytes_in_use(&rig);
    delay(&rig.stream)?;
    let whole = rig.stream.upload(&iota(256))?.freeze();
    let part: SharedView<u32> = whole.slice(8..).slice(2..5);
    let whole = whole.try_into_mut().unwrap_err();
    let bytes = whole.cast::<u8>()?.slice(4..9);
    assert_refused(bytes.cast::<u32>(), &["5 bytes"]);
    drop(whole);

    let (stream, kernels, sent) = (rig.device.stream()?, rig.kernels.clone(), part.clone());
    let sums = thread::spawn(move || {
        let mut sums = stream.alloc(3)?;
        kernels.add_scalar(&stream, cover(3), &sent, &mut sums, 100, 3)?;
        stream.download(&sums)
    });
    assert_eq!(sums.join().unwrap()?, [110, 111, 112]);
    assert_eq!(rig.stream.download(&bytes)?, [1, 0, 0, 0, 2]);
    drop(bytes);

    let mut own = part.try_into_mut().unwrap();
    rig.kernels.increment(&rig.stream, cover(3), &mut own, 3)?;
    assert_eq!(rig.stream.download(&own)?, [11, 12, 13]);
    drop(own);
    assert_eq!(bytes_in_use(&rig), before);
    Ok(())
}

#[test]
fn clones_are_one_stream_which_nobody_else_gets_until_all_are_dropped() -> Result<()> {
    let rig = Rig::new()?;
    let first = rig.device.stream()?;
    let second = first.clone();
    let gate = Gate::close(&first)?;
    assert!(!second.is_idle()?);
    drop((gate, first));
    second.synchronize()?;

    let name = format!("{second:?}");
    let names = || -> Result<Vec<String>> {
        let others = (0..80)
            .map(|_| rig.device.stream())
            .collect::<Result<Vec<_>>>()?;
        Ok(others.iter().map(|other| format!("{other:?}")).collect())
    };
    assert!(!names()?.contains(&name));
    drop((second.clone(), second));
    rig.device.stream()?.synchronize()?;
    let both_rounds = [names()?, names()?];
    assert!(both_rounds.concat().contains(&name));
    assert!(
        both_rounds
            .iter()
            .all(|round| round.iter().filter(|&other| *other == name).count() <= 1)
    );
    rig.device.synchronize()
}

#[test]
fn a_stream_keeps_its_handle_while_it_has_a_clone() -> Result<()> {
    let rig = Rig::new()?;
    let stream = rig.device.stream()?;
    if rig.has(Feature::RawHandles, || stream.as_raw()) {
        let clone = stream.clone().into_raw().unwrap_err().into_inner();
        assert_eq!(clone.as_raw()?, stream.as_raw()?);
    }
    Ok(())
}

/// Turns `[a, b, _, _, _, _]` into `[a + 1, b + 1, a, b, 7, 7]`.
fn generic_step<T: LaunchTarget>(
    rig: &Rig,
    target: T,
    x: &mut DeviceSlice<u32>,
) -> Result<T::Output> {
    assert_eq!(*target.device(), rig.device);
    let (mut front, mut back) = x.split_at_mut(2);
    assert_refused(target.copy(&front, &mut back).map(drop), &["2", "4"]);
    target.fill(&mut back, 7)?;
    target.copy(&front, &mut back.slice_mut(..2))?;
    rig.kernels.increment(&target, cover(2), &mut front, 2)
}

#[test]
fn generic_code_launches_copies_and_fills_on_every_target() -> Result<()> {
    let rig = Rig::new()?;
    let check = |run: &dyn Fn(Stream, &mut DeviceSlice<u32>) -> Result<()>| {
        let mut x = rig.stream.upload(&[1, 2, 0, 0, 0, 0])?;
        run(rig.device.stream()?, &mut x)?;
        rig.stream
            .download(&x)
            .map(|x| assert_eq!(x, [2, 3, 1, 2, 7, 7]))
    };
    check(&|stream, x| generic_step(&rig, stream, x))?;
    check(&|stream, x| generic_step(&rig, &stream, x))?;
    check(&|stream, x| generic_step(&rig, Arc::new(stream), x))?;
    check(&|stream, x| generic_step(&rig, Rc::new(&stream), x))?;
    check(&|stream, x| {
        generic_step(
            &rig,
            Box::new(stream) as Box<dyn LaunchTarget<Output = ()>>,
            x,
        )
    })?;
    check(&|stream, x| generic_step(&rig, stream.timed(), x).map(drop))?;
    check(&|stream, x| {
        let builder = rig.device.graph();
        generic_step(&rig, &builder, x)?;
        builder.build()?.launch(&stream)
    })?;
    check(&|stream, x| {
        let all = MultiLaunch::new();
        generic_step(&rig, all.on(&stream), x)?;
        assert_eq!(stream.download(x)?, [1, 2, 0, 0, 0, 0]);
        all.launch()
    })
}

#[test]
fn a_fill_is_timed_but_cannot_be_cooperative() -> Result<()> {
    let rig = Rig::new()?;
    let mut x = rig.stream.alloc::<u32>(1 << 20)?;
    assert!(!rig.stream.timed().fill(&mut x, 5)?.elapsed()?.is_zero());
    assert_eq!(rig.stream.download(&x.slice(..1))?, [5]);

    let all = MultiLaunch::new();
    all.on(&rig.stream).fill(&mut x, 6)?;
    assert_refused(all.launch_cooperative(), &["only kernels"]);
    Ok(())
}
