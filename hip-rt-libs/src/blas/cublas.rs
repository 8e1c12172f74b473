//! BLAS through cuBLAS.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Mutex;

use hip_rt::library::Lent;
use hip_rt::{Device, Error, Result};

use super::WORKSPACE;
use super::routine::{Gemm, Operand, Reduction, Routine, by_type};
use crate::bindings::CUBLAS;
use crate::bindings::cublas::*;
use crate::element::Type;
use crate::engine::{Handle, Opened, Vendor, lock, pointer};

struct Cublas {
    api: &'static Functions,
    handle: Handle,
    /// What the handle was last told, if that is known. This also locks the handle.
    settings: Mutex<Option<Settings>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Settings {
    stream: usize,
    workspace: usize,
    pointer_mode: cublasPointerMode_t,
}

pub(super) fn open(device: &Device) -> Opened<Routine> {
    let api = CUBLAS.load(device)?;
    // SAFETY: the first call gets a place for the handle, with the device current.
    device.with_current(|| unsafe {
        let cublas = Cublas {
            api,
            handle: Handle::new(|handle| api.cublasCreate_v2(handle))?,
            settings: Mutex::new(None),
        };
        // Otherwise partial sums of 16-bit products may be rounded to 16 bits.
        let mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        api.cublasSetMathMode(cublas.handle.get(), mode)?;
        Ok(Box::new(cublas) as _)
    })
}

impl Vendor<Routine> for Cublas {
    fn workspace(&self, _: &Device, _: &Routine) -> Result<usize> {
        Ok(WORKSPACE)
    }

    unsafe fn queue(&self, routine: &Routine, lent: &Lent<'_>) -> Result<()> {
        let (api, handle, (workspace, bytes)) = (self.api, self.handle.get(), lent.workspace());
        let wanted = Settings {
            stream: lent.stream().addr(),
            workspace: workspace.addr(),
            pointer_mode: match routine {
                Routine::Reduce(..) => CUBLAS_POINTER_MODE_DEVICE,
                _ => CUBLAS_POINTER_MODE_HOST,
            },
        };
        let mut settings = lock(&self.settings);
        if settings.take() != Some(wanted) {
            // SAFETY: the handle is locked. Setting the stream unsets the workspace.
            unsafe {
                api.cublasSetStream_v2(handle, lent.stream().cast())?;
                api.cublasSetWorkspace_v2(handle, workspace, bytes)?;
                api.cublasSetPointerMode_v2(handle, wanted.pointer_mode)?;
            }
        }
        *settings = Some(wanted).filter(|_| !lent.is_recording());
        // SAFETY: the handle is locked and set, and the rest is the caller's.
        unsafe { self.call(routine) }.map_err(|error| match error {
            Error::Driver { code, .. } if code == CUBLAS_STATUS_NOT_SUPPORTED => {
                routine.has_no_kernel(lent.device(), "cuBLAS")
            }
            error => error,
        })
    }
}

impl Cublas {
    /// # Safety
    /// The handle must be locked, set for `routine`, and lent all that it addresses.
    #[rustfmt::skip]
    unsafe fn call(&self, routine: &Routine) -> Result<()> {
        let (api, h, at) = (self.api, self.handle.get::<cublasContext>(), pointer::<c_void>);
        // SAFETY: the sizes were checked against the memory, and each number has the function's
        // type and lies where the pointer mode says.
        unsafe {
            match *routine {
                Routine::Gemm(ref gemm) => self.gemm(gemm),
                Routine::Gemv { ref alpha, a, x, ref beta, y } => by_type!(api, a.element,
                    [cublasSgemv_v2 cublasDgemv_v2 cublasCgemv_v2 cublasZgemv_v2]
                    (h, operation(&a), a.rows, a.columns, alpha.as_ptr(), at(a.address), a.ld,
                        at(x.address), x.step, beta.as_ptr(), at(y.address), y.step)),
                Routine::Trsm { is_left, triangle, ref alpha, a, b } => {
                    let side = if is_left { CUBLAS_SIDE_LEFT } else { CUBLAS_SIDE_RIGHT };
                    let fill = if triangle.is_lower() { CUBLAS_FILL_MODE_LOWER } else { CUBLAS_FILL_MODE_UPPER };
                    let diagonal = if triangle.is_unit() { CUBLAS_DIAG_UNIT } else { CUBLAS_DIAG_NON_UNIT };
                    by_type!(api, a.element, [cublasStrsm_v2 cublasDtrsm_v2 cublasCtrsm_v2 cublasZtrsm_v2]
                        (h, side, fill, operation(&a), diagonal, b.rows, b.columns, alpha.as_ptr(),
                            at(a.address), a.ld, at(b.address), b.ld))
                }
                Routine::Axpy(element, ref alpha, x, y) => by_type!(api, element,
                    [cublasSaxpy_v2 cublasDaxpy_v2 cublasCaxpy_v2 cublasZaxpy_v2]
                    (h, x.len, alpha.as_ptr(), at(x.address), x.step, at(y.address), y.step)),
                Routine::Scal(element, ref alpha, x) => by_type!(api, element,
                    [cublasSscal_v2 cublasDscal_v2 cublasCscal_v2 cublasZscal_v2]
                    (h, x.len, alpha.as_ptr(), at(x.address), x.step)),
                Routine::Reduce(element, kind, x, result) => {
                    let (n, step, x, result) = (x.len, x.step, at(x.address), at(result));
                    match kind {
                        Reduction::Dot(y) => by_type!(api, element,
                            [cublasSdot_v2 cublasDdot_v2 cublasCdotu_v2 cublasZdotu_v2]
                            (h, n, x, step, at(y.address), y.step, result)),
                        Reduction::ConjugateDot(y) => by_type!(api, element,
                            [cublasSdot_v2 cublasDdot_v2 cublasCdotc_v2 cublasZdotc_v2]
                            (h, n, x, step, at(y.address), y.step, result)),
                        Reduction::Norm => by_type!(api, element,
                            [cublasSnrm2_v2 cublasDnrm2_v2 cublasScnrm2_v2 cublasDznrm2_v2]
                            (h, n, x, step, result)),
                        Reduction::AbsoluteSum => by_type!(api, element,
                            [cublasSasum_v2 cublasDasum_v2 cublasScasum_v2 cublasDzasum_v2]
                            (h, n, x, step, result)),
                        Reduction::Largest => by_type!(api, element,
                            [cublasIsamax_v2 cublasIdamax_v2 cublasIcamax_v2 cublasIzamax_v2]
                            (h, n, x, step, result)),
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`Cublas::call`].
    #[rustfmt::skip]
    unsafe fn gemm(&self, gemm: &Gemm) -> Result<()> {
        let (Gemm { alpha, a, b, beta, c, count, .. }, [m, n, k]) = (gemm, gemm.sizes());
        let (factor, product) = (datatype(a.element), datatype(c.element));
        let sums = match gemm.scalar() {
            Type::I32 => CUBLAS_COMPUTE_32I,
            Type::F64 | Type::C64 => CUBLAS_COMPUTE_64F,
            _ => CUBLAS_COMPUTE_32F,
        };
        // SAFETY: passed on to the caller.
        unsafe {
            match *count {
                1 => self.api.cublasGemmEx(
                    self.handle.get(), operation(a), operation(b), m, n, k, alpha.as_ptr(),
                    pointer(a.address), factor, a.ld,
                    pointer(b.address), factor, b.ld, beta.as_ptr(),
                    pointer(c.address), product, c.ld, sums, CUBLAS_GEMM_DEFAULT,
                ),
                count => self.api.cublasGemmStridedBatchedEx(
                    self.handle.get(), operation(a), operation(b), m, n, k, alpha.as_ptr(),
                    pointer(a.address), factor, a.ld, a.batch_step,
                    pointer(b.address), factor, b.ld, b.batch_step, beta.as_ptr(),
                    pointer(c.address), product, c.ld, c.batch_step, count, sums, CUBLAS_GEMM_DEFAULT,
                ),
            }
        }
    }
}

fn operation(matrix: &Operand) -> cublasOperation_t {
    match matrix.is_transposed {
        true => CUBLAS_OP_T,
        false => CUBLAS_OP_N,
    }
}

/// cuBLASLt has the same numbers.
pub(super) fn datatype(element: Type) -> cudaDataType {
    match element {
        Type::I8 => CUDA_R_8I,
        Type::U8 => CUDA_R_8U,
        Type::I32 => CUDA_R_32I,
        Type::U32 => CUDA_R_32U,
        Type::I64 => CUDA_R_64I,
        Type::U64 => CUDA_R_64U,
        Type::F16 => CUDA_R_16F,
        Type::Bf16 => CUDA_R_16BF,
        Type::F32 => CUDA_R_32F,
        Type::F64 => CUDA_R_64F,
        Type::C32 => CUDA_C_32F,
        Type::C64 => CUDA_C_64F,
        // AMD's own encoding is refused before this.
        Type::E4M3 | Type::E4M3Fnuz => CUDA_R_8F_E4M3,
        Type::E5M2 | Type::E5M2Fnuz => CUDA_R_8F_E5M2,
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: a resource is dropped after its work.
        _ = unsafe { self.api.cublasDestroy_v2(self.handle.get()) };
    }
}
