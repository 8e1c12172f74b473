//! Loading and launching code in the emulator.

use std::sync::Arc;

use hip_rt_codeobj::{CodeObject, Global, Kernel, KernelKind};
use hip_rt_emu::{Arguments, Dispatch, Module, Slice};

use super::{Emulated, Job, Machine, failed};
use crate::Result;
use crate::driver::{ModuleDriver, RawFunction, RawLaunch, RawModule, RawStream};
use crate::memory::Use;
use crate::ordering::Mode;

impl ModuleDriver for Emulated {
    unsafe fn load_module(&self, code: &CodeObject) -> Result<RawModule> {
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
        let module = self.machine.modules.lock().remove(&(module.0 as u64));
        module.map_or(Ok(()), |module| {
            self.refund(image_size(module.code_object()));
            self.machine.run_all(&module, KernelKind::Fini)
        })
    }

    fn function(&self, module: &RawModule, kernel: &Kernel) -> Result<RawFunction> {
        Ok(RawFunction(module.0 + kernel.descriptor_address as usize))
    }

    fn global(&self, module: &RawModule, global: &Global) -> Result<(u64, usize)> {
        Ok((module.0 as u64 + global.address, global.size as usize))
    }

    unsafe fn launch(&self, stream: &RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        let &RawLaunch {
            grid,
            block,
            shared_bytes,
            cooperative,
            unchecked_pointers,
            ..
        } = launch;
        let kernel = launch.function.0 as u64;
        let threads = [0, 1, 2].map(|axis| grid[axis] * block[axis]);
        let kernarg = launch.kernarg.to_vec();
        let slices: Vec<_> = launch.uses.iter().filter_map(slice).collect();
        let job = Job::new(move |machine| {
            let mut dispatch = machine.dispatch(kernel, threads, block, &kernarg);
            dispatch.dynamic_lds = shared_bytes;
            dispatch.cooperative = cooperative;
            dispatch.slices = &slices;
            dispatch.confined = machine.settings.checker && !unchecked_pointers;
            machine.emulator.run(&dispatch).map(drop).map_err(failed)
        });
        self.enqueue(stream, job)
    }
}

fn image_size(code: &CodeObject) -> u64 {
    code.layout().map_or(0, |layout| layout.size())
}

fn slice(memory: &Use<'_>) -> Option<Slice<'static>> {
    let writable = memory.access()?.mode == Mode::Write;
    let mut slice = Slice::new(memory.place().address, memory.byte_len() as u64, writable);
    slice.argument = Some(memory.argument_index());
    Some(slice)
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
