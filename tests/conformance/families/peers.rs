//! Pools and growable buffers, from another device.

use std::ptr;

use hip_rt::{Backend, Device, DeviceSlice, Feature, GrowableBuffer, MemoryPool, Result};
use hip_sys::{Hip, hipError_t, hipMemAccessFlags, hipMemLocation, hipMemLocationType};

use super::offered;
use crate::support::{Kernels, Rig, assert_refused, cover};

impl Rig {
    /// A second device whose kernels may use the first one's memory.
    pub(super) fn peer(&self) -> Result<Option<Device>> {
        match self.second_device()? {
            Some(peer) if peer.can_access_peer(&self.device)? => {
                peer.enable_peer_access(&self.device)?;
                Ok(Some(peer))
            }
            _ => Ok(None),
        }
    }
}

/// The stand-in lets any kernel reach any memory, so HIP is asked what it was told.
fn hip_with(peer: &Device) -> Option<(&'static Hip, hipMemLocation)> {
    let location = hipMemLocation {
        type_: hipMemLocationType::hipMemLocationTypeDevice,
        id: peer.ordinal() as i32,
    };
    (peer.backend() == Backend::Rocm).then(|| (Hip::load().unwrap(), location))
}

const READ_WRITE: hipMemAccessFlags = hipMemAccessFlags::hipMemAccessFlagsProtReadWrite;

/// `data` holds fives. Copies work either way, and the peer's kernels only if it `is_open`.
fn use_from(peer: &Device, data: &mut DeviceSlice<u32>, is_open: bool) -> Result<()> {
    let (stream, len) = (peer.stream()?, data.len());
    let launched =
        Kernels::load(peer)?.increment(&stream, cover(1), &mut data.slice_mut(len - 1..), 1);
    let mut expected = vec![5; len];
    if is_open {
        launched?;
        expected[len - 1] = 6;
    } else {
        assert_refused(launched, &["argument 0"]);
    }
    let mut copy = stream.alloc(len)?;
    stream.copy(data, &mut copy)?;
    assert!(stream.download(&copy)? == expected);
    Ok(())
}

#[test]
fn peers_use_a_pool_that_was_made_for_them() -> Result<()> {
    let rig = Rig::new()?;
    let open = MemoryPool::with_peer_access(&rig.device);
    let Some(open) = offered(&rig.device, Feature::MemoryPools, open)? else {
        return Ok(());
    };
    for (pool, is_open) in [(open, true), (MemoryPool::new(&rig.device)?, false)] {
        let mut data = pool.alloc(&rig.stream, 100)?;
        rig.stream.fill(&mut data, 5)?;
        assert_eq!(rig.stream.download(&data)?, [5; 100]);
        let Some(peer) = rig.peer()? else { break };
        use_from(&peer, &mut data, is_open)?;
        if let Some((hip, mut location)) = hip_with(&peer) {
            let mut access = hipMemAccessFlags(0);
            // SAFETY: the pool is live.
            let status = unsafe {
                hip.hipMemPoolGetAccess(&mut access, pool.as_raw().cast(), &mut location)
            };
            assert_eq!(status.unwrap(), hipError_t::hipSuccess);
            assert_eq!(access == READ_WRITE, is_open);
        }
    }
    Ok(())
}

#[test]
fn peers_use_a_growable_buffer_that_was_made_for_them() -> Result<()> {
    const LEN: usize = 3 << 18;
    let rig = Rig::new()?;
    let open = GrowableBuffer::with_peer_access(&rig.device, LEN);
    let Some(open) = offered(&rig.device, Feature::VirtualMemory, open)? else {
        return Ok(());
    };
    for (mut data, is_open) in [
        (open, true),
        (GrowableBuffer::new(&rig.device, LEN)?, false),
    ] {
        data.resize(&rig.stream, 1, 5)?;
        data.resize(&rig.stream, LEN, 5)?;
        assert_eq!(rig.stream.download(&data.slice(LEN - 1..))?, [5]);
        let Some(peer) = rig.peer()? else { break };
        use_from(&peer, &mut data, is_open)?;
        if let Some((hip, location)) = hip_with(&peer) {
            let (mut access, start) = (0, ptr::without_provenance_mut(data.address() as usize));
            // SAFETY: HIP only looks the address up.
            let status = unsafe { hip.hipMemGetAccess(&mut access, &location, start) };
            assert_eq!(status.unwrap(), hipError_t::hipSuccess);
            assert_eq!(access == u64::from(READ_WRITE.0), is_open);
        }
    }
    Ok(())
}
