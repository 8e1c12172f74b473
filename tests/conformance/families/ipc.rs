//! Memory and events shared with a child process.

use std::io::{Read, Write};
use std::process::Stdio;
use std::{env, io};

use hip_rt::ipc::{IpcEvent, IpcHandle};
use hip_rt::{DeviceBuffer, Feature, Result};

use super::{offered, this_test};
use crate::support::{Rig, assert_refused, cover, iota};

const CHILD: &str = "HIP_RT_IPC_CHILD";

#[test]
fn another_process_works_on_our_buffer_after_our_event() -> Result<()> {
    let rig = Rig::new()?;
    if env::var_os(CHILD).is_some() {
        return child(&rig);
    }
    // SAFETY: the child waits for the event, and we for the child.
    let shared = unsafe { DeviceBuffer::<u32>::new_shared(&rig.stream, 1000) };
    let Some((mut data, handle)) = offered(&rig.device, Feature::Ipc, shared)? else {
        return Ok(());
    };
    assert_eq!(rig.stream.download(&data)?, [0; 1000]);
    let event = IpcEvent::new(&rig.device)?;
    rig.stream.upload_into(&iota(1000), &mut data)?;
    event.record(&rig.stream)?;

    let mut child = this_test()
        .env(CHILD, "1")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let handles = [handle.to_bytes(), event.handle().to_bytes()].concat();
    child.stdin.take().unwrap().write_all(&handles).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(rig.stream.download(&data)?, iota(1001)[1..]);
    drop((data, event));
    rig.device.trim()
}

fn child(rig: &Rig) -> Result<()> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).unwrap();
    let (memory, event) = bytes.split_at(IpcHandle::SIZE);
    let (memory, event) = (
        IpcHandle::from_bytes(memory)?,
        IpcHandle::from_bytes(event)?,
    );
    // SAFETY: the parent keeps both, and leaves the memory alone, until this process has ended.
    let (mut data, event) = unsafe {
        assert_refused(IpcEvent::open(&rig.device, &memory), &["names memory"]);
        assert_refused(
            DeviceBuffer::<u8>::open_shared(&rig.device, &event),
            &["names an event"],
        );
        assert_refused(
            DeviceBuffer::<[u8; 3]>::open_shared(&rig.device, &memory),
            &["whole number"],
        );
        (
            DeviceBuffer::<u32>::open_shared(&rig.device, &memory)?,
            IpcEvent::open(&rig.device, &event)?,
        )
    };
    event.wait(&rig.stream)?;
    rig.kernels
        .increment(&rig.stream, cover(1000), &mut data, 1000)?;
    assert_eq!(rig.stream.download(&data)?, iota(1001)[1..]);
    drop((data, event));
    rig.device.synchronize()
}

#[test]
fn other_bytes_are_no_handle() {
    for bytes in [
        &[][..],
        &[0; IpcHandle::SIZE],
        b"hiprtI\x01\0\0\0\0\0\0\0\0\0",
    ] {
        assert_refused(IpcHandle::from_bytes(bytes), &["IPC handle", "to_bytes"]);
    }
}
