//! What the checker learns from the driver: slices, their names, and the allocator's reuse.

use hip_rt::{
    DeviceBuffer, DevicePtr, Emulator, LaunchConfig, Module, PinnedBuffer, Result, Stream,
};

use crate::support::{Gate, Rig, assert_fault, one_thread};

#[test]
fn a_report_names_the_argument_as_it_was_declared() -> Result<()> {
    let rig = Rig::new(Emulator::new())?;
    let mut x = rig.first.zeros::<u32>(100)?;
    let cells = &mut x.slice_mut(10..20);
    // SAFETY: the emulator stops the access.
    unsafe {
        rig.probes
            .store_anywhere(&rig.first, one_thread(), cells, 10, 1)
    }?;
    let words = [
        "`store`",
        "byte offset 40",
        "argument 0, `cells`",
        "probes.hip:",
    ];
    assert_fault(rig.first.synchronize(), &words);
    Ok(())
}

#[test]
fn an_index_may_not_run_from_one_argument_into_another() -> Result<()> {
    let rig = Rig::new(Emulator::new())?;
    let mut x = rig.first.zeros::<u32>(8)?;
    let (source, mut out) = x.split_at_mut(4);
    // SAFETY: the emulator stops the access.
    unsafe { (rig.probes).load_anywhere(&rig.first, one_thread(), &source, 4, &mut out) }?;
    let words = ["out-of-bounds", "byte offset 16 of argument 0, `source`"];
    assert_fault(rig.first.synchronize(), &words);
    Ok(())
}

#[test]
fn a_stored_address_is_not_blamed_on_an_argument() -> Result<()> {
    let image = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/probes.co"));
    for (dropped, words) in [
        (false, "a live buffer that the launch was not given; pass"),
        (true, "which has been freed"),
    ] {
        let rig = Rig::new(Emulator::new())?;
        let follow = Module::from_bytes(&rig.device, image)?.function("follow")?;
        let row = rig.first.upload(&[7u32])?;
        let table = rig.first.upload(&[row.address()])?;
        let mut out = rig.first.zeros::<u32>(1)?;
        let _kept = Some(row).filter(|_| !dropped);
        // SAFETY: the emulator stops the access.
        unsafe { follow.launch(&rig.first, one_thread(), (&table, &mut out)) }?;
        assert_fault(rig.first.synchronize(), &["of the allocation at", words]);
    }
    Ok(())
}

#[test]
fn races_inside_a_kernel_are_faults_when_asked_for() -> Result<()> {
    for asked in [false, true] {
        let rig = Rig::new(Emulator::new().kernel_races(asked))?;
        let mut x = rig.first.upload(&[1u32, 2])?;
        let (address, blocks) = (x.address(), LaunchConfig::new(2, 1));
        // SAFETY: each block reads and writes the first element, which the emulator makes harmless.
        unsafe {
            let source = DevicePtr::from_address(address);
            rig.probes.load_raw(&rig.first, blocks, source, 0, &mut x)
        }?;
        match asked {
            true => assert_fault(rig.first.synchronize(), &["data race", "block (1, 0, 0)"]),
            false => rig.first.synchronize()?,
        }
    }
    Ok(())
}

#[test]
fn with_the_checker_off_only_allocations_count() -> Result<()> {
    let rig = Rig::new(Emulator::new().checker(false))?;
    let mut x = rig.first.alloc::<u32>(100)?;
    rig.load(&rig.first, &x, 0)?;
    // SAFETY: element 20 belongs to `x`, and nothing else uses it.
    unsafe {
        rig.probes
            .store_anywhere(&rig.first, one_thread(), &mut x.slice_mut(10..20), 10, 7)
    }?;
    assert_eq!(rig.first.download(&x)?[20], 7);
    rig.fault(&rig.first)?;
    assert_fault(rig.first.synchronize(), &["out-of-bounds"]);
    Ok(())
}

#[test]
fn a_raw_pointer_reaches_a_live_buffer_up_to_its_requested_size() -> Result<()> {
    let rig = Rig::new(Emulator::new())?;
    let x = rig.first.zeros::<u32>(3)?;
    rig.poke(&rig.first, x.address(), 2, 9)?;
    assert_eq!(rig.first.download(&x)?, [0, 0, 9]);
    rig.poke(&rig.first, x.address(), 3, 9)?;
    let words = ["out-of-bounds", "byte offset 12", "12 bytes long"];
    assert_fault(rig.first.synchronize(), &words);
    Ok(())
}

#[test]
fn a_dropped_buffer_is_freed_memory_wherever_it_is_kept() -> Result<()> {
    let dropped: [fn(&Rig) -> Result<u64>; 4] = [
        |rig| Ok(rig.first.zeros::<u32>(3)?.address()),
        |rig| Ok(PinnedBuffer::<u32>::zeros(&rig.device, 3)?.address()),
        |rig| Ok(PinnedBuffer::register(&rig.device, vec![0u32; 3])?.address()),
        |rig| {
            let address = rig.first.zeros::<u32>(3)?.address();
            rig.device.trim().map(|()| address)
        },
    ];
    for dropped in dropped {
        let rig = Rig::new(Emulator::new())?;
        rig.poke(&rig.first, dropped(&rig)?, 0, 1)?;
        assert_fault(rig.first.synchronize(), &["has been freed"]);
    }
    Ok(())
}

#[test]
fn what_is_live_is_judged_as_of_the_launch() -> Result<()> {
    let rig = Rig::new(Emulator::new())?;
    let gate = Gate::close(&rig.first)?;
    let x = rig.first.zeros::<u32>(100)?;
    let address = x.address();
    rig.poke(&rig.first, address, 99, 1)?;
    drop(x);
    drop(rig.first.zeros::<u32>(1)?);
    drop(gate);
    rig.first.synchronize()?;

    let gate = Gate::close(&rig.first)?;
    rig.poke(&rig.first, address, 0, 1)?;
    let recycled = rig.first.zeros::<u32>(100)?;
    assert_eq!(recycled.address(), address);
    drop(gate);
    assert_fault(rig.first.synchronize(), &["has been freed"]);
    Ok(())
}

#[test]
fn a_raw_pointer_reaches_another_device_only_with_peer_access() -> Result<()> {
    let devices = Emulator::new().targets(["gfx90a"; 3]).devices()?;
    let [owner, peer, stranger] = [0, 1, 2].map(|ordinal| Rig::on(&devices[ordinal]).unwrap());
    let x = owner.first.zeros::<u32>(1)?;
    owner.first.synchronize()?;
    peer.device.enable_peer_access(&owner.device)?;
    peer.poke(&peer.first, x.address(), 0, 5)?;
    peer.first.synchronize()?;
    stranger.poke(&stranger.first, x.address(), 0, 6)?;
    assert_fault(stranger.first.synchronize(), &["enable peer access"]);
    assert_eq!(owner.first.download(&x)?, [5]);
    Ok(())
}

fn recycle(stream: &Stream, old: DeviceBuffer<u32>) -> Result<DeviceBuffer<u32>> {
    let (address, len) = (old.address(), old.len());
    drop(old);
    let new = stream.alloc(len)?;
    assert_eq!(new.address(), address);
    Ok(new)
}

#[test]
fn a_recycled_block_was_never_written() -> Result<()> {
    for still_in_flight in [false, true] {
        let rig = Rig::new(Emulator::new())?;
        let gate = still_in_flight.then(|| Gate::close(&rig.first));
        let old = rig.first.zeros(64)?;
        if !still_in_flight {
            rig.first.synchronize()?;
        }
        let mut new = recycle(&rig.first, old)?;
        rig.probes
            .store(&rig.second, one_thread(), &mut new, 7, 3)?;
        drop(gate);
        assert_eq!(rig.load(&rig.first, &new, 7)?, 3);
        assert_fault(
            rig.load(&rig.first, &new, 8),
            &["never written", "`source`"],
        );
    }
    Ok(())
}

/// The new owner's write to other bytes is not ordered after the old owner's read.
#[test]
fn recycling_spares_both_the_old_owners_work_and_the_new_ones() -> Result<()> {
    let rig = Rig::new(Emulator::new())?;
    let (old, mut out) = (rig.first.upload(&[1; 64])?, rig.first.zeros(1)?);
    rig.first.synchronize()?;
    let gate = Gate::close(&rig.first)?;
    rig.probes
        .fetch(&rig.first, one_thread(), &old.slice(..8), 0, &mut out)?;

    let mut new = recycle(&rig.first, old)?;
    rig.second.fill(&mut new.slice_mut(8..), 2)?;
    rig.second.synchronize()?;
    drop(gate);
    assert_eq!(rig.first.download(&out)?, [1]);
    assert_eq!(rig.load(&rig.first, &new, 8)?, 2);
    assert_fault(rig.load(&rig.first, &new, 0), &["never written"]);
    Ok(())
}
