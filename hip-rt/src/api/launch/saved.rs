//! A launch that is submitted after its arguments have gone.

use super::Launch;
use crate::api::{Device, Function, Stream};
use crate::driver::RawLaunch;
use crate::order::{OwnedUse, Use};
use crate::types::{Parameters, Result};
use crate::work::trace::What;

/// A checked launch that owns its arguments, its memory and its module.
#[derive(Debug)]
pub(crate) struct SavedLaunch {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
    pub unchecked_pointers: bool,
    parameters: Parameters,
    /// Words, because drivers read arguments with aligned loads.
    kernarg: Vec<u128>,
    arguments: Vec<OwnedUse>,
}

impl Launch<'_> {
    /// Checks it for `device`, as a stream would. `None` if there is nothing to launch.
    pub(crate) fn save(&self, device: &Device) -> Result<Option<SavedLaunch>> {
        device.context().check()?;
        Ok(self.check(device)?.map(|raw| SavedLaunch {
            function: self.function.clone(),
            grid: raw.grid,
            block: raw.block,
            shared_bytes: raw.shared_bytes,
            cooperative: raw.cooperative,
            unchecked_pointers: raw.unchecked_pointers,
            parameters: self.parameters.clone(),
            kernarg: words(raw.kernarg),
            arguments: raw.uses.iter().map(Use::retain).collect(),
        }))
    }
}

fn words(bytes: &[u8]) -> Vec<u128> {
    let mut words = vec![0; bytes.len().div_ceil(size_of::<u128>())];
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    words
}

impl SavedLaunch {
    /// The slices that were passed.
    pub(crate) fn arguments(&self) -> Vec<Use<'_>> {
        self.arguments.iter().map(OwnedUse::as_use).collect()
    }

    /// The arguments and the module's variables.
    pub(crate) fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = self.arguments();
        uses.extend(self.function.module().globals_use());
        uses
    }

    /// Makes the launch through `enqueue`, and traces and records it if that was asked for.
    pub(crate) fn observe(
        &self,
        stream: &Stream,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let arguments = self.arguments();
        stream.observe_launch(
            &self.function,
            &self.parameters,
            &self.raw(&arguments),
            enqueue,
        )
    }

    pub(super) fn describe(&self) -> What {
        What::launch(
            &self.function,
            &self.parameters,
            &self.raw(&self.arguments()),
        )
    }

    /// `arguments` are [`SavedLaunch::arguments`], which the result has to borrow.
    pub(crate) fn raw<'a>(&'a self, arguments: &'a [Use<'a>]) -> RawLaunch<'a> {
        let kernel = self.function.kernel();
        RawLaunch {
            function: self.function.raw(),
            kernel,
            grid: self.grid,
            block: self.block,
            shared_bytes: self.shared_bytes,
            cooperative: self.cooperative,
            kernarg: &bytemuck::cast_slice(&self.kernarg)[..kernel.explicit_size() as usize],
            uses: arguments,
            argument_names: self.function.argument_names().get(),
            unchecked_pointers: self.unchecked_pointers,
        }
    }
}
