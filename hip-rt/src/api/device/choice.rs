//! Choosing among a machine's devices.

use std::cmp::Reverse;

use crate::api::Device;
use crate::types::{Attribute, Backend, Result};

/// Processors that exist only inside a CPU's package. HIP 5 reports none as integrated.
const INTEGRATED: &[&str] = &[
    "gfx902", "gfx909", "gfx90c", "gfx1013", "gfx1033", "gfx1035", "gfx1036", "gfx1103", "gfx115",
];

impl Device {
    /// The most capable device of the [selected backend](Backend::selected).
    ///
    /// Device 0 is often the CPU's small integrated GPU. This takes a discrete GPU if there is
    /// one, then the one with the most compute units, then the lowest ordinal.
    ///
    /// # Errors
    /// Fails, listing what was tried, if there is no device.
    pub fn best() -> Result<Self> {
        let backend = Backend::selected()?;
        let rank = |device: &Self| {
            let units = device.properties().compute_units;
            (device.is_integrated(), Reverse(units))
        };
        let best = backend.devices()?.into_iter().min_by_key(rank);
        best.map_or_else(|| backend.device(0), Ok)
    }

    /// Whether it is part of the CPU's package, and shares its memory.
    pub fn is_integrated(&self) -> bool {
        let target = &self.properties().target;
        INTEGRATED.iter().any(|name| target.starts_with(name))
            || (self.attribute(Attribute::Integrated)).is_ok_and(|value| value != 0)
    }
}
