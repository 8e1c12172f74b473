//! Tensors that go out and come in.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{ptr, slice};

use hip_rt::dlpk::DLPackTensor;
use hip_rt::dlpk::sys::{DLManagedTensorVersioned, DLTensor};
use hip_rt::{Backend, Emulator, Error, Feature, Graph, Result, Stream};

use super::vendor::Vendor;
use crate::support::{Rig, assert_refused, cover, delay, iota};

fn has_dlpack(rig: &Rig) -> bool {
    let export = || Ok(rig.stream.export_dlpack(rig.stream.zeros::<u8>(1)?, &[1])?);
    rig.has(Feature::ForeignMemory, export)
}

/// The offsets and numbers are those of `dlpack.h`, version 1.
#[test]
fn an_exported_tensor_is_as_the_standard_says() -> Result<()> {
    let rig = Rig::new()?;
    if !has_dlpack(&rig) {
        return Ok(());
    }
    let buffer = rig.stream.zeros::<f32>(24)?;
    let address = buffer.address();
    let raw = rig.stream.export_dlpack(buffer, &[2, 3, 4])?.into_raw();
    let device = match rig.device.backend() {
        Backend::Cuda => 2,
        Backend::Rocm => 10,
        _ => 12,
    };
    // SAFETY: the struct is ten words, of which two point at three numbers each.
    unsafe {
        let words = raw.cast::<[u64; 10]>().read();
        let numbers = |word: u64| slice::from_raw_parts(word as *const i64, 3);
        let (rank, float, bits, lanes) = (3, 2, 32, 1);
        assert_eq!((words[0] as u32, words[3]), (1, 0));
        assert_eq!(words[4..6], [address, device]);
        assert_eq!(words[6], rank | float << 32 | bits << 40 | lanes << 48);
        assert_eq!(
            [numbers(words[7]), numbers(words[8])],
            [[2, 3, 4], [12, 4, 1]]
        );
        assert_eq!(words[9], 0);
        drop(DLPackTensor::from_raw(raw));
    }
    for shape in [&[5][..], &[], &[1 << 40, 1 << 40], &[usize::MAX]] {
        let refused = rig
            .stream
            .export_dlpack(rig.stream.zeros::<f32>(24)?, shape);
        let rejected = refused.err().unwrap();
        assert!(
            rejected
                .to_string()
                .contains("24 elements do not have the shape")
        );
        assert_eq!(rig.stream.download(&rejected.into_inner())?, [0.0; 24]);
    }
    Ok(())
}

#[test]
fn a_round_trip_keeps_the_order_and_frees_the_memory() -> Result<()> {
    let rig = Rig::new()?;
    if !has_dlpack(&rig) {
        return Ok(());
    }
    let in_use = || rig.device.memory_stats().device.in_use_bytes;
    let (exchange, last, before) = (rig.device.stream()?, rig.device.stream()?, in_use());
    for shape in [&[2, 50][..], &[], &[3, 0]] {
        let len = shape.iter().product::<usize>() as u32;
        let mut buffer = rig.stream.upload(&iota(len))?;
        delay(&rig.stream)?;
        (rig.kernels).increment(&rig.stream, cover(len), &mut buffer, len)?;
        let tensor = exchange.export_dlpack(buffer, shape)?;
        // SAFETY: nothing else uses the memory, and our deleter runs anywhere.
        let (mut buffer, found) = unsafe { exchange.import_dlpack::<u32>(tensor) }?;
        rig.kernels.increment(&last, cover(len), &mut buffer, len)?;
        assert!(last.download(&buffer)?.into_iter().eq(2..len + 2));
        assert_eq!(found, shape);
    }
    // The first ends the import, and the second the export.
    (0..2).try_for_each(|_| rig.device.synchronize())?;
    assert_eq!(in_use(), before);
    Ok(())
}

#[test]
fn the_next_owner_of_the_memory_follows_the_consumers_work() -> Result<()> {
    let rig = Rig::new()?;
    let Some(vendor) = Vendor::with(&rig, Feature::ForeignMemory) else {
        return Ok(());
    };
    rig.device.trim()?;
    let (theirs, out) = (rig.device.stream()?, rig.stream.zeros::<u32>(1000)?);
    let (raw, gate) = (theirs.as_raw()?, rig.device.stream()?);
    let tensor = theirs.export_dlpack(rig.stream.upload(&iota(1000))?, &[1000])?;
    let (from, to) = (tensor.as_dltensor().data.cast(), out.address() as *mut u32);
    rig.device.synchronize()?;
    delay(&gate)?;
    let late = gate.as_raw()?;
    // SAFETY: both have 1000 elements, and a consumer may delete a tensor once its work is queued.
    rig.current(|| unsafe {
        vendor.follow(raw, late);
        vendor.copy(to, from, 4000, raw);
    });
    drop(tensor);
    let _successor = rig.stream.zeros::<u32>(1000)?;
    // SAFETY: the stream is live.
    rig.current(|| unsafe { vendor.synchronize(raw) });
    assert_eq!(rig.stream.download(&out)?, iota(1000));
    Ok(())
}

static DELETED: AtomicUsize = AtomicUsize::new(0);

/// Imports the first 12 of 16 numbers as a 3 × 4 tensor, after `change`, and gives its elements.
fn import_changed(stream: &Stream, change: impl FnOnce(&mut DLTensor)) -> Result<Vec<u32>> {
    extern "C" fn count(_: *mut DLManagedTensorVersioned) {
        DELETED.fetch_add(1, Relaxed);
    }
    let owner = stream.export_dlpack(stream.upload(&iota(16))?, &[4, 4])?;
    let mut shape = [3, 4];
    let mut managed = DLManagedTensorVersioned {
        version: owner.version(),
        manager_ctx: ptr::null_mut(),
        deleter: Some(count),
        flags: 0,
        dl_tensor: *owner.as_dltensor(),
    };
    managed.dl_tensor.shape = shape.as_mut_ptr();
    change(&mut managed.dl_tensor);
    let before = DELETED.load(Relaxed);
    // SAFETY: all that the tensor points at lives until the device has deleted it, below.
    let imported = unsafe { stream.import_dlpack(DLPackTensor::from_ptr(&raw mut managed)) };
    let elements = imported.and_then(|(buffer, _)| stream.download(&buffer));
    stream.device().synchronize()?;
    assert_eq!(DELETED.load(Relaxed), before + 1);
    elements
}

#[test]
fn only_contiguous_tensors_of_the_type_and_device_are_imported() -> Result<()> {
    let rig = Rig::new()?;
    if !has_dlpack(&rig) {
        return Ok(());
    }
    let import = |change: &dyn Fn(&mut DLTensor)| import_changed(&rig.stream, change);
    let numbers = |numbers: &'static [i64; 2]| numbers.as_ptr().cast_mut();
    assert_eq!(
        import(&|tensor| tensor.strides = ptr::null_mut())?,
        iota(12)
    );
    assert_eq!(import(&|tensor| tensor.byte_offset = 16)?, iota(16)[4..]);
    let one_row = |tensor: &mut DLTensor| {
        (tensor.shape, tensor.strides) = (numbers(&[1, 4]), numbers(&[99, 1]));
    };
    assert_eq!(import(&one_row)?, iota(4));

    assert_refused(
        import(&|tensor| tensor.strides = numbers(&[1, 3])),
        &["contiguous"],
    );
    assert_refused(import(&|tensor| tensor.dtype.bits = 16), &["u16, not u32"]);
    assert_refused(
        import(&|tensor| tensor.device.device_id = 7),
        &[":7", "move it"],
    );
    assert_refused(import(&|tensor| tensor.ndim = -1), &["its shape"]);
    assert_refused(
        import(&|tensor| tensor.shape = ptr::null_mut()),
        &["its shape"],
    );
    assert_refused(
        import(&|tensor| tensor.shape = numbers(&[-3, 4])),
        &["its shape"],
    );
    assert_refused(
        import(&|tensor| tensor.shape = numbers(&[1 << 62, 4])),
        &["its shape"],
    );
    assert_refused(
        import(&|tensor| tensor.shape = numbers(&[1 << 40, 4])),
        &["bytes at"],
    );
    assert_refused(import(&|tensor| tensor.byte_offset = 2), &["not aligned"]);
    Ok(())
}

#[test]
fn a_tensor_that_a_callback_deleted_is_released_while_a_graph_records() -> Result<()> {
    let device = Emulator::new().device()?;
    let stream = device.stream()?;
    let tensor = stream.export_dlpack(stream.zeros::<u8>(1)?, &[1])?;
    let address = tensor.into_raw().as_ptr().expose_provenance();
    stream.add_callback(move || {
        let raw = ptr::NonNull::new(ptr::with_exposed_provenance_mut(address)).unwrap();
        // SAFETY: it is the only owner of a tensor of ours, which any thread may delete.
        drop(unsafe { DLPackTensor::from_raw(raw) });
    })?;
    stream.synchronize()?;
    // Running out of memory releases all that was dropped.
    let recorded = Graph::from_fn(&device, |stream| stream.alloc::<u8>(1 << 45));
    assert!(matches!(recorded, Err(Error::OutOfMemory { .. })));
    assert_eq!(device.memory_stats().device.in_use_bytes, 0);
    Ok(())
}
