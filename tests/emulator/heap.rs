//! Splitting and merging device memory: how much it reserves, and what it must keep apart.

#[path = "../../benches/allocator/traces.rs"]
mod traces;

use fastrand::Rng;
use hip_rt::{Device, DeviceBuffer, Emulator, Error, GrowableBuffer, Result, Stream};
use hip_rt_testkit::block_on;
use traces::{CHURN, KEYS, ORDERS, RANDOM, TRAINING};

use crate::support::{Gate, Log, Observer, Rig, assert_fault};

const MIB: usize = 1 << 20;

fn reserved(device: &Device) -> usize {
    let stats = device.memory_stats().device;
    stats.in_use_bytes + stats.cached_bytes
}

/// Two buffers of `len`, cut from one allocation that was all written.
fn neighbours(rig: &Rig, len: usize) -> Result<[DeviceBuffer<u32>; 2]> {
    let whole = rig.first.zeros::<u8>(MIB)?.address();
    let both = [rig.first.alloc(len)?, rig.first.alloc(len)?];
    let is_inside = |part: &DeviceBuffer<u32>| part.address().wrapping_sub(whole) < MIB as u64;
    assert!(both.iter().all(is_inside));
    Ok(both)
}

#[test]
fn little_is_reserved_in_any_order_and_the_driver_is_left_alone() -> Result<()> {
    let stream = Emulator::new().checker(false).device()?.stream()?;
    for (trace, settles) in [
        (TRAINING, true),
        (KEYS, true),
        (RANDOM, true),
        (CHURN, false),
    ] {
        for order in ORDERS {
            let outcome = trace.run(&stream, order, 6, 1)?;
            let what = format!("{}, {order:?}: {outcome:?}", trace.name);
            assert!(outcome.ratio <= 1.25, "{what}");
            assert!(!settles || outcome.late_calls == 0, "{what}");
        }
    }
    Ok(())
}

/// Each buffer is filled with its own number on some stream, and nothing ever waits on purpose.
#[test]
fn random_buffers_are_disjoint_ordered_and_all_given_back() -> Result<()> {
    for seed in 0..40 {
        let emulator = Emulator::new().seed(seed).checker(seed % 2 == 0);
        let (emulator, observer) = Observer::watch(emulator.memory(4 << 20));
        random_program(&emulator.device()?, &mut Rng::with_seed(seed))?;
        drop(emulator);
        let faults = observer.faults_by_the_end();
        assert!(faults.is_empty(), "seed {seed}: {faults:?}");
    }
    Ok(())
}

fn random_program(device: &Device, random: &mut Rng) -> Result<()> {
    let streams = [device.stream()?, device.stream()?, device.stream()?];
    let any_stream = |random: &mut Rng| &streams[random.usize(..3)];
    let mut live: Vec<(u32, DeviceBuffer<u32>)> = Vec::new();
    let mut ends = Vec::new();
    drop(streams[0].zeros::<u8>(MIB)?);
    for number in 0..150 {
        let most = 16 << random.u32(..14);
        match any_stream(random).alloc(random.usize(1..most)) {
            Ok(mut buffer) => {
                any_stream(random).fill(&mut buffer, number)?;
                live.push((number, buffer));
            }
            Err(error) => assert!(matches!(error, Error::OutOfMemory { .. }), "{error}"),
        }
        while random.usize(..12) + 2 < live.len() {
            let (number, buffer) = live.swap_remove(random.usize(..live.len()));
            for index in [0, buffer.len() - 1] {
                let end = any_stream(random).download_async(&buffer.slice(index..=index))?;
                ends.push((number, end));
            }
        }
        let mut spans: Vec<_> = (live.iter())
            .map(|(_, it)| (it.address(), it.address() + 4 * it.len() as u64))
            .collect();
        spans.sort_unstable();
        assert!(spans.iter().all(|span| span.0 % 512 == 0));
        assert!(spans.windows(2).all(|pair| pair[0].1 <= pair[1].0));
        assert_eq!(reserved(device) as u64, (4 << 20) - device.free_memory()?);
    }
    for (number, end) in ends {
        assert_eq!(block_on(end)?, [number]);
    }
    assert!(device.memory_stats().device.hits > 20);
    drop(live);
    device.trim()?;
    assert_eq!(device.free_memory()?, 4 << 20);
    Ok(())
}

#[test]
fn parts_follow_the_work_of_the_whole_and_the_whole_that_of_its_parts() -> Result<()> {
    let rig = Rig::new(Emulator::new().checker(false).race_detector(true))?;
    let other = rig.device.stream()?;
    let gate = Gate::close(&rig.first)?;
    let address = rig.first.zeros::<u8>(3 * MIB)?.address();
    let mut parts = [rig.first.alloc::<u8>(MIB)?, rig.first.alloc(2 * MIB)?];
    assert_eq!(parts[1].address(), address + MIB as u64);
    rig.second.fill(&mut parts[1], 2)?;
    drop(gate);
    assert!(rig.first.download(&parts[1])? == vec![2; 2 * MIB]);
    rig.device.synchronize()?;

    let gate = Gate::close(&rig.first)?;
    rig.first.fill(&mut parts[1], 3)?;
    drop(parts);
    let mut whole = rig.first.alloc::<u8>(3 * MIB)?;
    assert_eq!(whole.address(), address);
    other.fill(&mut whole.slice_mut(..MIB), 4)?;
    other.synchronize()?;
    other.fill(&mut whole.slice_mut(MIB..), 4)?;
    drop(gate);
    assert!(rig.first.download(&whole)? == vec![4; 3 * MIB]);
    Ok(())
}

#[test]
fn only_the_part_that_another_stream_uses_is_passed_over() -> Result<()> {
    let rig = Rig::new(Emulator::new().checker(false))?;
    let address = rig.first.alloc::<u8>(3 * MIB)?.address();
    let mut parts = [rig.first.alloc::<u8>(2 * MIB)?, rig.first.alloc(MIB)?];
    let _gate = Gate::close(&rig.first)?;
    rig.first.fill(&mut parts[1], 1)?;
    drop(parts);
    let idle = rig.second.zeros::<u8>(3 * MIB / 2)?;
    assert_eq!(idle.address(), address);
    let elsewhere = rig.second.zeros::<u8>(3 * MIB / 2)?;
    assert!(elsewhere.address().wrapping_sub(address) >= 3 * MIB as u64);
    rig.second.synchronize()
}

#[test]
fn a_small_buffer_does_not_pin_most_of_the_device() -> Result<()> {
    let stream = Emulator::new().memory(64 << 20).device()?.stream()?;
    for small in [100, 4 * MIB] {
        drop(stream.alloc::<u8>(40 * MIB)?);
        let _kept = stream.alloc::<u8>(small)?;
        stream.alloc::<u8>(56 * MIB)?;
    }
    Ok(())
}

#[test]
fn a_full_device_gives_what_is_busy_beside_a_live_buffer() -> Result<()> {
    let device = Emulator::new().memory(8 << 20).device()?;
    let (first, second) = (device.stream()?, device.stream()?);
    drop(first.alloc::<u8>(8 * MIB)?);
    let _kept = first.alloc::<u8>(6 * MIB)?;
    let gate = Gate::close(&first)?;
    first.fill(&mut first.alloc::<u8>(MIB)?, 1)?;
    let zeros = second.zeros::<u8>(MIB + 1)?;
    assert!(!second.is_idle()?);
    drop(gate);
    assert!(second.download(&zeros)? == vec![0; MIB + 1]);
    Ok(())
}

fn outgrow(stream: &Stream) -> Result<()> {
    (20..30).try_for_each(|size| stream.alloc::<u8>(size * 2 * MIB).map(drop))
}

/// HIP's free would wait for the gate, which waits for us.
#[test]
fn outgrown_segments_are_freed_unless_the_device_is_stuck() -> Result<()> {
    let log = Log::default();
    let device = log.watch(Emulator::new()).device()?;
    let (stream, other) = (device.stream()?, device.stream()?);
    let gate = Gate::close(&other)?;
    outgrow(&stream)?;
    assert!(log.take().iter().all(|call| call.name != "free"));
    drop(gate);
    device.synchronize()?;
    device.trim()?;
    outgrow(&stream)?;
    assert_eq!(reserved(&device), 58 * MIB);
    Ok(())
}

#[test]
fn the_stalest_memory_goes_first() -> Result<()> {
    let device = Emulator::new().device()?;
    let stream = device.stream()?;
    let [stale, fresh] = [stream.alloc::<u8>(MIB)?, stream.alloc(2 * MIB)?];
    drop(stale);
    drop(fresh);
    device.set_cache_limit(2 * MIB);
    stream.synchronize()?;
    assert_eq!(reserved(&device), 2 * MIB);
    Ok(())
}

#[test]
fn the_checker_sees_each_part_of_an_allocation_as_a_buffer() -> Result<()> {
    type Mistake = fn(&Rig, [DeviceBuffer<u32>; 2]) -> Result<()>;
    let mistakes: [(Mistake, &[&str]); 4] = [
        (
            |rig, [x, _y]| rig.poke(&rig.first, x.address(), 128, 1),
            &["out-of-bounds", "byte offset 512", "512 bytes long"],
        ),
        (
            |rig, [_x, y]| rig.poke(&rig.first, y.address() - 4, 0, 1),
            &["out-of-bounds", "byte offset -4"],
        ),
        (
            |rig, [_x, y]| {
                let address = y.address();
                drop(y);
                rig.poke(&rig.first, address, 0, 1)
            },
            &["has been freed"],
        ),
        (
            |rig, [_x, y]| rig.load(&rig.first, &y, 127).map(drop),
            &["never written"],
        ),
    ];
    for (mistake, words) in mistakes {
        let rig = Rig::new(Emulator::new())?;
        let both = neighbours(&rig, 128)?;
        rig.first.synchronize()?;
        rig.poke(&rig.first, both[0].address(), 127, 1)?;
        rig.first.synchronize()?;
        let made = mistake(&rig, both);
        assert_fault(made.and_then(|()| rig.first.synchronize()), words);
    }
    Ok(())
}

#[test]
fn a_new_buffer_leaves_its_neighbours_written() -> Result<()> {
    let rig = Rig::new(Emulator::new())?;
    let gate = Gate::close(&rig.first)?;
    let [mut x, y] = neighbours(&rig, 128)?;
    rig.first.fill(&mut x, 7)?;
    drop(y);
    let _later = [rig.first.zeros::<u32>(9)?, rig.first.zeros(999)?];
    drop(gate);
    assert_eq!(rig.load(&rig.first, &x, 127)?, 7);
    Ok(())
}

#[test]
fn a_growable_buffer_makes_few_mappings_and_can_still_fill_the_device() -> Result<()> {
    const STEP: usize = 64 << 10;
    let log = Log::default();
    let device = log.watch(Emulator::new().memory(32 << 20)).device()?;
    let stream = device.stream()?;
    let mut data = GrowableBuffer::<u8>::new(&device, 64 * MIB)?;
    let mut grow = |steps: std::ops::RangeInclusive<usize>| {
        steps
            .into_iter()
            .try_for_each(|step| data.resize(&stream, step * STEP, 1))
    };
    grow(1..=400)?;
    let mappings = log.take().iter().filter(|call| call.name == "map").count();
    assert!(mappings < 50, "{mappings}");
    assert!(32 * MIB - device.free_memory()? as usize <= 451 * STEP);
    grow(401..=512)?;
    assert!(matches!(grow(513..=513), Err(Error::OutOfMemory { .. })));
    Ok(())
}
