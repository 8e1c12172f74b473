//! The driver for NVIDIA GPUs, over `libcuda`.

mod advice;
mod api;
mod call;
mod capture;
mod external;
mod graph;
mod interop;
mod ipc;
mod link;
mod memory;
mod module;
mod multi_grid;
mod occupancy;
mod pitched;
mod pools;
mod queries;
mod signals;
mod stream;
mod textures;
mod virtual_memory;

pub(crate) use interop::toolkit_candidates;

use std::ffi::c_int;

use api::*;
use call::call;
use once_cell::sync::OnceCell;

use super::{
    AdviceDriver, AttributeDriver, CaptureDriver, CoherentDriver, Driver, ExternalMemoryDriver,
    GraphDriver, HandleDriver, IdentityDriver, IpcDriver, LinkDriver, MultiGridDriver,
    OccupancyDriver, Opened, PitchedDriver, PointerDriver, PoolDriver, SemaphoreDriver,
    SettingsDriver, SignalDriver, TextureDriver, VirtualMemoryDriver,
};
use crate::base::library;
use crate::driver::compile::{Compiler, Nvrtc};
use crate::types::placement::Coherence;
use crate::types::{Backend, Error, Properties, Result};

const LIBRARY: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

/// One device.
struct Cuda {
    api: &'static Api,
    device: CUdevice,
    context: OnceCell<CUcontext>,
    has_multi_grid: bool,
    offers: queries::Offers,
}

pub(crate) fn open() -> Result<Opened> {
    static API: OnceCell<(Api, String)> = OnceCell::new();
    let (api, path) = API.get_or_try_init(|| {
        // SAFETY: the library of this name is NVIDIA's driver.
        let (library, name) =
            unsafe { library::load_first([LIBRARY.into()]) }.map_err(|tried| {
                Backend::Cuda.unavailable(format!(
                    "cannot load {LIBRARY}; install NVIDIA's driver. Tried:{tried}"
                ))
            })?;
        let path = library::file_of(library, "cuInit").unwrap_or(name);
        Ok::<_, Error>((Api::new(library), path.display().to_string()))
    })?;

    let (mut version, mut count) = (0, 0);
    // SAFETY: both are valid for a write.
    let counted = unsafe {
        call!(api, cuDriverGetVersion(&mut version))
            .and_then(|()| call!(api, cuInit(0)))
            .and_then(|()| call!(api, cuDeviceGetCount(&mut count)))
    };
    let description = format!("CUDA {}.{} at {path}", version / 1000, version % 1000 / 10);
    if counted.is_err() || count <= 0 {
        let cause = counted
            .err()
            .map(|error| format!(" ({error})"))
            .unwrap_or_default();
        return Err(Backend::Cuda.unavailable(format!(
            "{description} finds no device{cause}; check `nvidia-smi`{}",
            Backend::Cuda.hiding()
        )));
    }
    let driver = |ordinal| {
        let device = api.device(ordinal)?;
        let mut driver = Cuda {
            api,
            device,
            context: OnceCell::new(),
            has_multi_grid: false,
            offers: queries::Offers::default(),
        };
        // NVIDIA has deprecated it, so a driver may not know the attribute.
        let multi_grid = driver.attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH);
        driver.has_multi_grid = multi_grid.is_ok_and(|value| value != 0);
        driver.offers = queries::Offers::of(&driver);
        Ok(Box::new(driver) as _)
    };
    let drivers = (0..count as usize).map(driver).collect::<Result<_>>()?;
    Ok(Opened {
        backend: Backend::Cuda,
        description,
        drivers,
    })
}

impl Api {
    fn has_path(&self, from: CUdevice, to: CUdevice) -> Result<bool> {
        let mut can = 0;
        // SAFETY: `can` is valid for a write.
        unsafe { call!(self, cuDeviceCanAccessPeer(&mut can, from, to)) }?;
        Ok(can != 0)
    }

    fn device(&self, ordinal: usize) -> Result<CUdevice> {
        let mut device = 0;
        // SAFETY: `device` is valid for a write, and the driver checks the ordinal.
        unsafe { call!(self, cuDeviceGet(&mut device, ordinal as c_int)) }?;
        Ok(device)
    }
}

impl Cuda {
    fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: `value` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuDeviceGetAttribute(&mut value, attribute, self.device)
            )
        }?;
        Ok(value.try_into().unwrap_or(0))
    }

    fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        let (start, size) = (name.as_mut_ptr().cast(), name.len() as c_int);
        // SAFETY: the buffer has that size.
        unsafe { call!(self.api, cuDeviceGetName(start, size, self.device)) }?;
        Ok(library::text_in(&name))
    }
}

impl Driver for Cuda {
    fn properties(&self) -> Result<Properties> {
        let get = |attribute| self.attribute(attribute);
        let mut total_memory = 0;
        // SAFETY: `total_memory` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuDeviceTotalMem_v2(&mut total_memory, self.device)
            )
        }?;
        Ok(Properties {
            name: self.name()?,
            target: format!(
                "sm_{}{}",
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?
            ),
            total_memory: total_memory as u64,
            warp_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            compute_units: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            max_threads_per_compute_unit: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            clock_khz: get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
            max_threads_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_block: [
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            max_grid: [
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            max_threads_per_axis: u64::MAX,
            max_shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            registers_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?,
            cooperative_launch: get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
        })
    }

    // These are the codes after which `cuda.h` says that the process must start again.
    fn reports_a_fault(&self, error: &Error) -> bool {
        matches!(
            error,
            Error::Driver {
                code: 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911,
                ..
            }
        )
    }

    fn free_memory(&self) -> Result<u64> {
        let _current = self.make_current()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are valid for a write.
        unsafe { call!(self.api, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free as u64)
    }

    fn can_access_peer(&self, peer: usize) -> Result<bool> {
        self.api.has_path(self.device, self.api.device(peer)?)
    }

    fn enable_peer_access(&self, peer: usize) -> Result<()> {
        let peer = self.api.retain_primary_context(self.api.device(peer)?)?;
        let _current = self.make_current()?;
        // SAFETY: the peer's context is never released.
        match unsafe { call!(self.api, cuCtxEnablePeerAccess(peer, 0)) } {
            Err(Error::Driver {
                code: CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,
                ..
            }) => Ok(()),
            result => result,
        }
    }

    fn compiler(&self) -> Result<&'static dyn Compiler> {
        Ok(Nvrtc::get()?)
    }

    fn linker(&self) -> Option<&dyn LinkDriver> {
        Some(self)
    }

    fn graphs(&self) -> Option<&dyn GraphDriver> {
        Some(self)
    }

    fn capture(&self) -> Option<&dyn CaptureDriver> {
        Some(self)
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

    fn signals(&self) -> Option<&dyn SignalDriver> {
        self.offers.signals.then_some(self)
    }

    fn pitched(&self) -> Option<&dyn PitchedDriver> {
        Some(self)
    }

    fn textures(&self) -> Option<&dyn TextureDriver> {
        Some(self)
    }

    fn advice(&self) -> Option<&dyn AdviceDriver> {
        self.offers.advice.then_some(self)
    }

    fn pools(&self) -> Option<&dyn PoolDriver> {
        self.offers.pools.then_some(self)
    }

    fn coherent(&self, coherence: Coherence) -> Option<&dyn CoherentDriver> {
        (coherence == Coherence::FineGrained).then_some(self)
    }

    fn virtual_memory(&self) -> Option<&dyn VirtualMemoryDriver> {
        self.offers.virtual_memory.then_some(self)
    }

    fn ipc(&self) -> Option<&dyn IpcDriver> {
        self.offers.ipc.then_some(self)
    }

    fn external_memory(&self) -> Option<&dyn ExternalMemoryDriver> {
        cfg!(unix).then_some(self)
    }

    fn semaphores(&self) -> Option<&dyn SemaphoreDriver> {
        cfg!(unix).then_some(self)
    }

    fn pointers(&self) -> Option<&dyn PointerDriver> {
        Some(self)
    }

    fn multi_grid(&self) -> Option<&dyn MultiGridDriver> {
        self.has_multi_grid.then_some(self)
    }
}
