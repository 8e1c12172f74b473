//! Modules and launches on CUDA.

use std::ffi::{CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use hip_rt_codeobj::{CodeObject, Global, Kernel};

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::base::library;
use crate::driver::{ModuleDriver, RawFunction, RawLaunch, RawModule, RawStream};
use crate::types::{Error, Result};

/// A launch with no more arguments than this allocates nothing.
const ARGUMENTS_ON_STACK: usize = 32;

/// That of PTX whose widest argument is a pointer, which the driver lays out as C does. A cubin
/// states none.
const PLAIN_ALIGN: u32 = 8;

/// The keys of `extra`, which hands over a whole block of arguments.
const BUFFER_POINTER: *mut c_void =
    ptr::without_provenance_mut(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as _);
const BUFFER_SIZE: *mut c_void =
    ptr::without_provenance_mut(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as _);

impl ModuleDriver for Cuda {
    unsafe fn load_module(&self, code: &CodeObject) -> Result<RawModule> {
        let _current = self.make_current()?;
        let (mut module, mut log) = (0, vec![0u8; 16 << 10]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(log.len()),
        ];
        let (image, options, values) = (
            code.bytes().as_ptr().cast(),
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        );
        // SAFETY: `code` is PTX that ends in NUL, or a cubin whose offsets were checked. Each of
        // the two options has its value, and the log has that size.
        let loaded = unsafe {
            call!(
                self.api,
                cuModuleLoadDataEx(&mut module, image, 2, options, values)
            )
        };
        match (loaded, library::text_in(&log)) {
            (Ok(()), _) => Ok(RawModule(module)),
            (Err(error @ Error::Driver { .. }), log) if !log.is_empty() => Err(Error::Compile {
                target: code.target().to_string(),
                log: format!("{}\n{error}", log.trim_end()),
            }),
            (Err(error), _) => Err(error),
        }
    }

    unsafe fn unload_module(&self, module: RawModule) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: the handle is live and given up here, and the caller says that it is unused.
        unsafe { call!(self.api, cuModuleUnload(module.0)) }
    }

    fn function(&self, module: &RawModule, kernel: &Kernel) -> Result<RawFunction> {
        let _current = self.make_current()?;
        let (mut function, name) = (
            RawFunction(0),
            CString::new(&*kernel.name).unwrap_or_default(),
        );
        // SAFETY: the module is live, and `function` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuModuleGetFunction(&mut function.0, module.0, name.as_ptr())
            )
        }?;
        self.check_signature(&function, kernel)?;

        // A kernel gets only 48 KiB unless it asks, which HIP programs never have to do.
        let all = self.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let dynamic = all.saturating_sub(
            self.function_attribute(&function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        );
        let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is live, and the driver checks the value.
        unsafe {
            call!(
                self.api,
                cuFuncSetAttribute(function.0, limit, dynamic as c_int)
            )
        }?;
        Ok(function)
    }

    fn as_loaded(&self, function: &RawFunction, kernel: &Kernel) -> Result<Option<Kernel>> {
        let _current = self.make_current()?;
        let get = |attribute| self.function_attribute(function, attribute);
        let mut kernel = kernel.clone();
        kernel.max_flat_workgroup_size = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        kernel.group_segment_size = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        kernel.private_segment_size = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?;
        kernel.vgpr_count = get(CU_FUNC_ATTRIBUTE_NUM_REGS)?;
        Ok(Some(kernel))
    }

    fn global(&self, module: &RawModule, global: &Global) -> Result<(u64, usize)> {
        let _current = self.make_current()?;
        let (mut address, mut size, name) = (0, 0, CString::new(&*global.name).unwrap_or_default());
        // SAFETY: the module is live, and both results are valid for a write.
        unsafe {
            call!(
                self.api,
                cuModuleGetGlobal_v2(&mut address, &mut size, module.0, name.as_ptr())
            )
        }?;
        Ok((address, size))
    }

    unsafe fn launch(&self, stream: &RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        let _current = self.make_current()?;
        if launch.cooperative || launch.kernel.kernarg_align != PLAIN_ALIGN {
            // SAFETY: passed on to the caller.
            return unsafe { self.launch_by_pointers(stream, launch) };
        }
        let mut size = launch.kernarg.len();
        let mut extra = [
            BUFFER_POINTER,
            launch.kernarg.as_ptr().cast_mut().cast(),
            BUFFER_SIZE,
            (&raw mut size).cast(),
            ptr::null_mut(),
        ];
        let ([gx, gy, gz], [bx, by, bz]) = (launch.grid, launch.block);
        let (function, shared) = (launch.function.0, launch.shared_bytes);
        let (each, extra) = (ptr::null_mut(), extra.as_mut_ptr());
        // SAFETY: the block has the driver's layout and is only read; the rest is the caller's.
        unsafe {
            call!(
                self.api,
                cuLaunchKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream.0, each, extra
                )
            )
        }
    }
}

/// Lends an array with a pointer to each argument in `kernarg`.
///
/// The driver then lays them out itself, and may place an over-aligned one where C would not.
#[inline]
pub(super) fn with_parameters<T>(
    kernel: &Kernel,
    kernarg: &[u8],
    call: impl FnOnce(*mut *mut c_void) -> T,
) -> T {
    let pointers = argument_pointers(kernel, kernarg);
    if pointers.len() > ARGUMENTS_ON_STACK {
        return call(pointers.collect::<Vec<_>>().as_mut_ptr());
    }
    let mut array = [MaybeUninit::uninit(); ARGUMENTS_ON_STACK];
    for (slot, pointer) in array.iter_mut().zip(pointers) {
        slot.write(pointer);
    }
    call(array.as_mut_ptr().cast())
}

#[inline]
pub(super) fn argument_pointers(
    kernel: &Kernel,
    kernarg: &[u8],
) -> impl ExactSizeIterator<Item = *mut c_void> {
    let offsets = kernel.args.iter().map(|arg| arg.offset as usize);
    offsets.map(|offset| kernarg.as_ptr().wrapping_add(offset).cast_mut().cast())
}

impl Cuda {
    /// # Safety
    /// As for [`ModuleDriver::launch`].
    #[inline(never)]
    unsafe fn launch_by_pointers(&self, stream: &RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        let ([gx, gy, gz], [bx, by, bz]) = (launch.grid, launch.block);
        let (api, function, shared) = (self.api, launch.function.0, launch.shared_bytes);
        // SAFETY: each pointer is to an argument of the size that the driver expects, which it
        // only reads; the rest is the caller's.
        with_parameters(launch.kernel, launch.kernarg, |each| unsafe {
            if launch.cooperative {
                call!(
                    api,
                    cuLaunchCooperativeKernel(
                        function, gx, gy, gz, bx, by, bz, shared, stream.0, each
                    )
                )
                .map_err(|refusal| launch.explain(refusal))
            } else {
                let extra = ptr::null_mut();
                call!(
                    api,
                    cuLaunchKernel(
                        function, gx, gy, gz, bx, by, bz, shared, stream.0, each, extra
                    )
                )
            }
        })
    }

    fn function_attribute(
        &self,
        function: &RawFunction,
        attribute: CUfunction_attribute,
    ) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the function is live, and `value` is valid for a write.
        unsafe {
            call!(
                self.api,
                cuFuncGetAttribute(&mut value, attribute, function.0)
            )
        }?;
        Ok(value.try_into().unwrap_or(0))
    }

    /// Launches are checked against what we read in the image, so the driver must agree with that.
    fn check_signature(&self, function: &RawFunction, kernel: &Kernel) -> Result<()> {
        let read: Vec<_> = kernel.args.iter().map(|arg| arg.size as usize).collect();
        let mut loaded = Vec::new();
        while loaded.len() <= read.len() {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is live, and both results are valid for a write.
            match unsafe {
                call!(
                    self.api,
                    cuFuncGetParamInfo(function.0, loaded.len(), &mut offset, &mut size)
                )
            } {
                Ok(()) => loaded.push(size),
                Err(Error::Driver {
                    code: CUDA_ERROR_INVALID_VALUE,
                    ..
                }) => break,
                // Before CUDA 12.4 there is only the image to go by.
                Err(Error::MissingSymbol { .. }) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
        if loaded == read {
            return Ok(());
        }
        Err(Error::Unlaunchable {
            kernel: kernel.name.clone(),
            reason: format!(
                "its image gives arguments of {read:?} bytes, but the driver expects {loaded:?}; \
                 build the image again"
            ),
        })
    }
}
