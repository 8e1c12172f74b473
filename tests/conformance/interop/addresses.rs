//! Launches and memory for code that has only addresses.

use std::ptr::NonNull;

use hip_rt::{DeviceBuffer, Result};

use crate::support::{Rig, cover};

#[test]
fn a_raw_launch_takes_a_block_of_the_kernels_size_and_no_other() -> Result<()> {
    let rig = Rig::new()?;
    let increment = rig.module()?.function("increment")?;
    let data = rig.stream.upload(&[1u32, 2, 3])?;
    let block = [&data.address().to_le_bytes()[..], &2u32.to_le_bytes()].concat();
    // SAFETY: it updates two of the elements, which only this stream uses.
    let launch = |block| unsafe { increment.launch_raw(&rig.stream, cover(3), block, |_| None) };

    let refusal = launch(&block[..8]).unwrap_err().to_string();
    assert!(refusal.contains("takes 12 bytes of arguments, not 8"));
    launch(&block)?;
    assert_eq!(rig.stream.download(&data)?, [2, 3, 3]);
    Ok(())
}

#[test]
fn registered_memory_and_its_alias_are_one_buffer() -> Result<()> {
    let rig = Rig::new()?;
    let mut host = vec![0u8; 1 << 16];
    // SAFETY: the vector outlives the buffers, and is read only while no work uses it.
    let buffer = unsafe { DeviceBuffer::register_raw(&rig.device, NonNull::from(&mut *host)) }?;
    // SAFETY: there is no guard and no kernel.
    let mut tail = unsafe { buffer.slice(2..).alias() };
    rig.device.stream()?.fill(&mut tail, 7)?;
    buffer.synchronize()?;
    // SAFETY: the byte is inside the vector, and the fill has finished.
    assert_eq!(unsafe { host.as_ptr().add(9).read_volatile() }, 7);
    assert_eq!(rig.stream.download(&buffer.slice(..4))?, [0, 0, 7, 7]);
    drop((buffer, tail));
    rig.device.synchronize()
}
