//! Pinned, managed and registered memory, and the host's guards.

use std::mem;

use hip_rt::{DeviceSlice, HostFlags, ManagedBuffer, PinnedBuffer, Result};

use crate::support::{Gate, Rig, cover, delay, iota};

/// Smaller copies finish inside the call on some runtimes, which would hide a race.
const LEN: u32 = 20_000;

#[test]
fn copies_and_kernels_take_every_kind_of_memory() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let len = LEN as usize;
    type Owner = Box<dyn std::ops::DerefMut<Target = DeviceSlice<u32>>>;
    let one_of_each = || -> Result<[Owner; 4]> {
        Ok([
            Box::new(stream.zeros(len)?),
            Box::new(PinnedBuffer::zeros(device, len)?),
            Box::new(ManagedBuffer::zeros(device, len)?),
            Box::new(PinnedBuffer::register(device, vec![0; len])?),
        ])
    };
    let (mut sources, mut targets) = (one_of_each()?, one_of_each()?);
    let mut value = 0;
    for from in &mut sources {
        for to in &mut targets {
            value += 10;
            stream.fill(from, value)?;
            stream.copy(from, to)?;
            kernels.increment(stream, cover(LEN), to, LEN)?;
            assert!(
                stream
                    .download(to)?
                    .iter()
                    .all(|&element| element == value + 1),
                "{value}"
            );
        }
    }
    drop((sources, targets));
    device.trim()
}

#[test]
fn flags_change_no_result() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    for flags in [
        HostFlags::Coherent,
        HostFlags::NonCoherent,
        HostFlags::WriteCombined,
    ] {
        let mut pinned = PinnedBuffer::<u32>::zeros_with(device, 3, flags)?;
        pinned.write()?[1] = 5;
        kernels.increment(stream, cover(3), &mut pinned, 3)?;
        assert_eq!(*pinned.read()?, [1, 6, 1]);
    }
    Ok(())
}

#[test]
fn reading_waits_for_the_writer() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let mut managed = ManagedBuffer::from_slice(device, &iota(LEN))?;
    let mut registered = PinnedBuffer::register(device, iota(LEN))?;
    delay(stream)?;
    kernels.increment(stream, cover(LEN), &mut managed, LEN)?;
    assert!(managed.read()?.iter().copied().eq(1..=LEN));
    delay(stream)?;
    stream.copy(&managed, &mut registered)?;
    assert!(registered.read()?.iter().copied().eq(1..=LEN));
    Ok(())
}

#[test]
fn a_queued_copy_gets_the_old_contents() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let mut on_device = stream.zeros::<u32>(LEN as usize)?;

    let mut pinned = PinnedBuffer::from_slice(device, &iota(LEN))?;
    delay(stream)?;
    stream.copy(&pinned, &mut on_device)?;
    pinned.write()?.fill(7);
    assert!(stream.download(&on_device)? == iota(LEN));

    delay(stream)?;
    stream.copy(&pinned, &mut on_device)?;
    drop(pinned);
    let _successors = [(); 3].map(|()| PinnedBuffer::<u32>::zeros(device, LEN as usize));
    assert!(stream.download(&on_device)? == [7; LEN as usize]);

    let registered = PinnedBuffer::register(device, iota(LEN))?;
    delay(stream)?;
    stream.copy(&registered, &mut on_device)?;
    drop(registered);
    device.trim()?;
    assert!(stream.download(&on_device)? == iota(LEN));
    Ok(())
}

#[test]
fn the_host_and_the_device_read_together() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    let pinned = PinnedBuffer::from_slice(device, &iota(LEN))?;
    let mut on_device = stream.zeros::<u32>(LEN as usize)?;
    let gate = Gate::close(stream)?;
    let before = pinned.read()?;
    stream.copy(&pinned, &mut on_device)?;
    assert!(*pinned.read()? == *before);
    assert!(!stream.is_idle()?, "reading waited for a reader");
    drop(gate);
    assert!(stream.download(&on_device)? == *before);
    Ok(())
}

#[test]
fn a_forgotten_guard_is_harmless() -> Result<()> {
    let Rig {
        device,
        stream,
        kernels,
        ..
    } = &Rig::new()?;
    let mut pinned = PinnedBuffer::from_slice(device, &[1])?;
    mem::forget(pinned.write()?);
    kernels.increment(stream, cover(1), &mut pinned, 1)?;
    mem::forget(pinned.read()?);
    delay(stream)?;
    kernels.increment(stream, cover(1), &mut pinned, 1)?;
    assert_eq!(*pinned.write()?, [3]);
    Ok(())
}

#[test]
fn host_buffers_may_be_empty() -> Result<()> {
    let Rig { device, .. } = &Rig::new()?;
    assert!(PinnedBuffer::<f64>::zeros(device, 0)?.write()?.is_empty());
    assert!(ManagedBuffer::<f64>::zeros(device, 0)?.read()?.is_empty());
    assert!(
        PinnedBuffer::<f64>::register(device, Vec::with_capacity(9))?
            .read()?
            .is_empty()
    );
    Ok(())
}
