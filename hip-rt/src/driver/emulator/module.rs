//! Loading and launching code in the emulator.

use std::borrow::Cow;
use std::sync::Arc;

use hip_rt_codeobj::{CodeObject, Global, Kernel, KernelKind};
use hip_rt_emu::{Allocation, Arguments, Dispatch, Module, Slice};

use super::{Emulated, Job, JobKind, Machine, failed};
use crate::driver::{ModuleDriver, RawFunction, RawLaunch, RawModule, RawStream, Span};
use crate::types::{Mode, Result};

impl ModuleDriver for Emulated {
    unsafe fn load_module(&self, code: &CodeObject) -> Result<RawModule> {
        self.admit("load_module")?;
        let machine = &self.machine;
        let module = self.charge(image_size(code), || {
            let module = machine.emulator.load(&self.gpu, code).map_err(failed)?;
            machine.point_at_managed_variables(&module)?;
            machine.run_all(&module, KernelKind::Init)?;
            Ok(module)
        })?;
        let base = module.base();
        machine.modules.lock().insert(base, Arc::new(module));
        Ok(RawModule(base as usize))
    }

    unsafe fn unload_module(&self, module: RawModule) -> Result<()> {
        self.admit("unload_module")?;
        let module = self.machine.modules.lock().remove(&(module.0 as u64));
        module.map_or(Ok(()), |module| {
            let (base, size) = (module.base(), image_size(module.code_object()));
            self.witness.free(base..base + size)?;
            self.refund(size);
            self.machine.run_all(&module, KernelKind::Fini)
        })
    }

    fn function(&self, module: &RawModule, kernel: &Kernel) -> Result<RawFunction> {
        self.admit("function")?;
        Ok(RawFunction(module.0 + kernel.descriptor_address as usize))
    }

    fn global(&self, module: &RawModule, global: &Global) -> Result<(u64, usize)> {
        self.admit("global")?;
        Ok((module.0 as u64 + global.address, global.size as usize))
    }

    unsafe fn launch(&self, stream: &RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        if launch.cooperative && launch.blocks() > self.resident_blocks(launch) {
            return Err(launch.not_resident());
        }
        self.enqueue("launch", stream, self.kernel_job(self.prepare(launch)))
    }
}

/// What a launch says, kept for as long as a job or a graph needs it.
pub(super) struct Prepared {
    name: Cow<'static, str>,
    kernel: u64,
    threads: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    cooperative: bool,
    unchecked_pointers: bool,
    kernarg: Vec<u8>,
    slices: Vec<Slice<'static>>,
}

impl Emulated {
    /// How many of its blocks the device holds at once.
    fn resident_blocks(&self, launch: &RawLaunch<'_>) -> u64 {
        let each = self.blocks_per_compute_unit(crate::driver::Blocks {
            function: launch.function,
            kernel: launch.kernel,
            threads: launch.block.iter().product(),
            shared_bytes: launch.shared_bytes,
        });
        u64::from(each) * u64::from(self.gpu.compute_units)
    }

    pub(super) fn prepare(&self, launch: &RawLaunch<'_>) -> Arc<Prepared> {
        let slices = launch.uses.spans().into_iter();
        Arc::new(Prepared {
            name: match self.machine.settings.detects_races() {
                true => format!("kernel `{}`", launch.kernel.signature().instance_name()).into(),
                false => "a kernel".into(),
            },
            kernel: launch.function.0 as u64,
            threads: [0, 1, 2].map(|axis| launch.grid[axis] * launch.block[axis]),
            block: launch.block,
            shared_bytes: launch.shared_bytes,
            cooperative: launch.cooperative,
            unchecked_pointers: launch.unchecked_pointers,
            kernarg: launch.kernarg.to_vec(),
            slices: slices.map(|memory| slice(launch, memory)).collect(),
        })
    }

    pub(super) fn kernel_job(&self, prepared: Arc<Prepared>) -> Job {
        let launch = Arc::clone(&prepared);
        let blocks = self.machine.blocks.as_ref();
        let moment = blocks.map(|blocks| blocks.moment(self.ordinal, launch.unchecked_pointers));
        let job = Job::measured(JobKind::Kernel, launch.name.clone(), move |machine| {
            let usable = (moment.as_ref()).map(|at| |allocation: Allocation| at.usable(allocation));
            let buffer = moment
                .as_ref()
                .map(|at| |whole, address| at.buffer(whole, address));
            let mut dispatch =
                machine.dispatch(launch.kernel, launch.threads, launch.block, &launch.kernarg);
            dispatch.dynamic_lds = launch.shared_bytes;
            dispatch.cooperative = launch.cooperative;
            dispatch.slices = &launch.slices;
            dispatch.confined = machine.settings.checker && !launch.unchecked_pointers;
            dispatch.usable = usable.as_ref().map(|usable| usable as _);
            dispatch.part = buffer.as_ref().map(|buffer| buffer as _);
            dispatch.footprint = machine.settings.detects_races();
            machine.emulator.run(&dispatch).map(Some).map_err(failed)
        });
        prepared.slices.iter().fold(job, |job, slice| {
            let mode = if slice.writable {
                Mode::Write
            } else {
                Mode::Read
            };
            job.touching(slice.address, slice.size as usize, mode)
        })
    }
}

fn image_size(code: &CodeObject) -> u64 {
    code.layout().map_or(0, |layout| layout.size())
}

fn slice(launch: &RawLaunch<'_>, memory: Span) -> Slice<'static> {
    let writable = memory.mode == Mode::Write;
    let mut slice = Slice::new(memory.place.address, memory.bytes as u64, writable);
    slice.argument = Some(memory.argument);
    slice.name =
        (launch.argument_names.get()).and_then(|names| names.get(memory.argument).copied());
    slice.element_size = memory.element_size.into();
    slice
}

impl Machine {
    fn dispatch<'a>(
        &self,
        kernel: u64,
        threads: [u32; 3],
        block: [u32; 3],
        kernarg: &'a [u8],
    ) -> Dispatch<'a> {
        let mut dispatch = Dispatch::new(kernel, threads, block, Arguments::Explicit(kernarg));
        dispatch.check_unwritten = self.settings.checker;
        dispatch.check_races = self.settings.kernel_races;
        dispatch.time_limit = self.settings.time_limit;
        dispatch.seed = self.settings.seed.unwrap_or(0);
        dispatch
    }

    /// The host reaches a `__managed__` variable only by copies, so it can stay in the image.
    fn point_at_managed_variables(&self, module: &Module) -> Result<()> {
        for global in module.code_object().globals() {
            if let Some(pointer) = global.managed_pointer {
                let data = (module.base() + global.address).to_le_bytes();
                let memory = self.emulator.memory();
                memory
                    .write(module.base() + pointer, &data)
                    .map_err(failed)?;
            }
        }
        Ok(())
    }

    /// Runs a module's constructors or destructors, each on one thread.
    fn run_all(&self, module: &Module, kind: KernelKind) -> Result<()> {
        let kernels = module.code_object().kernels().iter();
        for kernel in kernels.filter(|kernel| kernel.kind == kind) {
            let kernarg = vec![0; kernel.explicit_size() as usize];
            let descriptor = module.base() + kernel.descriptor_address;
            let dispatch = self.dispatch(descriptor, [1; 3], [1; 3], &kernarg);
            self.emulator.run(&dispatch).map_err(failed)?;
        }
        Ok(())
    }
}
