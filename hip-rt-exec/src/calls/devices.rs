//! Choosing, waiting for and setting up devices.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use hip_rt::Feature;
use hip_rt::settings::Limit;
use hip_sys::{hipDeviceP2PAttr, hipLimit_t};

use crate::boundary::{Out, Release, exports, thread};
use crate::error::{Error, Result, require, require_since_hip_6};
use crate::runtime::gpu::Gpu;
use crate::runtime::table::lock;
use crate::runtime::{allocations, capture};

exports!(
    fn hipInit(flags: u32) -> Result {
        Gpu::all()?;
        require_since_hip_6(flags == 0, Error::InvalidValue)
    }

    /// The release of that major version whose answers this library is tested against.
    #[also(hipDriverGetVersion)]
    fn hipRuntimeGetVersion(version: Out<c_int>) -> Result {
        version.write(Release::choose([50_221_153, 60_443_484, 70_253_211]))
    }

    fn hipGetDeviceCount(count: Out<c_int>) -> Result {
        count.write(Gpu::all().map_or(0, <[_]>::len) as c_int)?;
        Gpu::all().map(drop)
    }

    fn hipGetDevice(ordinal: Out<c_int>) -> Result {
        ordinal.write(Gpu::current()?.ordinal() as c_int)
    }

    fn hipSetDevice(ordinal: c_int) -> Result {
        let ordinal = Gpu::at(ordinal)?.ordinal();
        thread::with(|thread| thread.device.set(ordinal));
        Ok(())
    }

    fn hipDeviceGet(device: Out<c_int>, ordinal: c_int) -> Result {
        device.make(|| Gpu::at(ordinal).map(|_| ordinal))
    }

    #[also(hipCtxSynchronize)]
    fn hipDeviceSynchronize() -> Result {
        capture::forbid_waiting(None)?;
        Gpu::current()?.synchronize()
    }

    fn hipDeviceReset() -> Result {
        allocations::free_all_of(Gpu::current()?)
    }

    fn hipSetDeviceFlags(flags: u32) -> Result {
        use hip_sys::{hipDeviceLmemResizeToMax, hipDeviceMapHost, hipDeviceScheduleMask};
        let schedule = flags & hipDeviceScheduleMask;
        let others = flags & !(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax);
        require(
            schedule.count_ones() <= 1 && others == 0,
            Error::InvalidValue,
        )?;
        Gpu::current()?.flags.store(schedule, Relaxed);
        Ok(())
    }

    fn hipGetDeviceFlags(flags: Out<u32>) -> Result {
        flags.write(Gpu::current()?.flags.load(Relaxed))
    }

    fn hipDeviceGetLimit(bytes: Out<usize>, which: hipLimit_t) -> Result {
        let (gpu, (limit, default)) = (Gpu::current()?, limit(which)?);
        bytes.make(|| match gpu.device.limit(limit) {
            Ok(bytes) => Ok(bytes),
            Err(_) => Ok(*lock(&gpu.limits).get(&which.0).unwrap_or(&default)),
        })
    }

    /// hip-rt lets a stack only grow, and the emulator and a server choose their own sizes.
    fn hipDeviceSetLimit(which: hipLimit_t, bytes: usize) -> Result {
        let (gpu, (limit, _)) = (Gpu::current()?, limit(which)?);
        if gpu.device.supports(Feature::Settings) && gpu.device.limit(limit)? < bytes {
            gpu.device.set_limit(limit, bytes)?;
        }
        lock(&gpu.limits).insert(which.0, bytes);
        Ok(())
    }

    /// AMD's GPUs have no such choices.
    #[also(hipDeviceSetSharedMemConfig)]
    fn hipDeviceSetCacheConfig(config: u32) -> Result {
        require(config <= 3, Error::InvalidValue)
    }

    fn hipDeviceGetCacheConfig(config: Out<u32>) -> Result {
        config.write(hip_sys::hipFuncCache_t::hipFuncCachePreferNone.0)
    }

    fn hipDeviceGetSharedMemConfig(config: Out<u32>) -> Result {
        config.write(hip_sys::hipSharedMemConfig::hipSharedMemBankSizeFourByte.0)
    }

    fn hipDeviceCanAccessPeer(can: Out<c_int>, device: c_int, peer: c_int) -> Result {
        can.make(|| can_access(Gpu::at(device)?, Gpu::at(peer)?).map(c_int::from))
    }

    fn hipDeviceGetP2PAttribute(
        value: Out<c_int>,
        attribute: hipDeviceP2PAttr,
        device: c_int,
        peer: c_int,
    ) -> Result {
        require(device != peer, Error::InvalidDevice)?;
        let (gpu, peer) = (Gpu::at(device)?, Gpu::at(peer)?);
        let link = || gpu.device.peer_link(&peer.device).ok().flatten();
        value.write(match attribute {
            hipDeviceP2PAttr::hipDevP2PAttrAccessSupported => can_access(gpu, peer)?.into(),
            hipDeviceP2PAttr::hipDevP2PAttrNativeAtomicSupported => {
                link().is_some_and(|link| link.has_atomics).into()
            }
            hipDeviceP2PAttr::hipDevP2PAttrPerformanceRank
            | hipDeviceP2PAttr::hipDevP2PAttrHipArrayAccessSupported => 0,
            _ => return Err(Error::InvalidValue),
        })
    }

    fn hipDeviceEnablePeerAccess(peer: c_int, flags: u32) -> Result {
        require(flags == 0, Error::InvalidValue)?;
        let (gpu, peer) = (Gpu::current()?, Gpu::at(peer)?);
        require(can_access(gpu, peer)?, Error::InvalidDevice)?;
        gpu.device.enable_peer_access(&peer.device)?;
        require(
            lock(&gpu.peers).insert(peer.ordinal()),
            Error::PeerAccessAlreadyEnabled,
        )
    }

    /// hip-rt leaves the path open.
    fn hipDeviceDisablePeerAccess(peer: c_int) -> Result {
        let (gpu, peer) = (Gpu::current()?, Gpu::at(peer)?);
        require(can_access(gpu, peer)?, Error::InvalidDevice)?;
        require(
            lock(&gpu.peers).remove(&peer.ordinal()),
            Error::PeerAccessNotEnabled,
        )
    }
);

fn can_access(gpu: &Gpu, peer: &Gpu) -> Result<bool> {
    Ok(gpu.device.can_access_peer(&peer.device)?)
}

/// With HIP's default.
fn limit(which: hipLimit_t) -> Result<(Limit, usize)> {
    match which {
        hipLimit_t::hipLimitStackSize => Ok((Limit::StackBytes, 1 << 10)),
        hipLimit_t::hipLimitMallocHeapSize => Ok((Limit::HeapBytes, 8 << 20)),
        hipLimit_t::hipLimitPrintfFifoSize => Err(Error::UnsupportedLimit),
        _ => Err(Error::InvalidValue),
    }
}
