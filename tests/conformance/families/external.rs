//! Memory and semaphores of other APIs.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;

use hip_rt::external::{ExternalMemory, ExternalSemaphore, SemaphoreKind};
use hip_rt::{Feature, Result};
use hip_rt_testkit::Stack;

use super::offered;
use crate::support::{Rig, assert_refused, cover};

fn nothing() -> std::os::fd::OwnedFd {
    File::open("/dev/null").unwrap().into()
}

/// The stand-in takes any file for a DMA buffer.
#[test]
fn kernels_work_on_imported_memory() -> Result<()> {
    let rig = Rig::new()?;
    if Stack::current().is_none() {
        hip_rt_testkit::skip_gpu("nothing here exports memory");
        return Ok(());
    }
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(&[1; 4096], 0).unwrap();
    let target_of = |fd: RawFd| fs::read_link(format!("/proc/self/fd/{fd}")).ok();
    let given = file.try_clone().unwrap();
    let number = given.as_raw_fd();
    assert_eq!(target_of(number), target_of(file.as_raw_fd()));
    let memory = ExternalMemory::from_fd(given.into(), 4096);
    // SAFETY: the file has that size, and is read only after the stream has finished.
    let mut data = unsafe { memory.import::<u32>(&rig.device) }?;
    rig.kernels
        .increment(&rig.stream, cover(2), &mut data.slice_mut(1..), 2)?;
    rig.stream.fill(&mut data.slice_mut(4..), 0)?;
    assert_eq!(
        rig.stream.download(&data.slice(2..5))?,
        [0x0101_0102, 0x0101_0101, 0]
    );
    let mut bytes = [0; 8];
    file.read_exact_at(&mut bytes, 0).unwrap();
    assert_eq!(bytes, [1, 1, 1, 1, 2, 1, 1, 1]);
    drop(data);
    rig.device.trim()?;
    assert_ne!(target_of(number), target_of(file.as_raw_fd()));
    rig.assert_usable()
}

#[test]
fn what_cannot_be_imported_is_refused() -> Result<()> {
    let rig = Rig::new()?;
    let device = &rig.device;
    // SAFETY: each is refused before anything is mapped.
    let (odd, empty, semaphore) = unsafe {
        (
            ExternalMemory::from_fd(nothing(), 6).import::<u32>(device),
            ExternalMemory::from_fd(nothing(), 0)
                .dedicated()
                .import::<u32>(device),
            ExternalSemaphore::import(device, nothing(), SemaphoreKind::Timeline),
        )
    };
    if device.supports(Feature::ExternalMemory) {
        assert_refused(odd, &["whole number"]);
        assert_refused(empty, &["size is 0"]);
    } else {
        offered(device, Feature::ExternalMemory, odd)?;
    }
    if device.supports(Feature::ExternalSemaphores) {
        assert_refused(semaphore, &["ImportExternalSemaphore"]);
    } else {
        offered(device, Feature::ExternalSemaphores, semaphore)?;
    }
    rig.assert_usable()
}
