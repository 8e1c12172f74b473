//! The emulator's environment variables.

use std::env;
use std::str::FromStr;
use std::time::Duration;

use hip_rt_emu::Gpu;

use crate::base::variables::is_off;
use crate::driver;
use crate::driver::emulator::Emulator;
use crate::types::{Error, Result};

impl Emulator {
    /// The settings that [`Device::new`](crate::Device::new) uses.
    ///
    /// | Variable | Sets | Example |
    /// |---|---|---|
    /// | `HIP_RT_EMULATOR` | [`targets`](Self::targets) | `gfx90a,gfx1100` |
    /// | `HIP_RT_EMULATOR_MEMORY` | [`memory`](Self::memory), in MiB | `512` |
    /// | `HIP_RT_EMULATOR_CHECKER` | [`checker`](Self::checker), and [`kernel_races`](Self::kernel_races) | `off`, `races` |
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
        let seconds = |text: &str| match is_off(text) {
            true => Some(Duration::MAX),
            false => Duration::try_from_secs_f64(number(text)?).ok(),
        };
        let listed = |text: &str| match is_off(text) {
            true => Some(Self::new().targets),
            false => target_list(text),
        };
        // Zero is a seed like any other.
        let seed = |text: &str| number(text).map(Some).or(is_off(text).then_some(None));
        let (checker, kernel_races) =
            variable("HIP_RT_EMULATOR_CHECKER", "`on`, `off` or `races`", checks)?
                .unwrap_or((defaults.checker, defaults.kernel_races));
        Ok(Self {
            targets: variable("HIP_RT_EMULATOR", &targets, listed)?.unwrap_or(defaults.targets),
            memory: variable("HIP_RT_EMULATOR_MEMORY", "a number of MiB", mebibytes)?
                .unwrap_or(defaults.memory),
            checker,
            kernel_races,
            time_limit: variable("HIP_RT_EMULATOR_TIME_LIMIT", "a number of seconds", seconds)?
                .unwrap_or(defaults.time_limit),
            seed: variable("HIP_RT_EMULATOR_SEED", "a whole number", seed)?.flatten(),
            ..defaults
        })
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

/// Whether the checker is on, and whether it looks for races.
fn checks(text: &str) -> Option<(bool, bool)> {
    match text {
        "races" => Some((true, true)),
        "on" | "1" | "true" => Some((true, false)),
        _ => is_off(text).then_some((false, false)),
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
