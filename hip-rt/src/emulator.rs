//! Emulated devices, configured in code or by the environment.

use std::env;
use std::str::FromStr;
use std::time::Duration;

use hip_rt_emu::{Dispatch, Gpu};

use crate::driver::{self, Opened};
use crate::{Backend, Device, Error, Result, process};

/// Makes private emulated devices, which run AMD machine code on the CPU and check what it does.
///
/// They share nothing with those of [`Device::new`] or of another call, so one test's fault cannot
/// fail another test. They are freed once every handle is dropped and their work has finished.
///
/// ```
/// let devices = hip_rt::Emulator::new().targets(["gfx90a", "gfx1100"]).devices()?;
/// assert_eq!(devices[1].properties().warp_size, 32);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is made until `devices` or `device` is called"]
pub struct Emulator {
    pub(crate) targets: Vec<String>,
    pub(crate) memory: u64,
    pub(crate) peer_access: bool,
    pub(crate) checker: bool,
    pub(crate) time_limit: Duration,
    pub(crate) seed: Option<u64>,
}

impl Default for Emulator {
    fn default() -> Self {
        Self {
            targets: vec!["gfx90a".to_owned()],
            memory: 4 << 30,
            peer_access: true,
            checker: true,
            time_limit: Dispatch::DEFAULT_TIME_LIMIT,
            seed: None,
        }
    }
}

impl Emulator {
    /// One `gfx90a` with 4 GiB of memory and the checker on, whatever the environment says.
    pub fn new() -> Self {
        Self::default()
    }

    /// The settings that [`Device::new`] uses.
    ///
    /// | Variable | Sets | Example |
    /// |---|---|---|
    /// | `HIP_RT_EMULATOR` | [`targets`](Self::targets) | `gfx90a,gfx1100` |
    /// | `HIP_RT_EMULATOR_MEMORY` | [`memory`](Self::memory), in MiB | `512` |
    /// | `HIP_RT_EMULATOR_CHECKER` | [`checker`](Self::checker) | `off` |
    /// | `HIP_RT_EMULATOR_TIME_LIMIT` | [`time_limit`](Self::time_limit), in seconds | `600` |
    /// | `HIP_RT_EMULATOR_SEED` | [`seed`](Self::seed) | `7` |
    ///
    /// # Errors
    /// Fails if one of them has a value that means nothing.
    pub fn from_env() -> Result<Self> {
        let defaults = Self::new();
        let names: Vec<_> = Gpu::all().map(|gpu| gpu.name).collect();
        let targets = format!("a comma-separated list of {}", names.join(", "));
        let mebibytes = |text: &str| number::<u64>(text)?.checked_mul(1 << 20);
        let seconds = |text: &str| Duration::try_from_secs_f64(number(text)?).ok();
        Ok(Self {
            targets: variable("HIP_RT_EMULATOR", &targets, target_list)?
                .unwrap_or(defaults.targets),
            memory: variable("HIP_RT_EMULATOR_MEMORY", "a number of MiB", mebibytes)?
                .unwrap_or(defaults.memory),
            checker: variable("HIP_RT_EMULATOR_CHECKER", "`on` or `off`", switch)?
                .unwrap_or(defaults.checker),
            time_limit: variable("HIP_RT_EMULATOR_TIME_LIMIT", "a number of seconds", seconds)?
                .unwrap_or(defaults.time_limit),
            seed: variable("HIP_RT_EMULATOR_SEED", "a whole number", number)?,
            ..defaults
        })
    }

    /// One device for each target, such as `gfx90a` or `gfx942:xnack-`.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let owned = targets.into_iter().map(|target| target.as_ref().to_owned());
        self.targets = owned.collect();
        self
    }

    /// Bytes of memory on each device. The host provides a page only when it is first touched.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = bytes;
        self
    }

    /// Whether the devices have [direct paths](Device::can_access_peer) to each other's memory.
    /// They do by default.
    pub fn peer_access(mut self, possible: bool) -> Self {
        self.peer_access = possible;
        self
    }

    /// Whether a kernel faults when it leaves the slices that it was passed, writes through a `&`
    /// argument, uses a dropped buffer or reads what was never written. It does by default.
    ///
    /// An access outside all allocated memory is a fault either way.
    pub fn checker(mut self, on: bool) -> Self {
        self.checker = on;
        self
    }

    /// How long a kernel may run before it counts as an endless loop: 45 seconds by default.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Runs work in an order that is legal but unkind, and that `seed` chooses.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// New devices, one for each target.
    ///
    /// # Errors
    /// Fails if there is no target, or one that cannot be emulated.
    pub fn devices(&self) -> Result<Vec<Device>> {
        process::check()?;
        let Opened { drivers, .. } = driver::emulator::open(self)?;
        let devices = Device::open_together(Backend::Emulator, drivers)?;
        static FIRST: std::sync::Once = std::sync::Once::new();
        FIRST.call_once(process::watch);
        Ok(devices)
    }

    /// A new device of the first target.
    ///
    /// # Errors
    /// Fails as [`Emulator::devices`] does.
    pub fn device(&self) -> Result<Device> {
        Ok(self.devices()?.swap_remove(0))
    }
}

/// `None` if the variable is unset or blank.
fn variable<T>(
    name: &'static str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    match value.trim() {
        "" => Ok(None),
        text => parse(&text.to_ascii_lowercase())
            .map(Some)
            .ok_or_else(|| Error::Variable {
                name,
                value: text.to_owned(),
                expected: expected.to_owned(),
            }),
    }
}

fn number<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "on" | "1" | "true" => Some(true),
        "off" | "0" | "false" => Some(false),
        _ => None,
    }
}

fn target_list(text: &str) -> Option<Vec<String>> {
    let known = |target: &str| {
        driver::emulator::gpu(target)
            .ok()
            .map(|_| target.to_owned())
    };
    text.split(',').map(str::trim).map(known).collect()
}
