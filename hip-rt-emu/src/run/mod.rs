//! Runs one dispatch: its arguments, its workgroups and the threads that share them.

mod arguments;
mod descriptor;
mod geometry;
mod grid;
mod order;
mod workgroup;

use hip_rt_codeobj::{Kernel, demangle};

use arguments::ArgumentMemory;
pub(crate) use arguments::PRINTF_BUFFER;
use descriptor::Descriptor;
use geometry::Geometry;
pub(crate) use order::Turn;

use crate::blocks::Blocks;
use crate::gpu::Family;
use crate::host::Host;
use crate::module::Loaded;
use crate::{Arguments, Dispatch, Emulator, Error, FaultKind, Memory, Result};

/// Why a grid-wide barrier fails in an ordinary dispatch.
pub(crate) const NOT_COOPERATIVE: &str = "it spans the grid, which needs a cooperative launch";

/// A dispatch that has been checked and prepared.
pub(crate) struct Launch<'a> {
    emulator: &'a Emulator,
    pub module: &'a Loaded,
    pub kernel: &'a Kernel,
    pub dispatch: &'a Dispatch<'a>,
    pub blocks: &'a Blocks,
    pub arguments: ArgumentMemory,
    pub host: Host,
    descriptor: Descriptor,
    geometry: Geometry,
}

impl<'a> Launch<'a> {
    pub fn new(
        emulator: &'a Emulator,
        module: &'a Loaded,
        kernel: &'a Kernel,
        dispatch: &'a Dispatch<'a>,
    ) -> Result<Self> {
        let refuse = |reason| Error::Dispatch {
            kernel: demangle(&kernel.name),
            reason,
        };
        let descriptor = Descriptor::read(module, kernel).map_err(refuse)?;
        let geometry =
            Geometry::new(&module.gpu, kernel, dispatch, descriptor.wave_size).map_err(refuse)?;
        if let Arguments::Explicit(bytes) = dispatch.arguments {
            let (least, most) = (
                kernel.explicit_size() as usize,
                kernel.kernarg_size as usize,
            );
            if !(least..=most).contains(&bytes.len()) {
                return Err(refuse(format!(
                    "it takes {least} bytes of arguments, but was given {}",
                    bytes.len()
                )));
            }
        }
        let needs_host = dispatch.cooperative || makes_hostcalls(kernel);
        let host = match dispatch.arguments {
            Arguments::Explicit(_) if needs_host => {
                Host::new(geometry.workgroups, geometry.work_items())?
            }
            _ => Host::default(),
        };
        Ok(Self {
            emulator,
            module,
            kernel,
            dispatch,
            blocks: module.blocks(descriptor.wave_size == 64),
            arguments: ArgumentMemory::new(emulator, kernel, dispatch)?,
            host,
            descriptor,
            geometry,
        })
    }

    pub fn memory(&self) -> &'a Memory {
        self.emulator.memory()
    }

    #[inline]
    pub fn family(&self) -> Family {
        self.module.gpu.family
    }

    /// A wave has interrupted the host.
    pub fn interrupt(&self) -> Result<(), FaultKind> {
        if let Some(callback) = self.dispatch.on_interrupt {
            callback();
        }
        self.host.serve(self.memory(), self.dispatch)
    }
}

fn makes_hostcalls(kernel: &Kernel) -> bool {
    kernel.hidden_arg("hidden_hostcall_buffer").is_some()
}
