//! One dispatch, checked and prepared: its arguments, its shape and the order of its workgroups.

mod arguments;
mod descriptor;
mod geometry;
mod order;
mod pointers;

use std::sync::LazyLock;
use std::thread;

use hip_rt_codeobj::{Kernel, demangle};

use arguments::ArgumentMemory;
pub(crate) use arguments::PRINTF_BUFFER;
use descriptor::Descriptor;
use geometry::Geometry;
pub(crate) use geometry::{mix, thread_index};
pub(crate) use order::{Order, Turn};
use pointers::Pointers;

use crate::decode::Blocks;
use crate::gpu::Family;
use crate::host::Host;
use crate::loaded::Loaded;
use crate::{Arguments, Dispatch, Error, FaultKind, Memory, Result, Site};

/// Why a grid-wide barrier fails in an ordinary dispatch.
pub(crate) const NOT_COOPERATIVE: &str = "it spans the grid, which needs a cooperative launch";

/// A dispatch that has been checked and prepared.
pub(crate) struct Launch<'a> {
    memory: &'a Memory,
    pub module: &'a Loaded,
    pub kernel: &'a Kernel,
    pub dispatch: &'a Dispatch<'a>,
    pub blocks: &'a Blocks,
    pub arguments: ArgumentMemory,
    pub host: Host,
    pub descriptor: Descriptor,
    pub geometry: Geometry,
    pub pointers: Pointers,
}

impl<'a> Launch<'a> {
    pub fn new(
        memory: &'a Memory,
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
        let blocks = module.blocks(descriptor.wave_size == 64);
        let arguments = ArgumentMemory::new(memory, kernel, dispatch)?;
        Ok(Self {
            pointers: Pointers::new(memory, kernel, dispatch, &arguments, &descriptor, blocks),
            memory,
            module,
            kernel,
            dispatch,
            blocks,
            arguments,
            host,
            descriptor,
            geometry,
        })
    }

    pub fn memory(&self) -> &'a Memory {
        self.memory
    }

    #[inline]
    pub fn family(&self) -> Family {
        self.module.gpu.family
    }

    pub fn threads(&self) -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        if self.dispatch.threads == 0 {
            *CORES
        } else {
            self.dispatch.threads
        }
    }

    /// Names a lane of a wave of the workgroup at `position`, and an instruction.
    #[cold]
    pub fn site(&self, position: u64, wave: usize, lane: usize, code_address: u64) -> Site {
        let (block, size) = self.geometry.workgroup_at(position);
        let source = self.module.code.source_line(code_address);
        Site {
            block,
            thread: thread_index(size, wave * self.descriptor.wave_size as usize + lane),
            code_address,
            source: source.map(|line| line.to_string()),
        }
    }

    /// A runtime has only so many hostcall packets, and a parked wave might hold one.
    pub fn may_park(&self) -> bool {
        matches!(self.dispatch.arguments, Arguments::Explicit(_)) || !makes_hostcalls(self.kernel)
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
