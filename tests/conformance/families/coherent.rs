//! Fine-grained and uncached memory.

use std::{mem, ptr};

use hip_rt::placement::Coherence;
use hip_rt::{Backend, DeviceBuffer, DeviceSlice, Feature, Result};
use hip_rt_testkit::Stack;

use super::offered;
use crate::support::{Kernels, Rig, assert_refused, cover};

/// With the numbers of `hip_runtime_api.h`.
const KINDS: [(Coherence, Feature, u32); 2] = [
    (Coherence::FineGrained, Feature::FineGrainedMemory, 1),
    (Coherence::Uncached, Feature::UncachedMemory, 3),
];

fn assert_hip_reports(flags: u32, data: &DeviceSlice<u32>) {
    // HIP 5.2 does not remember them.
    if data.device().backend() != Backend::Rocm || Stack::current() == Some(Stack::Hip5_2) {
        return;
    }
    let (hip, address) = (hip_sys::Hip::load().unwrap(), data.address() as usize);
    // SAFETY: the struct holds only integers and raw pointers, and HIP only looks the address up.
    let found = unsafe {
        let mut found: hip_sys::hipPointerAttribute_t = mem::zeroed();
        let status = hip.hipPointerGetAttributes(&mut found, ptr::without_provenance(address));
        assert_eq!(status.unwrap(), hip_sys::hipError_t::hipSuccess);
        found
    };
    assert_eq!(found.allocationFlags, flags);
}

#[test]
fn coherent_memory_is_what_was_asked_for_and_open_to_peers() -> Result<()> {
    let rig = Rig::new()?;
    let (device, stream) = (&rig.device, &rig.stream);
    for (coherence, feature, flags) in KINDS {
        let Some(mut data) = offered(device, feature, stream.zeros_coherent(300, coherence))?
        else {
            continue;
        };
        assert_hip_reports(flags, &data);
        rig.kernels.increment(stream, cover(300), &mut data, 300)?;
        assert_eq!(stream.download(&data)?, [1; 300]);
        if let Some(peer) = rig.peer()? {
            Kernels::load(&peer)?.increment(&peer.stream()?, cover(300), &mut data, 300)?;
            assert_eq!(stream.download(&data)?, [2; 300]);
        }
        assert!(stream.zeros_coherent::<u32>(0, coherence)?.is_empty());
        assert_refused(
            stream.zeros_coherent::<u32>(usize::MAX, coherence),
            &["out of memory"],
        );
    }
    device.trim()
}

#[test]
fn shared_memory_can_be_coherent() -> Result<()> {
    let Rig { device, stream, .. } = &Rig::new()?;
    for (coherence, feature, flags) in KINDS {
        // SAFETY: no other process gets the handle.
        let shared = unsafe { DeviceBuffer::new_shared_coherent(stream, 4, coherence) };
        let needed = if device.supports(Feature::Ipc) {
            feature
        } else {
            Feature::Ipc
        };
        if let Some((data, _)) = offered(device, needed, shared)? {
            assert_hip_reports(flags, &data);
            assert_eq!(stream.download(&data)?, [0; 4]);
        }
    }
    device.trim()
}
