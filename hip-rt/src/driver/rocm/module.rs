//! Modules and launches on HIP.

use std::ffi::{CString, c_void};
use std::ptr;

use hip_rt_codeobj::{CodeObject, Global, Kernel};

use super::Rocm;
use super::call::{call, pointer};
use super::release::Ability;
use crate::driver::{ModuleDriver, RawFunction, RawLaunch, RawModule, RawStream};
use crate::types::{Error, Result};

impl ModuleDriver for Rocm {
    unsafe fn load_module(&self, code: &CodeObject) -> Result<RawModule> {
        self.check_version(code)?;
        let _current = self.make_current()?;
        let mut module = ptr::null_mut();
        // SAFETY: `code` is one whole, aligned ELF for this device, and validation showed that HIP
        // reads nothing past its end. The caller keeps it until the unload.
        unsafe {
            call!(
                self.hip,
                hipModuleLoadData(&mut module, code.bytes().as_ptr().cast())
            )
        }?;
        Ok(RawModule(module.expose_provenance()))
    }

    unsafe fn unload_module(&self, module: RawModule) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the handle is live and given up here, and the caller says that it is unused.
        unsafe { call!(self.hip, hipModuleUnload(pointer(module.0))) }
    }

    fn function(&self, module: &RawModule, kernel: &Kernel) -> Result<RawFunction> {
        if !self.release.has(Ability::UnoptimisedKernels)
            && kernel.hidden_arg("hidden_completion_action").is_some()
        {
            let reason = format!(
                "HIP {} crashes on its `hidden_completion_action` argument; compile it with \
                 optimisation, or install ROCm 5.7 or later",
                self.release.0
            );
            return Err(Error::Unlaunchable {
                kernel: kernel.name.clone(),
                reason,
            });
        }
        let _current = self.make_current()?;
        let (mut function, name) = (ptr::null_mut(), c_string(&kernel.name));
        // SAFETY: the module is live and its device current, without which HIP aborts.
        unsafe {
            call!(
                self.hip,
                hipModuleGetFunction(&mut function, pointer(module.0), name.as_ptr())
            )
        }?;
        Ok(RawFunction(function.expose_provenance()))
    }

    fn global(&self, module: &RawModule, global: &Global) -> Result<(u64, usize)> {
        let _current = self.make_current()?;
        let (mut address, mut size, name) = (ptr::null_mut(), 0, c_string(&global.name));
        // SAFETY: as for a function.
        unsafe {
            call!(
                self.hip,
                hipModuleGetGlobal(&mut address, &mut size, pointer(module.0), name.as_ptr())
            )
        }?;
        Ok((address.expose_provenance() as u64, size))
    }

    unsafe fn launch(&self, stream: &RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        let _current = self.make_current()?;
        if launch.cooperative {
            // SAFETY: passed on to the caller.
            return unsafe { self.launch_cooperative(stream, launch) };
        }
        let (function, stream) = (pointer(launch.function.0), pointer(stream.0));
        let ([gx, gy, gz], [bx, by, bz], shared) = (launch.grid, launch.block, launch.shared_bytes);
        let params = ptr::null_mut();
        // SAFETY: HIP only reads the block, at offsets that lie within it; the rest is the caller's.
        with_extra(launch.kernarg, |extra| unsafe {
            call!(
                self.hip,
                hipModuleLaunchKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, params, extra
                )
            )
        })
    }
}

/// Lends the array that hands HIP a whole block of arguments.
#[inline]
pub(super) fn with_extra<T>(kernarg: &[u8], call: impl FnOnce(*mut *mut c_void) -> T) -> T {
    let mut size = kernarg.len();
    let mut extra = [
        hip_sys::HIP_LAUNCH_PARAM_BUFFER_POINTER,
        kernarg.as_ptr().cast_mut().cast(),
        hip_sys::HIP_LAUNCH_PARAM_BUFFER_SIZE,
        (&raw mut size).cast(),
        hip_sys::HIP_LAUNCH_PARAM_END,
    ];
    call(extra.as_mut_ptr())
}

/// A pointer to each argument, which is all that a cooperative launch takes.
pub(super) fn parameters(launch: &RawLaunch<'_>) -> Vec<*mut c_void> {
    let kernarg = launch.kernarg.as_ptr().cast_mut().cast::<c_void>();
    let offsets = launch.kernel.args.iter().map(|arg| arg.offset as usize);
    offsets
        .map(|offset| kernarg.wrapping_byte_add(offset))
        .collect()
}

impl Rocm {
    /// # Safety
    /// As for [`ModuleDriver::launch`].
    #[inline(never)]
    unsafe fn launch_cooperative(&self, stream: &RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        let (function, stream) = (pointer(launch.function.0), pointer(stream.0));
        let ([gx, gy, gz], [bx, by, bz], shared) = (launch.grid, launch.block, launch.shared_bytes);
        let mut params = parameters(launch);
        let params = params.as_mut_ptr();
        // SAFETY: each pointer is to its argument in the block; the rest is the caller's.
        unsafe {
            call!(
                self.hip,
                hipModuleLaunchCooperativeKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, params
                )
            )
        }
        .map_err(|refusal| launch.explain(refusal))
    }

    fn check_version(&self, code: &CodeObject) -> Result<()> {
        if code.version() == 4 || self.release.has(Ability::NewerCodeObjects) {
            return Ok(());
        }
        Err(Error::unsupported(
            format!("HIP {}", self.release.0),
            format!(
                "code object version {}; compile with `-mcode-object-version=4`, or install a newer ROCm",
                code.version()
            ),
        ))
    }
}

/// No symbol has a NUL in its name, so HIP finds nothing under the empty one that stands in.
fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}
