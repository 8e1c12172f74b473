//! Private devices: their settings, their streams and their end.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use hip_rt::{DevicePtr, Emulator, Error, LaunchConfig, Module, PinnedBuffer, Result};
use hip_rt_testkit::fixture;

use crate::support::{FOREVER, Gate, Log, Observer, Rig, assert_fault, one_thread};

#[test]
fn each_target_is_a_device() -> Result<()> {
    let emulator = Emulator::new().targets(["gfx90a:xnack-", "gfx1100"]);
    let devices = emulator.clone().peer_access(false).devices()?;
    for (device, warp_size) in devices.iter().zip([64, 32]) {
        assert_eq!(device.properties().warp_size, warp_size);
        Rig::on(device)?.assert_usable()?;
    }
    assert!(!devices[0].can_access_peer(&devices[1])?);
    let others = emulator.devices()?;
    assert!(others[0].can_access_peer(&others[1])?);
    assert!(!others[0].can_access_peer(&devices[1])?);
    Ok(())
}

#[test]
fn a_bad_target_is_named() {
    for (targets, words) in [
        (&["gfx90a", "gfx803"][..], ["gfx803", "gfx1100"]),
        (&["gfx90a:fast"], ["gfx90a:fast", "emulator"]),
        (&[], ["no target", "gfx90a"]),
    ] {
        let error = Emulator::new().targets(targets).device().unwrap_err();
        assert!(
            words.iter().all(|word| error.to_string().contains(word)),
            "{error}"
        );
    }
}

#[test]
fn a_size_that_rounding_would_wrap_is_out_of_memory() -> Result<()> {
    let stream = Emulator::new().memory(u64::MAX).device()?.stream()?;
    let allocated = stream.alloc::<u8>(usize::MAX - 5);
    assert!(matches!(allocated, Err(Error::OutOfMemory { .. })));
    Ok(())
}

#[test]
fn memory_runs_out_and_comes_back() -> Result<()> {
    const MIB: usize = 1 << 20;
    let rig = Rig::new(Emulator::new().memory(8 << 20))?;
    rig.device.set_cache_limit(usize::MAX);
    let mut buffers = Vec::new();
    let error = loop {
        match rig.first.zeros::<u8>(MIB) {
            Ok(buffer) => buffers.push(buffer),
            Err(error) => break error,
        }
    };
    assert!(matches!(error, Error::OutOfMemory { bytes: Some(bytes), .. } if bytes == MIB as u128));
    assert_eq!(buffers.len(), 7, "the module takes a little");
    rig.assert_usable()?;

    // The cache now holds all the memory, in blocks of the wrong size that are still in use.
    rig.first
        .add_callback(|| std::thread::sleep(Duration::from_millis(20)))?;
    for mut buffer in buffers {
        rig.first.fill(&mut buffer, 1)?;
    }
    let large = rig.second.zeros::<u8>(6 * MIB)?;
    assert_eq!(rig.second.download(&large.slice(..4))?, [0; 4]);
    Ok(())
}

#[test]
fn hundreds_of_streams_run_at_once() -> Result<()> {
    const STREAMS: usize = 300;
    let device = Emulator::new().device()?;
    let everyone = Arc::new(Barrier::new(STREAMS));
    let (sender, receiver) = mpsc::channel();
    let streams = (0..STREAMS).map(|_| device.stream());
    for stream in streams.collect::<Result<Vec<_>>>()? {
        let (everyone, sender) = (Arc::clone(&everyone), sender.clone());
        stream.add_callback(move || _ = sender.send(everyone.wait()))?;
    }
    for _ in 0..STREAMS {
        assert!(receiver.recv_timeout(FOREVER).is_ok());
    }
    Ok(())
}

#[test]
fn a_kernel_can_wait_for_another_stream() -> Result<()> {
    let adversaries = (0..3).map(|seed| Emulator::new().seed(seed).race_detector(false));
    for emulator in adversaries.chain([Emulator::new()]) {
        let rig = Rig::new(emulator)?;
        let flag = rig.first.zeros::<u32>(1)?;
        rig.first.synchronize()?;
        let address = DevicePtr::from_address(flag.address());
        // SAFETY: it only reads the flag, atomically.
        unsafe { rig.probes.wait_for(&rig.first, one_thread(), address) }?;
        assert!(!rig.first.is_idle()?);
        rig.poke(&rig.second, flag.address(), 0, 1)?;
        rig.first.synchronize()?;
    }
    Ok(())
}

#[test]
fn an_endless_kernel_meets_the_time_limit() -> Result<()> {
    let rig = Rig::new(Emulator::new().time_limit(Duration::from_millis(50)))?;
    let flag = rig.first.zeros::<u32>(1)?;
    // SAFETY: it only reads the flag.
    unsafe { rig.probes.wait_for(&rig.first, one_thread(), flag.as_ptr()) }?;
    assert_fault(
        rig.first.synchronize(),
        &["`wait_for`", "50ms", "HIP_RT_EMULATOR_TIME_LIMIT"],
    );
    Ok(())
}

#[test]
fn a_managed_variable_is_one_variable_for_kernels_and_the_host() -> Result<()> {
    let device = Emulator::new().targets(["gfx1030"]).device()?;
    let stream = device.stream()?;
    let module = Module::load(&device, fixture("code-objects/globals_v5_bundle.co"))?;
    // SAFETY: the kernel only adds to it.
    let total = unsafe { module.global::<i32>("shared_total") }?;
    assert_eq!(total.download(&stream)?, 7);
    total.upload(&stream, &100)?;
    let (function, mut out) = (module.function("use_globals")?, stream.zeros::<f32>(4)?);
    // SAFETY: each thread writes its own element, and adds 2 to the variable.
    unsafe { function.launch(&stream, LaunchConfig::new(1, 4), (&mut out,)) }?;
    assert_eq!(total.download(&stream)?, 108);
    Ok(())
}

#[test]
fn dropped_devices_finish_their_work_and_are_freed() -> Result<()> {
    for emulator in [Emulator::new(), Emulator::new().seed(0)] {
        let (emulator, observer) = Observer::watch(emulator);
        let rig = Rig::new(emulator)?;
        let gate = Gate::close(&rig.first)?;
        let mut x = rig.first.zeros::<u32>(1)?;
        rig.probes.store(&rig.first, one_thread(), &mut x, 0, 1)?;
        // The last handle goes on the emulator's own thread.
        let (sender, receiver) = mpsc::channel();
        rig.first
            .add_callback(move || sender.send(x.len()).unwrap())?;
        drop(rig);
        drop(gate);
        assert_eq!(receiver.recv_timeout(FOREVER), Ok(1));
        assert!(observer.faults_by_the_end().is_empty());
    }
    Ok(())
}

#[test]
fn the_host_waits_for_a_device_that_was_dropped() -> Result<()> {
    let mut devices = Emulator::new().targets(["gfx90a"; 2]).devices()?;
    let mut host = PinnedBuffer::<u32>::zeros(&devices[0], 1)?;
    let rig = Rig::on(&devices.remove(1))?;
    rig.first
        .add_callback(|| std::thread::sleep(Duration::from_millis(100)))?;
    rig.probes
        .store(&rig.first, one_thread(), &mut host, 0, 9)?;
    drop(rig);
    assert_eq!(*host.read()?, [9]);
    Ok(())
}

/// HIP would follow the event's pointer to the stream.
#[test]
fn nobody_asks_about_an_event_of_a_destroyed_stream() -> Result<()> {
    let log = Log::default();
    let rig = Rig::new(log.watch(Emulator::new()))?;
    let streams = (0..20).map(|_| rig.device.stream());
    let streams = streams.collect::<Result<Vec<_>>>()?;
    let mut cell = rig.first.zeros(1)?;
    let time = (rig.probes).store(&streams[0].timed(), one_thread(), &mut cell, 0, 1)?;
    let (start, end) = (streams[0].record()?, streams[0].record()?);
    drop(streams);
    rig.device.synchronize()?;
    time.elapsed()?;
    end.elapsed_since(&start)?;
    rig.second.wait(&end)?;
    assert!(end.is_finished()?);

    let (mut recorded_on, mut orphans) = (HashMap::new(), HashSet::new());
    for call in log.take() {
        match call.name {
            "record_event" => {
                orphans.remove(&call.event);
                recorded_on.insert(call.event, call.stream);
            }
            "destroy_stream" => {
                let own = recorded_on.iter().filter(|(_, on)| **on == call.stream);
                orphans.extend(own.map(|(event, _)| *event));
            }
            "query_event" | "synchronize_event" | "wait_event" => {
                assert!(!orphans.contains(&call.event), "{call:?}");
            }
            _ => {}
        }
    }
    assert!(orphans.len() >= 4, "the stream was not destroyed");
    Ok(())
}
