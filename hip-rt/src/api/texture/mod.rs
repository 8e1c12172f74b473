//! Arrays, and the textures and surfaces through which kernels use them.
//!
//! All of this needs [`Feature::Textures`].

#![allow(unsafe_code)]

mod array;
mod object;
mod texel;

pub use crate::types::{Addressing, Filter, Sampler};
pub use array::Array;
pub(crate) use object::Object;
pub use object::{Surface, Texture};
pub use texel::Texel;

use crate::api::Device;
use crate::driver::{Driver, TextureDriver};
use crate::order::Handle;
use crate::types::{Feature, Result};
use crate::work::trace::{What, traced};

/// Makes one of the driver's objects, with the handle that destroys it after its last use.
fn create<R: Copy + Send + 'static>(
    device: &Device,
    name: &'static str,
    make: impl Fn(&dyn TextureDriver) -> Result<R>,
    destroy: impl FnOnce(&dyn TextureDriver, R) -> Result<()> + Send + 'static,
) -> Result<(R, Handle)> {
    device.retired().release_finished(device.context())?;
    let make = |driver: &dyn Driver| make(device.need(Feature::Textures, driver.textures())?);
    let raw = traced(
        device,
        || device.call_with_memory(make),
        |_| What::Other(name),
    )?;
    let release = move |driver: &dyn Driver| {
        driver
            .textures()
            .map_or(Ok(()), |driver| destroy(driver, raw))
    };
    Ok((raw, Handle::new(device.core(), release)))
}
