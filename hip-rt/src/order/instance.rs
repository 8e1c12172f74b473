//! One loaded copy of a program, as the driver knows it.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hip_rt_codeobj::Program;

use super::{Block, Context, DeviceCore};
use crate::base::process;
use crate::base::sync::Mutex;
use crate::driver::{Driver, MemoryKind, RawModule};
use crate::types::Result;

pub(crate) struct Instance {
    context: Arc<Context>,
    /// Owns the bytes, which HIP goes on pointing at.
    pub program: Program,
    /// One for each of the program's code objects, until it is unloaded.
    modules: Mutex<Vec<Arc<RawModule>>>,
    /// The ledger of its variables, if it has any.
    pub globals: Option<Arc<Block>>,
    pub kernels_write_globals: AtomicBool,
}

impl Instance {
    /// # Safety
    /// The program's device constructors and destructors must be safe to run.
    pub(crate) unsafe fn load(device: &Arc<DeviceCore>, program: Program) -> Result<Arc<Self>> {
        device.retired.release_finished(&device.context)?;
        let has_globals = program.globals().next().is_some();
        let instance = Self {
            context: Arc::clone(&device.context),
            globals: has_globals.then(|| Block::unowned(MemoryKind::Device)),
            program,
            modules: Mutex::new(Vec::new()),
            kernels_write_globals: AtomicBool::new(false),
        };
        for code in instance.program.code_objects() {
            // SAFETY: the instance keeps `code` until the unload, and the caller vouches for it.
            let load = || {
                device.with_memory(|| {
                    device
                        .context
                        .call(|driver| unsafe { driver.load_module(code) })
                })
            };
            match load() {
                Ok(module) => instance.modules.lock().push(Arc::new(module)),
                Err(error) => {
                    // SAFETY: nothing was launched. The first error is the one worth reporting.
                    _ = device
                        .context
                        .call(|driver| unsafe { instance.unload(driver) });
                    return Err(error);
                }
            }
        }
        Ok(Arc::new(instance))
    }

    /// The driver's handle for one of the program's code objects, to be held for one call.
    pub(crate) fn module(&self, code_object: usize) -> Arc<RawModule> {
        Arc::clone(&self.modules.lock()[code_object])
    }

    /// # Safety
    /// No work that uses the instance may be in flight, and none may follow.
    pub(crate) unsafe fn unload(&self, driver: &dyn Driver) -> Result<()> {
        let modules = mem::take(&mut *self.modules.lock());
        // SAFETY: passed on to the caller.
        let unload = |module| unsafe { driver.unload_module(module) };
        let result = modules
            .into_iter()
            .filter_map(Arc::into_inner)
            .try_for_each(unload);
        result.inspect_err(|_| self.keep_code())
    }

    fn keep_code(&self) {
        self.context.keep_code(self.program.clone());
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // It was never unloaded, so the driver may still read it.
        if !process::is_forked() && !self.modules.lock().is_empty() {
            self.keep_code();
        }
    }
}

/// The one instance that each declared type has on a device. A slot is held while loading, so that
/// threads that ask together load once.
pub(crate) type SharedModules = Mutex<BTreeMap<TypeId, Arc<Mutex<Option<Arc<Instance>>>>>>;
