//! BLAS through rocBLAS.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;
use std::sync::Mutex;

use hip_rt::library::Lent;
use hip_rt::{Device, Error, Result};

use super::routine::{Gemm, Operand, Reduction, Routine, by_type};
use super::{WORKSPACE, tensile};
use crate::bindings::ROCBLAS;
use crate::bindings::rocblas::*;
use crate::element::Type;
use crate::engine::{Handle, Opened, Vendor, lock, pointer};

struct Rocblas {
    api: &'static Functions,
    /// Its stream, workspace and pointer mode are set for each call.
    handle: Mutex<Handle>,
    is_exclusive: bool,
}

pub(super) fn open(device: &Device) -> Opened<Routine> {
    let (api, file) = ROCBLAS.load_with_path(device)?;
    tensile::check_kernels(device, file, "rocblas", "ROCBLAS_TENSILE_LIBPATH")?;
    let target = &device.properties().target;
    // SAFETY: it gets a place for the handle, with the device current.
    let create = || Handle::new(|handle| unsafe { api.rocblas_create_handle(handle) });
    Ok(Box::new(Rocblas {
        api,
        handle: Mutex::new(device.with_current(create)?),
        // There it may pass a product on to hipBLASLt, whose handle has memory that kernels share.
        is_exclusive: (["gfx94", "gfx95", "gfx12"].iter()).any(|family| target.starts_with(family)),
    }))
}

impl Vendor<Routine> for Rocblas {
    fn is_exclusive(&self) -> bool {
        self.is_exclusive
    }

    fn workspace(&self, device: &Device, routine: &Routine) -> Result<usize> {
        if let Routine::Gemm(_) | Routine::Axpy(..) | Routine::Scal(..) = routine {
            return Ok(WORKSPACE);
        }
        let mut bytes = 0;
        // SAFETY: between these two calls, routines only measure. Their status says whether the
        // size grew, and any real failure comes again when they run.
        device.with_current(|| unsafe {
            let guard = lock(&self.handle);
            let handle = guard.get();
            self.api.rocblas_start_device_memory_size_query(handle)?;
            _ = self.call(handle, routine);
            (self.api).rocblas_stop_device_memory_size_query(handle, &mut bytes)
        })?;
        Ok(bytes.max(WORKSPACE))
    }

    unsafe fn queue(&self, routine: &Routine, lent: &Lent<'_>) -> Result<()> {
        let guard = lock(&self.handle);
        let (api, handle, (workspace, bytes)) = (self.api, guard.get(), lent.workspace());
        // SAFETY: the handle is locked, and the caller lends all that the routine addresses.
        let result = unsafe {
            api.rocblas_set_stream(handle, lent.stream().cast())?;
            (api.rocblas_set_workspace(handle, workspace, bytes))
                .and_then(|()| self.call(handle, routine))
        };
        if lent.is_recording() {
            // SAFETY: as above. rocBLAS asks about its last stream, and this one will be gone.
            unsafe { api.rocblas_set_stream(handle, ptr::null_mut()) }?;
        }
        result.map_err(|error| match error {
            Error::Driver { code, .. } if code == rocblas_status_not_implemented => {
                routine.has_no_kernel(lent.device(), "rocBLAS")
            }
            error => error,
        })
    }
}

impl Rocblas {
    /// # Safety
    /// `h` must be the handle, locked, and either measuring or lent all that `routine` addresses.
    #[rustfmt::skip]
    unsafe fn call(&self, h: rocblas_handle, routine: &Routine) -> Result<()> {
        let (api, at) = (self.api, pointer::<c_void>);
        let mode = match routine {
            Routine::Reduce(..) => rocblas_pointer_mode_device,
            _ => rocblas_pointer_mode_host,
        };
        // SAFETY: the sizes were checked against the memory, and each number has the function's
        // type and lies where the pointer mode says.
        unsafe {
            api.rocblas_set_pointer_mode(h, mode)?;
            match *routine {
                Routine::Gemm(ref gemm) => self.gemm(h, gemm),
                Routine::Gemv { ref alpha, a, x, ref beta, y } => by_type!(api, a.element,
                    [rocblas_sgemv rocblas_dgemv rocblas_cgemv rocblas_zgemv]
                    (h, operation(&a), a.rows, a.columns, alpha.as_ptr(), at(a.address), a.ld,
                        at(x.address), x.step, beta.as_ptr(), at(y.address), y.step)),
                Routine::Trsm { is_left, triangle, ref alpha, a, b } => {
                    let side = if is_left { rocblas_side_left } else { rocblas_side_right };
                    let fill = if triangle.is_lower() { rocblas_fill_lower } else { rocblas_fill_upper };
                    let diagonal = if triangle.is_unit() { rocblas_diagonal_unit } else { rocblas_diagonal_non_unit };
                    by_type!(api, a.element, [rocblas_strsm rocblas_dtrsm rocblas_ctrsm rocblas_ztrsm]
                        (h, side, fill, operation(&a), diagonal, b.rows, b.columns, alpha.as_ptr(),
                            at(a.address), a.ld, at(b.address), b.ld))
                }
                Routine::Axpy(element, ref alpha, x, y) => by_type!(api, element,
                    [rocblas_saxpy rocblas_daxpy rocblas_caxpy rocblas_zaxpy]
                    (h, x.len, alpha.as_ptr(), at(x.address), x.step, at(y.address), y.step)),
                Routine::Scal(element, ref alpha, x) => by_type!(api, element,
                    [rocblas_sscal rocblas_dscal rocblas_cscal rocblas_zscal]
                    (h, x.len, alpha.as_ptr(), at(x.address), x.step)),
                Routine::Reduce(element, kind, x, result) => {
                    let (n, step, x, result) = (x.len, x.step, at(x.address), at(result));
                    match kind {
                        Reduction::Dot(y) => by_type!(api, element,
                            [rocblas_sdot rocblas_ddot rocblas_cdotu rocblas_zdotu]
                            (h, n, x, step, at(y.address), y.step, result)),
                        Reduction::ConjugateDot(y) => by_type!(api, element,
                            [rocblas_sdot rocblas_ddot rocblas_cdotc rocblas_zdotc]
                            (h, n, x, step, at(y.address), y.step, result)),
                        Reduction::Norm => by_type!(api, element,
                            [rocblas_snrm2 rocblas_dnrm2 rocblas_scnrm2 rocblas_dznrm2]
                            (h, n, x, step, result)),
                        Reduction::AbsoluteSum => by_type!(api, element,
                            [rocblas_sasum rocblas_dasum rocblas_scasum rocblas_dzasum]
                            (h, n, x, step, result)),
                        Reduction::Largest => by_type!(api, element,
                            [rocblas_isamax rocblas_idamax rocblas_icamax rocblas_izamax]
                            (h, n, x, step, result)),
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`Rocblas::call`].
    #[rustfmt::skip]
    unsafe fn gemm(&self, handle: rocblas_handle, gemm: &Gemm) -> Result<()> {
        let (Gemm { alpha, a, b, beta, c, count, .. }, [m, n, k]) = (gemm, gemm.sizes());
        let (factor, product) = (datatype(a.element), datatype(c.element));
        // SAFETY: passed on to the caller. The output may be the same matrix as the addend.
        unsafe {
            self.api.rocblas_gemm_strided_batched_ex(
                handle, operation(a), operation(b), m, n, k, alpha.as_ptr(),
                pointer(a.address), factor, a.ld, a.batch_step,
                pointer(b.address), factor, b.ld, b.batch_step, beta.as_ptr(),
                pointer(c.address), product, c.ld, c.batch_step,
                pointer(c.address), product, c.ld, c.batch_step,
                *count, datatype(gemm.scalar()), rocblas_gemm_algo_standard, 0, 0,
            )
        }
    }
}

fn operation(matrix: &Operand) -> rocblas_operation {
    match matrix.is_transposed {
        true => rocblas_operation_transpose,
        false => rocblas_operation_none,
    }
}

fn datatype(element: Type) -> rocblas_datatype {
    match element {
        Type::I8 => rocblas_datatype_i8_r,
        Type::I32 => rocblas_datatype_i32_r,
        Type::F16 => rocblas_datatype_f16_r,
        Type::Bf16 => rocblas_datatype_bf16_r,
        Type::F32 => rocblas_datatype_f32_r,
        Type::F64 => rocblas_datatype_f64_r,
        Type::C32 => rocblas_datatype_f32_c,
        Type::C64 => rocblas_datatype_f64_c,
        _ => rocblas_datatype_invalid,
    }
}

impl Drop for Rocblas {
    fn drop(&mut self) {
        // SAFETY: a resource is dropped after its work.
        _ = unsafe { self.api.rocblas_destroy_handle(lock(&self.handle).get()) };
    }
}
