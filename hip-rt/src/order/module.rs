//! Loaded code, which stays so for as long as work may run it.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use hip_rt_codeobj::{Kernel, Program};
use once_cell::sync::OnceCell;

use super::{Block, Context, DeviceCore, Lease, Use};
use crate::base::process;
use crate::base::sync::Mutex;
use crate::driver::{Driver, MemoryKind, RawFunction, RawModule};
use crate::types::{Mode, Result};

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
            let load = |driver: &dyn Driver| unsafe { driver.load_module(code) };
            match device.with_memory(|| device.context.call(load)) {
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

/// The one instance that each declared type has on a device.
pub(crate) type SharedModules = Mutex<BTreeMap<TypeId, Arc<OnceCell<Arc<Instance>>>>>;

/// What the clones of a `Module` share.
pub(crate) struct LoadedModule {
    pub device: Arc<DeviceCore>,
    pub instance: Arc<Instance>,
    /// Orders the use of its variables, if it has any. Offsets into it are addresses.
    pub globals: Option<Lease>,
    pub ownership: Ownership,
}

/// Whose end unloads an instance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ownership {
    /// That of its one handle.
    Handle,
    /// Nobody's: the device keeps it, and makes any number of handles.
    Device,
}

impl LoadedModule {
    /// Whether any of `uses` is of its variables.
    pub(crate) fn is_among(&self, uses: &[Use<'_>]) -> bool {
        let mut pairs =
            (uses.iter()).filter_map(|memory| memory.lease().zip(self.globals.as_ref()));
        pairs.any(|(used, own)| std::ptr::eq(used.block(), own.block()))
    }

    /// What each launch does to the variables. Nothing says which kernel touches which.
    #[inline]
    pub(crate) fn globals_use(&self) -> Option<Use<'_>> {
        let globals = self.globals.as_ref()?;
        let written = self.instance.kernels_write_globals.load(Relaxed);
        Some(Use::new(
            globals,
            0,
            usize::MAX,
            if written { Mode::Write } else { Mode::Read },
        ))
    }
}

impl Drop for LoadedModule {
    fn drop(&mut self) {
        if self.ownership == Ownership::Handle && !process::is_forked() {
            // Launches are not counted for each module, so any stream's work may be using it.
            let users = self.device.streams.latest();
            let instance = Arc::clone(&self.instance);
            // SAFETY: no handle is left to submit work, and this runs after `users` have finished.
            self.device
                .retired
                .add(users, move |driver| unsafe { instance.unload(driver) });
        }
    }
}

/// What the clones of a `Function` share.
pub(crate) struct LoadedKernel {
    pub module: Arc<LoadedModule>,
    pub code_object: usize,
    pub kernel: Arc<Kernel>,
    pub raw: RawFunction,
    /// [`Kernel::explicit_size`], which every launch needs.
    pub kernarg_bytes: usize,
    /// Whether its module has variables.
    pub has_globals: bool,
    /// Stands for the last list of argument types that passed the check of an undeclared launch.
    pub accepted_args: AtomicUsize,
    /// What a declaration calls its arguments, for reports.
    pub argument_names: OnceLock<Arc<[&'static str]>>,
}
