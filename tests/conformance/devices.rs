//! Several devices, of one backend and of two.

use std::thread;

use hip_rt::{Backend, Module, PinnedBuffer, Result};
use hip_rt_testkit::standin::Event;
use hip_rt_testkit::{Standin, on_each_stack};

use crate::support::{Kernels, Rig, assert_refused, cover, delay, iota};

#[test]
fn each_call_reaches_its_own_device_from_any_thread() -> Result<()> {
    let rig = Rig::new()?;
    let Some(second) = rig.second_device()? else {
        return Ok(());
    };
    let open = |device| {
        let module = Module::from_bytes(device, rig.image())?;
        let stream = module.device().stream()?;
        // SAFETY: the image holds the kernels that were declared.
        Ok((
            unsafe { Kernels::bind(&module) }?,
            stream.zeros::<u32>(1)?,
            stream,
        ))
    };
    let mut both = [&rig.device, &second]
        .map(open)
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let take_turns = |both: &mut [(Kernels, hip_rt::DeviceBuffer<u32>, hip_rt::Stream)]| {
        for turn in 0..15 {
            let (kernels, data, stream) = &mut both[turn % 2];
            kernels.increment(stream, cover(1), data, 1)?;
        }
        both.iter()
            .map(|(_, data, stream)| stream.download(data))
            .collect::<Result<Vec<_>>>()
    };
    assert_eq!(take_turns(&mut both)?, [[8], [7]]);
    assert_eq!(
        thread::spawn(move || take_turns(&mut both))
            .join()
            .unwrap()?,
        [[16], [14]]
    );
    second.trim()
}

#[test]
fn another_devices_handles_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    let emulated = Backend::Emulator.device(0)?;
    let others = rig
        .second_device()?
        .into_iter()
        .chain(Some(emulated).filter(|other| *other != rig.device));
    // Nothing gives the others access to device 0.
    for other in others {
        let (there, kernels) = (other.stream()?, Kernels::load(&other)?);
        let (mut ours, mut theirs) = (rig.stream.upload(&[1])?, there.upload(&[1])?);
        let both = [&*rig.device.to_string(), &*other.to_string()];
        assert_refused(
            rig.kernels.increment(&there, cover(1), &mut theirs, 1),
            &both,
        );
        assert_refused(kernels.increment(&there, cover(1), &mut ours, 1), &both);
        assert_refused(there.fill(&mut ours, 0), &both);
        assert_refused(there.upload_into(&[0], &mut ours), &both);
        assert_refused(there.download(&ours), &both);
        assert_refused(there.download_async(&ours), &both);
        assert_refused(there.record()?.elapsed_since(&rig.stream.record()?), &both);
        assert_eq!(
            (rig.stream.download(&ours)?, there.download(&theirs)?),
            (vec![1], vec![1])
        );
    }
    rig.assert_usable()
}

#[test]
fn copies_and_waits_cross_devices_and_backends() -> Result<()> {
    let rig = Rig::new()?;
    // More than one staging chunk.
    const LEN: u32 = 1_100_000;
    let data = iota(LEN);
    for other in rig
        .second_device()?
        .into_iter()
        .chain([Backend::Emulator.device(0)?])
    {
        let (here, there) = (&rig.stream, &other.stream()?);
        let mut pinned = PinnedBuffer::zeros(&other, data.len())?;
        let mut registered = PinnedBuffer::register(&other, vec![0; data.len()])?;
        for (copier, round) in [(here, 1), (there, 2)] {
            let (mut ours, mut theirs) = (here.upload(&data)?, there.zeros(data.len())?);
            delay(here)?;
            here.fill(&mut ours.slice_mut(..1), round)?;
            copier.copy(&ours, &mut theirs)?;
            here.fill(&mut ours, 0)?;
            copier.copy(&theirs, &mut pinned)?;
            copier.copy(&pinned, &mut ours)?;
            copier.copy(&ours, &mut registered)?;
            let arrived = registered.read()?;
            assert!(
                arrived[0] == round && arrived[1..] == data[1..],
                "to {other}, round {round}"
            );
        }

        there.fill(&mut registered.slice_mut(3..), 9)?;
        assert_eq!(registered.read()?[2..5], [2, 9, 9]);

        delay(here)?;
        let event = here.record()?;
        there.wait(&event)?;
        there.synchronize()?;
        assert!(event.is_finished()?);
    }
    Ok(())
}

#[test]
fn a_kernel_takes_a_peers_buffer_once_access_is_enabled() -> Result<()> {
    let rig = Rig::new()?;
    assert!(!rig.device.can_access_peer(&rig.device)?);
    let Some(peer) = rig.second_device()? else {
        return Ok(());
    };
    if !rig.device.can_access_peer(&peer)? {
        assert_refused(rig.device.enable_peer_access(&peer), &["peer access"]);
        return Ok(());
    }
    let there = peer.stream()?;
    delay(&there)?;
    let mut theirs = there.upload(&[1, 2])?;
    rig.device.enable_peer_access(&peer)?;
    rig.device.enable_peer_access(&peer)?;
    rig.kernels
        .increment(&rig.stream, cover(2), &mut theirs, 2)?;
    assert_eq!(there.download(&theirs)?, [2, 3]);
    Ok(())
}

#[test]
fn the_threads_hip_device_is_left_as_it_was() {
    on_each_stack("gfx90a,gfx90a", |_| {
        let hip = hip_sys::Hip::load().unwrap();
        let rig = Rig::new().unwrap();
        let mut current = -1;
        // SAFETY: there are two devices, and `current` is valid for a write.
        unsafe {
            assert_eq!(hip.hipSetDevice(1), Ok(hip_sys::hipError_t::hipSuccess));
            rig.module().unwrap().function("saxpy").unwrap();
            rig.assert_usable().unwrap();
            let everything = rig.device.properties().total_memory as usize;
            let _held = rig.stream.alloc::<u8>(1 << 22).unwrap();
            assert_refused(rig.stream.alloc::<u8>(everything), &["out of memory"]);
            assert_eq!(
                hip.hipGetDevice(&mut current),
                Ok(hip_sys::hipError_t::hipSuccess)
            );
            assert_eq!(hip.hipSetDevice(0), Ok(hip_sys::hipError_t::hipSuccess));
        }
        assert_eq!(current, 1);
    });
}

#[test]
fn each_device_loads_a_declared_image_once() {
    #[hip_rt::kernels(Fresh, built = "conformance")]
    unsafe extern "C" {
        safe fn nothing();
    }
    on_each_stack("gfx90a,gfx90a", |_| {
        let (_rig, standin) = (Rig::new().unwrap(), Standin::get().unwrap());
        let devices = Backend::Rocm.devices().unwrap();
        standin.set_logging(true);
        thread::scope(|scope| {
            for device in devices.iter().cycle().take(16) {
                let launch = || Fresh::load(device)?.nothing(&device.stream()?, cover(1));
                scope.spawn(move || launch().unwrap());
            }
        });
        devices
            .iter()
            .for_each(|device| device.synchronize().unwrap());
        standin.set_logging(false);
        let loads = standin
            .take_log()
            .into_iter()
            .filter(|event| matches!(event, Event::Load { .. }));
        assert_eq!(loads.count(), 2);
    });
}
