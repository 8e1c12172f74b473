//! The client's images and modules.

use std::collections::HashMap;

use super::invalid;
use crate::api::{Device, Function, LaunchTarget, Module, Stream, launch};
use crate::driver::remote::protocol::{self, KernelInfo};
use crate::order::Use;
use crate::types::{LaunchConfig, Parameters, Result};

#[derive(Default)]
pub(super) struct Modules {
    images: HashMap<u64, Vec<u8>>,
    loaded: HashMap<u64, Loaded>,
}

struct Loaded {
    module: Module,
    /// `None` for a kernel that cannot be launched here.
    functions: Vec<Option<Function>>,
}

impl Modules {
    pub(super) fn append_to_image(&mut self, image: u64, bytes: &[u8]) -> Result<()> {
        let image = self.images.entry(image).or_default();
        image
            .try_reserve(bytes.len())
            .map_err(|_| invalid("an image does not fit in memory"))?;
        image.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn forget_image(&mut self, image: u64) -> Result<()> {
        self.images
            .remove(&image)
            .map(drop)
            .ok_or_else(|| unknown("image", image))
    }

    /// # Safety
    /// The image's device constructors must be safe to run.
    pub(super) unsafe fn load(
        &mut self,
        id: u64,
        device: &Device,
        image: u64,
    ) -> Result<Vec<Result<KernelInfo, String>>> {
        let image = self
            .images
            .get(&image)
            .ok_or_else(|| unknown("image", image))?;
        // SAFETY: passed on to the caller.
        let module = unsafe { Module::from_bytes_with_constructors(device, image) }?;
        let [code] = module.program().code_objects() else {
            return Err(invalid("an image is not one code object"));
        };
        let functions: Vec<_> = code
            .kernels()
            .iter()
            .map(|kernel| module.function_of(0, kernel))
            .collect();
        let describe = |function: &Result<Function>| {
            let kernel = function.as_ref().map_err(ToString::to_string)?.kernel();
            Ok(KernelInfo {
                max_threads: kernel.max_flat_workgroup_size,
                shared_bytes: kernel.group_segment_size,
                scratch_bytes: kernel.private_segment_size,
                registers: kernel.vgpr_count,
            })
        };
        let info = functions.iter().map(describe).collect();
        self.loaded.insert(
            id,
            Loaded {
                module,
                functions: functions.into_iter().map(Result::ok).collect(),
            },
        );
        Ok(info)
    }

    pub(super) fn unload(&mut self, id: u64) -> Result<()> {
        self.loaded
            .remove(&id)
            .map(drop)
            .ok_or_else(|| unknown("module", id))
    }

    pub(super) fn get(&self, id: u64) -> Result<&Module> {
        self.loaded
            .get(&id)
            .map(|loaded| &loaded.module)
            .ok_or_else(|| unknown("module", id))
    }

    /// # Safety
    /// The kernel must be safe to run with these arguments.
    pub(super) unsafe fn launch(
        &self,
        stream: &Stream,
        launch: &protocol::Launch<'_>,
        uses: &[Use<'_>],
    ) -> Result<()> {
        let loaded = self
            .loaded
            .get(&launch.module)
            .ok_or_else(|| unknown("module", launch.module))?;
        let function = loaded.functions.get(launch.kernel).and_then(Option::as_ref);
        let function = function.ok_or_else(|| unknown("kernel", launch.kernel as u64))?;
        if launch.kernarg.len() != function.kernel().explicit_size() as usize {
            return Err(invalid(format_args!(
                "the arguments are not the size of `{}`'s",
                function.name()
            )));
        }
        let launch = launch::Launch {
            function,
            config: LaunchConfig::from_raw(
                launch.grid,
                launch.block,
                launch.shared_bytes,
                launch.cooperative,
            ),
            kernarg: launch.kernarg,
            uses,
            unchecked_pointers: launch.unchecked_pointers,
            parameters: &Parameters::UNKNOWN,
        };
        // SAFETY: the block is the kernel's size, `accept` checks the geometry and the devices, and
        // the rest is the caller's.
        unsafe { stream.accept(launch) }
    }
}

pub(super) fn unknown(what: &str, id: u64) -> crate::types::Error {
    invalid(format_args!("there is no {what} {id}"))
}
