//! Private emulated devices.

use std::sync::Once;

use crate::api::Device;
use crate::base::process;
use crate::driver::emulator::{self, Emulator};
use crate::types::Result;

impl Emulator {
    /// New devices, one for each target.
    ///
    /// # Errors
    /// Fails if no target was given, or if one of them cannot be emulated.
    pub fn devices(&self) -> Result<Vec<Device>> {
        process::check()?;
        let devices = Device::open_together(emulator::open(self)?)?;
        static FIRST: Once = Once::new();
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
