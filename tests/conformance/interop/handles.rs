//! Streams and events that go out and come in.

use std::panic::{self, AssertUnwindSafe};
use std::{ptr, thread};

use hip_rt::{Declared, Device, Error, Feature, PinnedBuffer, Priority, Result, Stream};
use hip_rt_testkit::{Stack, on_each_stack};

use super::vendor::Vendor;
use crate::graphs::{Nodes, SLOW};
use crate::support::{Gate, Rig, assert_refused, cover, delay};

/// Also checks that a device without raw handles refuses each way to one.
fn vendor(rig: &Rig) -> Option<Vendor> {
    let (feature, stream, null) = (Feature::RawHandles, &rig.stream, ptr::null_mut());
    rig.has(feature, || {
        stream.lend((), |_, ()| panic!("it has no handle"))
    });
    rig.has(feature, || stream.as_raw());
    rig.has(feature, || stream.record()?.as_raw());
    rig.has(feature, || rig.kernels.function("saxpy")?.as_raw());
    rig.has(feature, || rig.module()?.as_raw());
    rig.has(feature, || rig.device.default_stream());
    rig.has(feature, || Ok(rig.device.stream()?.into_raw()?));
    // SAFETY: neither handle is used, since the device takes none.
    unsafe {
        rig.has(feature, || Stream::from_raw(&rig.device, null));
        rig.has(feature, || stream.wait_raw(null));
    }
    Vendor::with(rig, feature)
}

/// Foreign work on `lender` reads what one stream writes late, and writes what another reads.
fn check_lending(rig: &Rig, vendor: &Vendor, lender: &Stream) -> Result<()> {
    let (nodes, reader) = (Nodes::on(&rig.device)?, rig.device.stream()?);
    let gather = nodes.function("gather")?;
    let function = gather.as_raw()?;
    let (mut x, mut y) = (rig.stream.zeros(1)?, rig.stream.zeros(2)?);
    for round in 1..4 {
        delay(&rig.stream)?;
        rig.stream.fill(&mut x, round)?;
        // SAFETY: the kernel reads one element and writes one.
        lender.lend((&x, &mut y.slice_mut(1..)), |raw, pointers| unsafe {
            vendor.gather(function, raw, pointers, (1, SLOW));
        })?;
        reader.fill(&mut x, 100)?;
        assert_eq!(reader.download(&y)?, [0, 3 * round + 1]);
    }
    Ok(())
}

#[test]
fn a_raw_module_has_our_functions() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let (module, mut found) = (rig.module()?, ptr::null_mut());
    let raw = module.as_raw()?;
    // SAFETY: the module is live, and has a kernel of that name.
    rig.current(|| unsafe { vendor.find_function(&mut found, raw, c"saxpy".as_ptr()) });
    assert_eq!(found, module.function("saxpy")?.as_raw()?);
    Ok(())
}

#[test]
fn lent_memory_stays_ordered() -> Result<()> {
    let rig = Rig::new()?;
    vendor(&rig).map_or(Ok(()), |vendor| {
        check_lending(&rig, &vendor, &rig.device.stream()?)
    })
}

#[test]
fn work_on_the_default_stream_is_ordered_with_ours() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let default = rig.device.default_stream()?;
    assert!(default.as_raw()?.is_null());
    check_lending(&rig, &vendor, &default)?;

    let (mut x, mut y) = (rig.stream.zeros(100)?, rig.stream.zeros::<u32>(100)?);
    delay(&rig.stream)?;
    rig.stream.fill(&mut x, 5u32)?;
    default.wait(&rig.stream.record()?)?;
    delay(&default)?;
    let (from, to) = (x.address() as *const u32, y.address() as *mut u32);
    // SAFETY: both have 100 elements, and the events order the copy.
    rig.current(|| unsafe { vendor.copy(to, from, 400, ptr::null_mut()) });
    rig.stream.wait(&default.record()?)?;
    rig.kernels
        .increment(&rig.stream, cover(100), &mut y, 100)?;
    assert_eq!(rig.stream.download(&y)?, [6; 100]);
    Ok(())
}

#[test]
fn a_lend_survives_a_panic_and_refuses_what_would_deadlock() -> Result<()> {
    let rig = Rig::new()?;
    if vendor(&rig).is_none() {
        return Ok(());
    }
    let mut x = rig.stream.zeros::<u32>(1)?;
    let inner = rig.stream.lend(&mut x, |_, _| rig.stream.synchronize())?;
    assert!(matches!(inner, Err(Error::InCallback)));
    let panicking = || {
        rig.stream
            .lend(&mut x, |_, _| panic!("this panic is meant"))
    };
    assert!(panic::catch_unwind(AssertUnwindSafe(panicking)).is_err());
    assert_eq!(rig.device.stream()?.download(&x)?, [0]);
    rig.assert_usable()
}

#[test]
fn a_foreign_stream_is_borrowed_and_given_back() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let raw = rig.current(|| vendor.new_stream(-1));
    // SAFETY: it is destroyed only after `into_raw`.
    let borrow = || unsafe { Stream::from_raw(&rig.device, raw) };
    let stream = borrow()?;
    assert_eq!((stream.as_raw()?, stream.priority()), (raw, Priority::High));
    check_lending(&rig, &vendor, &stream)?;

    let mut x = stream.zeros(10)?;
    delay(&stream)?;
    rig.kernels.increment(&borrow()?, cover(10), &mut x, 10)?;
    let rejected = borrow()?.into_raw().unwrap_err();
    assert!(matches!(rejected.error(), Error::StreamInUse { .. }));
    assert_eq!(rejected.into_inner().as_raw()?, raw);
    assert_ne!(
        rig.device.stream_with_priority(Priority::High)?.as_raw()?,
        raw
    );
    assert_eq!(stream.into_raw()?, raw);
    // SAFETY: it was given back.
    rig.current(|| unsafe { vendor.destroy_stream(raw) });
    assert_eq!(rig.stream.download(&x)?, [1; 10]);

    // One of ours can be given away for good.
    let ours = rig.device.stream()?.into_raw()?;
    // SAFETY: as above.
    rig.current(|| unsafe { vendor.destroy_stream(ours) });
    rig.device.trim()?;
    rig.assert_usable()
}

#[test]
fn streams_that_cannot_be_ours_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    if vendor(&rig).is_none() {
        return Ok(());
    }
    // SAFETY: 2 is the vendors' name for the per-thread stream.
    let per_thread = unsafe { Stream::from_raw(&rig.device, ptr::without_provenance_mut(2)) };
    assert_refused(per_thread, &["each thread"]);
    if let Some(other) = rig.second_device()? {
        // SAFETY: the stream is live, and refused.
        let refused = unsafe { Stream::from_raw(&other, rig.stream.as_raw()?) };
        assert_refused(refused, &["is not of", &other.to_string()]);
    }
    Ok(())
}

#[test]
fn a_wait_includes_work_that_was_queued_on_the_raw_stream() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let (stream, gather) = (
        rig.device.stream()?,
        Nodes::on(&rig.device)?.function("gather")?,
    );
    let (raw, out) = (
        stream.as_raw()?,
        PinnedBuffer::<u32>::zeros(&rig.device, 1)?,
    );
    let (function, pointers) = (gather.as_raw()?, (ptr::null(), out.address() as *mut u32));
    stream.synchronize()?;
    // SAFETY: the kernel writes one element, which nothing uses until the wait is over.
    rig.current(|| unsafe { vendor.gather(function, raw, pointers, (7, 10 * SLOW)) });
    stream.synchronize()?;
    assert_eq!(*out.read()?, [7]);
    Ok(())
}

#[test]
fn events_go_out_and_come_in() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = vendor(&rig) else {
        return Ok(());
    };
    let (mut x, y) = (rig.stream.zeros(100)?, rig.stream.zeros::<u32>(100)?);
    let (from, to) = (x.address() as *const u32, y.address() as *mut u32);
    let (foreign, last) = (rig.current(|| vendor.new_stream(0)), rig.device.stream()?);
    let gate = Gate::close(&rig.stream)?;
    rig.stream.fill(&mut x, 8u32)?;
    let ours = rig.stream.record()?;
    let (filled, mut copied) = (ours.as_raw()?, ptr::null_mut());
    // SAFETY: both buffers have 100 elements, and the events order the copy.
    unsafe {
        rig.current(|| {
            vendor.wait(foreign, filled, 0);
            vendor.copy(to, from, 400, foreign);
            vendor.create_event(&mut copied, 0);
            vendor.record(copied, foreign);
        });
        last.wait_raw(copied)?;
    }
    assert!(!last.is_idle()?);
    drop(gate);
    assert_eq!(last.download(&y)?, [8; 100]);
    // SAFETY: their work has finished.
    rig.current(|| unsafe {
        vendor.destroy_event(copied);
        vendor.destroy_stream(foreign);
    });
    Ok(())
}

/// HIP 6.3 links kernels for a device's first stream, with a linker that has thread-locals too.
#[test]
fn a_thread_that_is_ending_can_be_the_first_to_use_a_default_stream() {
    fn use_default_stream(ordinal: usize) {
        let stream = Device::new(ordinal).unwrap().default_stream().unwrap();
        assert_eq!(
            stream.download(&stream.zeros::<u8>(9).unwrap()).unwrap(),
            [0; 9]
        );
    }
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            use_default_stream(1);
        }
    }
    thread_local!(static LATE: Late = const { Late });
    if Stack::current() >= Some(Stack::Hip6_3) {
        on_each_stack("gfx90a,gfx90a", |_| {
            let thread = thread::spawn(|| LATE.with(|_| use_default_stream(0)));
            thread.join().unwrap();
        });
    }
}
