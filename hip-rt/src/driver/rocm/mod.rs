//! The driver for AMD GPUs, over `libamdhip64`.

mod advice;
mod call;
mod capture;
#[cfg(target_os = "linux")]
mod exit;
mod external;
mod graph;
mod interop;
mod ipc;
mod link;
mod masks;
mod memory;
mod module;
mod multi_grid;
mod occupancy;
mod pitched;
mod pools;
mod queries;
mod release;
mod signals;
mod stream;
mod textures;
mod timed;
mod virtual_memory;

use std::collections::VecDeque;
use std::ffi::{c_char, c_int};

use call::call;
use hip_sys::{Hip, hipError_t};
use release::{Ability, Release};

use super::{
    AdviceDriver, AttributeDriver, CaptureDriver, CoherentDriver, Driver, ExternalMemoryDriver,
    GraphDriver, HandleDriver, IdentityDriver, IpcDriver, LinkDriver, MaskDriver, MultiGridDriver,
    OccupancyDriver, Opened, PitchedDriver, PointerDriver, PoolDriver, RawEvent, SettingsDriver,
    SignalDriver, TextureDriver, TimedLaunchDriver, VirtualMemoryDriver,
};
use crate::base::sync::Mutex;
use crate::types::placement::Coherence;
use crate::types::{Backend, Error, Properties, Result};

/// One device.
struct Rocm {
    hip: &'static Hip,
    release: Release,
    ordinal: c_int,
    /// With no other device, this one is always current.
    is_only_device: bool,
    has_multi_grid: bool,
    offers: queries::Offers,
    /// For releases that cannot wait for a stream itself, with the longest unused first.
    events_of_waits: Mutex<VecDeque<RawEvent>>,
}

pub(crate) fn open() -> Result<Opened> {
    let hip = Hip::load().map_err(|error| Backend::Rocm.unavailable(error))?;
    let version = hip
        .version()
        .map_err(|error| call::helper_failed(hip, error))?;
    let release = Release(version);
    let mut description = format!("HIP {version} at {}", hip.path().display());
    if release.is_untested() {
        description += " (newer than any tested, so graphs replay node by node)";
    }

    let mut count = 0;
    // SAFETY: `count` is valid for a write.
    let counted = unsafe { call!(hip, hipGetDeviceCount(&mut count)) };
    if counted.is_err() || count <= 0 {
        let cause = counted
            .err()
            .map(|error| format!(" ({error})"))
            .unwrap_or_default();
        return Err(Backend::Rocm.unavailable(format!(
            "{description} finds no device{cause}; check that the amdgpu driver is loaded, and \
             that you may open /dev/kfd{}",
            Backend::Rocm.hiding()
        )));
    }
    #[cfg(target_os = "linux")]
    crate::base::process::AFTER_LAST_CALL.get_or_init(|| exit::wait_for_completion_thread);
    let driver = |ordinal| {
        Box::new(Rocm {
            hip,
            release,
            ordinal,
            is_only_device: count == 1,
            has_multi_grid: multi_grid::is_supported(hip, ordinal),
            offers: queries::Offers::of(hip, release, ordinal),
            events_of_waits: Mutex::default(),
        }) as _
    };
    Ok(Opened {
        backend: Backend::Rocm,
        description,
        drivers: (0..count).map(driver).collect(),
    })
}

impl Rocm {
    fn has_path(&self, from: c_int, to: c_int) -> Result<bool> {
        let mut can = 0;
        // SAFETY: `can` is valid for a write, and the runtime checks the ordinals.
        unsafe { call!(self.hip, hipDeviceCanAccessPeer(&mut can, from, to)) }?;
        Ok(can != 0)
    }
}

impl Driver for Rocm {
    fn properties(&self) -> Result<Properties> {
        let raw = self.hip.device_properties(self.ordinal);
        let raw = raw.map_err(|error| call::helper_failed(self.hip, error))?;
        let count = |value: c_int| u32::try_from(value).unwrap_or(0);
        Ok(Properties {
            name: text(&raw.name),
            target: text(&raw.gcnArchName),
            total_memory: raw.totalGlobalMem as u64,
            warp_size: count(raw.warpSize),
            compute_units: count(raw.multiProcessorCount),
            max_threads_per_compute_unit: count(raw.maxThreadsPerMultiProcessor),
            clock_khz: count(raw.clockRate),
            max_threads_per_block: count(raw.maxThreadsPerBlock),
            max_block: raw.maxThreadsDim.map(count),
            max_grid: raw.maxGridSize.map(count),
            // A dispatch packet counts work-items in 32 bits.
            max_threads_per_axis: u32::MAX.into(),
            max_shared_bytes: u32::try_from(raw.sharedMemPerBlock).unwrap_or(u32::MAX),
            registers_per_block: count(raw.regsPerBlock),
            cooperative_launch: raw.cooperativeLaunch != 0
                && self.hip.has("hipModuleLaunchCooperativeKernel"),
        })
    }

    fn free_memory(&self) -> Result<u64> {
        let _current = self.make_current()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are valid for a write.
        unsafe { call!(self.hip, hipMemGetInfo(&mut free, &mut total)) }?;
        Ok(free as u64)
    }

    fn can_access_peer(&self, peer: usize) -> Result<bool> {
        self.has_path(self.ordinal, peer as c_int)
    }

    fn enable_peer_access(&self, peer: usize) -> Result<()> {
        let _current = self.make_current()?;
        // SAFETY: the runtime checks the ordinal.
        match unsafe { call!(self.hip, hipDeviceEnablePeerAccess(peer as c_int, 0)) } {
            Err(Error::Driver { code, .. })
                if code == hipError_t::hipErrorPeerAccessAlreadyEnabled.0 =>
            {
                Ok(())
            }
            result => result,
        }
    }

    // From HIP 7 a fault no longer aborts, and every call gives its code instead. The same codes
    // also refuse single launches, so a call that cannot otherwise fail tells the two apart.
    fn reports_a_fault(&self, error: &Error) -> bool {
        let Error::Driver { code, .. } = *error else {
            return false;
        };
        // SAFETY: the integer is valid for a write.
        let asked = unsafe { call!(self.hip, hipGetDevice(&mut 0)) };
        matches!(asked, Err(Error::Driver { code: again, .. }) if again == code)
    }

    fn linker(&self) -> Option<&dyn LinkDriver> {
        self.release.has(Ability::Linking).then_some(self)
    }

    fn graphs(&self) -> Option<&dyn GraphDriver> {
        Some(self)
    }

    fn capture(&self) -> Option<&dyn CaptureDriver> {
        self.release.has(Ability::Capture).then_some(self)
    }

    fn handles(&self) -> Option<&dyn HandleDriver> {
        Some(self)
    }

    fn attributes(&self) -> Option<&dyn AttributeDriver> {
        Some(self)
    }

    fn identity(&self) -> Option<&dyn IdentityDriver> {
        Some(self)
    }

    fn settings(&self) -> Option<&dyn SettingsDriver> {
        Some(self)
    }

    fn occupancy(&self) -> Option<&dyn OccupancyDriver> {
        Some(self)
    }

    fn timed_launches(&self) -> Option<&dyn TimedLaunchDriver> {
        self.release.has(Ability::TimedLaunches).then_some(self)
    }

    fn masks(&self) -> Option<&dyn MaskDriver> {
        Some(self)
    }

    fn signals(&self) -> Option<&dyn SignalDriver> {
        self.offers.signals.then_some(self)
    }

    fn pitched(&self) -> Option<&dyn PitchedDriver> {
        Some(self)
    }

    fn textures(&self) -> Option<&dyn TextureDriver> {
        self.offers.textures.then_some(self)
    }

    fn advice(&self) -> Option<&dyn AdviceDriver> {
        Some(self)
    }

    fn pools(&self) -> Option<&dyn PoolDriver> {
        self.offers.pools.then_some(self)
    }

    fn coherent(&self, coherence: Coherence) -> Option<&dyn CoherentDriver> {
        let is_offered = match coherence {
            Coherence::FineGrained => self.offers.fine_grained,
            Coherence::Uncached => self.offers.uncached,
        };
        is_offered.then_some(self)
    }

    fn virtual_memory(&self) -> Option<&dyn VirtualMemoryDriver> {
        self.offers.virtual_memory.then_some(self)
    }

    fn ipc(&self) -> Option<&dyn IpcDriver> {
        cfg!(unix).then_some(self)
    }

    fn external_memory(&self) -> Option<&dyn ExternalMemoryDriver> {
        cfg!(unix).then_some(self)
    }

    fn pointers(&self) -> Option<&dyn PointerDriver> {
        Some(self)
    }

    fn multi_grid(&self) -> Option<&dyn MultiGridDriver> {
        self.has_multi_grid.then_some(self)
    }
}

/// A fixed-size C string, which need not end in NUL.
fn text(characters: &[c_char]) -> String {
    crate::base::library::text_in(bytemuck::cast_slice(characters))
}
