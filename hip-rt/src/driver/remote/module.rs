//! Modules and launches on a remote device.

use hip_rt_codeobj::{CodeObject, Global, Kernel};

use super::protocol::{Answer, CHUNK_BYTES, Launch, Question, Request, Slice, Work};
use super::state::Function;
use super::{Remote, error, unexpected_answer};
use crate::driver::{ModuleDriver, RawFunction, RawLaunch, RawModule, RawStream, Span};
use crate::types::{Error, Mode, Result};

/// How much of the images that were loaded the server keeps, so that none is sent twice.
const KEPT_IMAGE_BYTES: usize = 256 << 20;

impl ModuleDriver for Remote {
    unsafe fn load_module(&self, code: &CodeObject) -> Result<RawModule> {
        let mut images = self.connection.images.lock();
        let image = self.send_image(&mut images, code)?;
        let module = self.connection.lock().new_id();
        let kernels = match self
            .connection
            .ask(self.ordinal, Question::Load { module, image })?
        {
            Answer::Kernels(kernels) if kernels.len() == code.kernels().len() => kernels,
            _ => return Err(unexpected_answer()),
        };
        let mut state = self.connection.lock();
        let handles =
            code.kernels()
                .iter()
                .zip(kernels)
                .enumerate()
                .map(|(index, (kernel, info))| {
                    let handle = info.map(|info| {
                        let id = state.new_id();
                        state.functions.insert(
                            id,
                            Function {
                                module,
                                index,
                                info,
                            },
                        );
                        id
                    });
                    (kernel.name.clone(), handle)
                });
        let handles = handles.collect();
        state.modules.insert(module, handles);
        Ok(RawModule(module as usize))
    }

    unsafe fn unload_module(&self, module: RawModule) -> Result<()> {
        let module = module.0 as u64;
        self.connection.send_with(|state| {
            for id in state
                .modules
                .remove(&module)
                .into_iter()
                .flatten()
                .flat_map(|(_, handle)| handle)
            {
                state.functions.remove(&id);
            }
            state.push(&Request::Unload { module });
        })
    }

    fn function(&self, module: &RawModule, kernel: &Kernel) -> Result<RawFunction> {
        let handle = self.connection.lock().modules[&(module.0 as u64)][&kernel.name].clone();
        handle.map(|id| RawFunction(id as usize)).map_err(error)
    }

    fn as_loaded(&self, function: &RawFunction, kernel: &Kernel) -> Result<Option<Kernel>> {
        let (info, mut loaded) = (self.function_of(function).info, kernel.clone());
        loaded.max_flat_workgroup_size = info.max_threads;
        loaded.group_segment_size = info.shared_bytes;
        loaded.private_segment_size = info.scratch_bytes;
        loaded.vgpr_count = info.registers;
        Ok(Some(loaded))
    }

    fn global(&self, module: &RawModule, global: &Global) -> Result<(u64, usize)> {
        let question = Question::Variable {
            module: module.0 as u64,
            name: &global.name,
        };
        match self.connection.ask(self.ordinal, question)? {
            Answer::Variable { address, size }
                if size as u64 == global.size && address.checked_add(global.size).is_some() =>
            {
                Ok((address, size))
            }
            _ => Err(unexpected_answer()),
        }
    }

    unsafe fn launch(&self, stream: &RawStream, raw: &RawLaunch<'_>) -> Result<()> {
        self.check_host_pointers(raw)?;
        let uses = raw.uses.spans();
        let on_host = uses.iter().filter(|memory| memory.place.host.is_some());
        for memory in on_host.clone() {
            // SAFETY: the caller keeps the launch's memory allocated and free of conflicting use.
            unsafe { self.upload_newer(stream, memory.place, memory.place.address, memory.bytes) }?;
        }

        let Function { module, index, .. } = self.function_of(raw.function);
        let launch = Launch {
            module,
            kernel: index,
            grid: raw.grid,
            block: raw.block,
            shared_bytes: raw.shared_bytes,
            cooperative: raw.cooperative,
            unchecked_pointers: raw.unchecked_pointers,
            kernarg: raw.kernarg,
            slices: uses.iter().map(slice).collect(),
        };
        if raw.cooperative {
            let stream = stream.0 as u64;
            if self.ask_number(Question::Launch { stream, launch })? == 0 {
                return Err(raw.not_resident());
            }
        } else {
            self.queue(stream, Work::Launch(launch))?;
        }

        // SAFETY: as above.
        let read_back =
            |memory: &Span| unsafe { self.read_back(stream, memory.place, memory.bytes) };
        on_host
            .filter(|memory| memory.mode == Mode::Write)
            .try_for_each(read_back)
    }
}

impl Remote {
    fn function_of(&self, function: &RawFunction) -> Function {
        self.connection.lock().functions[&(function.0 as u64)]
    }

    /// Makes sure that the server holds `code`, and gives its id there.
    fn send_image(&self, images: &mut Vec<(u64, CodeObject)>, code: &CodeObject) -> Result<u64> {
        let image = match images
            .iter()
            .position(|(_, sent)| sent.bytes() == code.bytes())
        {
            Some(index) => images.remove(index).0,
            None => {
                let image = self.connection.lock().new_id();
                code.bytes()
                    .chunks(CHUNK_BYTES)
                    .try_for_each(|bytes| self.connection.send(&Request::Image { image, bytes }))?;
                image
            }
        };
        let mut kept: usize = images.iter().map(|(_, sent)| sent.bytes().len()).sum();
        while kept > KEPT_IMAGE_BYTES {
            let (image, forgotten) = images.remove(0);
            kept -= forgotten.bytes().len();
            self.connection.send(&Request::ForgetImage { image })?;
        }
        images.push((image, code.clone()));
        Ok(image)
    }

    /// Host memory is carried over only where a launch names it, so a bare address would see a
    /// stale mirror.
    fn check_host_pointers(&self, launch: &RawLaunch<'_>) -> Result<()> {
        if !launch.unchecked_pointers {
            return Ok(());
        }
        let uses = launch.uses.spans();
        let is_named = |address: u64| {
            uses.iter()
                .any(|memory| address.wrapping_sub(memory.place.address) <= memory.bytes as u64)
        };
        let mut words = launch
            .kernarg
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_le_bytes);
        let state = self.connection.lock();
        match words.find(|&address| state.mirrors.contains(address) && !is_named(address)) {
            None => Ok(()),
            Some(address) => Err(Error::Unlaunchable {
                kernel: launch.kernel.name.clone(),
                reason: format!(
                    "{address:#x} is in host memory, which a remote device cannot reach by a bare \
                     address; pass the slice, or a pointer from its `as_ptr`"
                ),
            }),
        }
    }
}

fn slice(memory: &Span) -> Slice {
    Slice {
        argument: memory.argument.try_into().unwrap_or(u16::MAX),
        address: memory.place.address,
        bytes: memory.bytes,
        writable: memory.mode == Mode::Write,
    }
}
