//! Choosing where work runs, and the devices that the whole process shares.

use std::env;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use once_cell::sync::OnceCell;

use crate::api::Device;
use crate::base::process;
use crate::base::sync::Mutex;
use crate::base::variables::enabling_variable;
use crate::driver;
use crate::types::{Backend, Error, Result};

/// A backend that has been opened.
struct Platform {
    description: String,
    devices: Vec<Device>,
    is_renewable: bool,
}

static EMULATOR_ALLOWED: AtomicBool = AtomicBool::new(false);

impl Backend {
    /// The backend that `HIP_RT_BACKEND` names, chosen once for the process.
    ///
    /// With `auto`, the default, that is ROCm if it has a device, then CUDA. It falls back on the
    /// emulator only if `HIP_RT_EMULATOR` is set or [`Backend::allow_emulator`] was called, and
    /// then says so on standard error.
    ///
    /// # Errors
    /// Fails if the variable names no backend, or if `auto` finds no device.
    pub fn selected() -> Result<Self> {
        static SELECTED: OnceCell<Backend> = OnceCell::new();
        let select = || {
            let name = env::var_os("HIP_RT_BACKEND").unwrap_or_default();
            let name = name.to_string_lossy().trim().to_ascii_lowercase();
            if !name.is_empty() && name != "auto" {
                return Self::named(name);
            }
            process::check()?;
            let may_emulate =
                EMULATOR_ALLOWED.load(Relaxed) || enabling_variable("HIP_RT_EMULATOR").is_some();
            driver::choose(may_emulate, |backend| backend.platform().map(drop))
        };
        if process::is_forked() {
            // A thread that is gone may have been choosing.
            return SELECTED.get().copied().map_or_else(select, Ok);
        }
        SELECTED.get_or_try_init(select).copied()
    }

    /// Lets [`Backend::selected`] fall back on the emulator where there is no GPU.
    pub fn allow_emulator() {
        EMULATOR_ALLOWED.store(true, Relaxed);
    }

    /// All of this backend's devices, of which there is at least one.
    ///
    /// # Errors
    /// Fails, listing what was tried, if its library is missing or finds no device.
    #[doc(alias = "hipInit")]
    pub fn devices(self) -> Result<Vec<Device>> {
        Ok(self.platform()?.devices.clone())
    }

    /// One of this backend's devices.
    ///
    /// # Errors
    /// Fails as [`Backend::devices`] does, or if there is no such device.
    pub fn device(self, ordinal: usize) -> Result<Device> {
        let devices = &self.platform()?.devices;
        let missing = Error::NoSuchDevice {
            backend: self,
            ordinal,
            count: devices.len(),
        };
        devices.get(ordinal).cloned().ok_or(missing)
    }

    /// Describes what implements this backend, such as a library's version and path.
    ///
    /// # Errors
    /// Fails as [`Backend::devices`] does.
    #[doc(alias = "hipRuntimeGetVersion")]
    pub fn describe(self) -> Result<String> {
        Ok(self.platform()?.description.clone())
    }

    fn named(name: String) -> Result<Self> {
        let backends = Self::ALL.iter().copied();
        backends
            .clone()
            .find(|backend| backend.name() == name)
            .ok_or_else(|| {
                let names: Vec<_> = backends.map(Self::name).collect();
                let expected = format!("one of auto, {}", names.join(", "));
                Error::Variable {
                    name: "HIP_RT_BACKEND",
                    value: name,
                    expected,
                }
            })
    }

    fn platform(self) -> Result<Arc<Platform>> {
        static PLATFORMS: [Mutex<Option<Arc<Platform>>>; Backend::ALL.len()] =
            [const { Mutex::new(None) }; Backend::ALL.len()];

        let _call = process::DriverCall::begin()?;
        let mut slot = PLATFORMS[self as usize].lock();
        if let Some(platform) = &*slot
            && !(platform.is_renewable && platform.devices.iter().any(Device::has_failed))
        {
            return Ok(Arc::clone(platform));
        }
        let opened = driver::open(self)?;
        let platform = Platform {
            description: opened.description.clone(),
            is_renewable: opened.is_renewable(),
            devices: Device::open_together(opened)?,
        };
        process::watch();
        Ok(Arc::clone(slot.insert(Arc::new(platform))))
    }
}
