//! The parts of a driver that link, load and launch code.

use std::sync::{Arc, OnceLock};

use hip_rt_codeobj::{CodeObject, Global, Kernel};

use super::{RawEvent, RawFunction, RawModule, RawStream, Spans};
use crate::types::{Error, GeometryError, Result};

/// Loads and launches code.
pub(crate) trait ModuleDriver {
    /// Loads code that was chosen for this device.
    ///
    /// # Safety
    /// `code` must outlive the module, and its device constructors, if any, be safe to run.
    unsafe fn load_module(&self, code: &CodeObject) -> Result<RawModule>;
    /// # Safety
    /// No work that uses the module may be in flight, and none may follow.
    unsafe fn unload_module(&self, module: RawModule) -> Result<()>;
    /// Looks up one of the module's kernels, or refuses one that this runtime cannot launch.
    fn function(&self, module: &RawModule, kernel: &Kernel) -> Result<RawFunction>;
    /// The kernel with what only loading tells, such as its registers, if the image left that out.
    fn as_loaded(&self, _function: &RawFunction, _kernel: &Kernel) -> Result<Option<Kernel>> {
        Ok(None)
    }
    /// The address and size of the data of one of the module's variables.
    fn global(&self, module: &RawModule, global: &Global) -> Result<(u64, usize)>;

    /// Queues a kernel. The argument bytes are copied before this returns.
    ///
    /// # Safety
    /// The launch must fit the kernel and the device, and the kernel must touch only memory that
    /// stays allocated and free of conflicting use until it has finished, as must its module.
    unsafe fn launch(&self, stream: &RawStream, launch: &RawLaunch<'_>) -> Result<()>;
}

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "emulator"), allow(dead_code))]
pub(crate) struct RawLaunch<'a> {
    pub function: &'a RawFunction,
    pub kernel: &'a Kernel,
    /// In blocks.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
    /// The explicit arguments, ending exactly where the last one does.
    pub kernarg: &'a [u8],
    /// The slices that were passed, for a driver that checks accesses.
    pub uses: &'a dyn Spans,
    /// What a declaration calls the arguments, for that driver's reports.
    pub argument_names: &'a OnceLock<Arc<[&'static str]>>,
    /// Whether the kernel may also touch live memory that `uses` does not list.
    pub unchecked_pointers: bool,
}

/// HIP's and CUDA's code for a cooperative grid that does not fit.
const COOPERATIVE_LAUNCH_TOO_LARGE: u32 = 720;

impl RawLaunch<'_> {
    pub(super) fn blocks(&self) -> u64 {
        (self.grid.into_iter().map(u64::from)).fold(1, u64::saturating_mul)
    }

    /// The error for a cooperative grid that does not fit.
    pub(super) fn not_resident(&self) -> Error {
        Error::Geometry {
            kernel: Some(self.kernel.name.clone()),
            problem: GeometryError::NotResident {
                blocks: self.blocks(),
            },
        }
    }

    /// Puts the vendor's refusal of a cooperative launch in our words, where we have better ones.
    #[cold]
    pub(super) fn explain(&self, refusal: Error) -> Error {
        match refusal {
            Error::Driver {
                code: COOPERATIVE_LAUNCH_TOO_LARGE,
                ..
            } => self.not_resident(),
            refusal => refusal,
        }
    }
}

/// Takes a kernel's times from its own dispatch.
pub(crate) trait TimedLaunchDriver {
    /// Queues a launch that is not cooperative, with timed events for its start and its end.
    ///
    /// # Safety
    /// As for [`ModuleDriver::launch`](super::ModuleDriver::launch).
    unsafe fn launch_timed(
        &self,
        stream: &RawStream,
        launch: &RawLaunch<'_>,
        events: [&RawEvent; 2],
    ) -> Result<()>;
}

/// Runs one kernel on several devices as one grid of grids.
pub(crate) trait MultiGridDriver {
    /// Queues each launch on its stream. It may first wait for the streams' earlier work.
    ///
    /// # Safety
    /// As for [`ModuleDriver::launch`](super::ModuleDriver::launch), for each of at least one.
    /// They must be of one kernel and shape, on alike devices opened together, by rising ordinal.
    unsafe fn launch_grids(&self, grids: &[(&RawStream, RawLaunch<'_>)]) -> Result<()>;
}

/// Blocks of some size that the kernel and the device accept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks<'a> {
    pub function: &'a RawFunction,
    #[cfg_attr(not(feature = "emulator"), allow(dead_code))]
    pub kernel: &'a Kernel,
    pub threads: u32,
    /// Dynamic shared memory.
    pub shared_bytes: u32,
}

/// Knows how many blocks fit a compute unit.
pub(crate) trait OccupancyDriver {
    /// How many one compute unit holds at a time.
    fn resident(&self, blocks: Blocks<'_>) -> Result<u32>;
    /// The size that keeps the most threads resident. It may be rounded up past `largest`.
    fn best_threads(&self, largest: Blocks<'_>) -> Result<u32>;
}

/// An image, or else the linker's messages.
pub(crate) type Linked = Result<Vec<u8>, String>;

/// Links what its compiler made.
pub(crate) trait LinkDriver {
    /// # Safety
    /// Each part must be linkable code, as the device's compiler gave it for the device.
    unsafe fn link(&self, parts: &[&[u8]]) -> Result<Linked>;
}
