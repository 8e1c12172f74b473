//! The race detector, as users get it for their own unsafe launches.

use std::sync::mpsc;

use hip_rt::{Emulator, PinnedBuffer, Result};

use crate::support::{FOREVER, Rig, assert_fault};

/// Touches a word on one stream and another `gap` bytes on, on the other, with `between` between.
fn run(seed: u64, writes: [bool; 2], gap: u64, between: fn(&Rig) -> Result<()>) -> Result<()> {
    let rig = Rig::new(Emulator::new().seed(seed))?;
    let x = rig.first.zeros::<u32>(2)?;
    let mut outs = [rig.first.alloc(1)?, rig.first.alloc(1)?];
    rig.first.synchronize()?;
    for (side, stream) in [&rig.first, &rig.second].into_iter().enumerate() {
        let address = x.address() + side as u64 * gap;
        match writes[side] {
            true => rig.poke(stream, address, 0, 1)?,
            false => rig.peek(stream, address, &mut outs[side])?,
        }
        if side == 0 {
            between(&rig)?;
        }
    }
    rig.device.synchronize()
}

#[test]
fn unordered_conflicts_are_reported_in_every_schedule() {
    for seed in 0..8 {
        for writes in [[true, true], [true, false], [false, true]] {
            let words = [
                "data race",
                "kernel `store`",
                "bytes 0..4",
                "another stream",
            ];
            assert_fault(run(seed, writes, 0, |_| Ok(())), &words);
        }
    }
}

#[test]
fn readers_and_neighbours_do_not_race() -> Result<()> {
    run(1, [false, false], 0, |_| Ok(()))?;
    run(1, [true, true], 4, |_| Ok(()))
}

#[test]
fn every_way_of_ordering_is_understood() -> Result<()> {
    let orderings: [fn(&Rig) -> Result<()>; 6] = [
        |rig| rig.second.wait(&rig.first.record()?),
        |rig| rig.first.synchronize(),
        |rig| rig.first.record()?.synchronize(),
        |rig| {
            while !rig.first.is_idle()? {}
            Ok(())
        },
        |rig| {
            let third = rig.device.stream()?;
            third.wait(&rig.first.record()?)?;
            rig.second.wait(&third.record()?)
        },
        |rig| {
            let (sender, receiver) = mpsc::channel();
            rig.first.add_callback(move || sender.send(()).unwrap())?;
            receiver.recv_timeout(FOREVER).expect("held work is let go");
            Ok(())
        },
    ];
    for (seed, ordering) in (0..).zip(orderings) {
        run(seed, [true, true], 0, ordering)?;
    }
    Ok(())
}

#[test]
fn the_host_races_too() -> Result<()> {
    for seed in 0..8 {
        let rig = Rig::new(Emulator::new().seed(seed))?;
        let host = PinnedBuffer::<u32>::zeros(&rig.device, 1)?;
        rig.poke(&rig.first, host.address(), 0, 1)?;
        // The guard is never looked through, so the test itself has no race.
        let outcome = host.read().map(drop).and_then(|()| rig.first.synchronize());
        assert_fault(outcome, &["data race", "the host reads"]);
    }
    Ok(())
}

#[test]
fn the_detector_can_be_had_without_the_adversary_and_the_reverse() -> Result<()> {
    let race = |emulator| {
        let rig = Rig::new(emulator)?;
        let x = rig.first.zeros::<u32>(1)?;
        rig.poke(&rig.second, x.address(), 0, 1)?;
        rig.device.synchronize()
    };
    assert_fault(race(Emulator::new().race_detector(true)), &["a fill"]);
    race(Emulator::new().seed(1).race_detector(false))?;
    race(Emulator::new())
}
