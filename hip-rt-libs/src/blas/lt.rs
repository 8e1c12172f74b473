//! Fused and 8-bit products through hipBLASLt and cuBLASLt, which differ in little but names.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Mutex;
use std::{mem, ptr};

use hip_rt::library::Lent;
use hip_rt::{Device, Error, Result};

use super::routine::{Gemm, Operand, Routine};
use super::{Activation, WORKSPACE};
use crate::element::Type;
use crate::engine::{Handle, Opened, Vendor, lock, pointer};

/// With more kinds of product than this, the choices of kernels are made afresh.
const REMEMBERED: usize = 4096;

/// All that the choice of a kernel depends on. Each address is replaced by its alignment.
#[derive(PartialEq, Eq, Hash)]
struct Problem {
    matrices: [Operand; 3],
    count: i32,
    bias: Option<u32>,
    activation: Option<Activation>,
}

impl Problem {
    fn of(gemm: &Gemm) -> Self {
        let aligned = |matrix: Operand| Operand {
            address: alignment(matrix.address).into(),
            ..matrix
        };
        Self {
            matrices: [gemm.a, gemm.b, gemm.c].map(aligned),
            count: gemm.count,
            bias: gemm.bias.map(alignment),
            activation: gemm.activation,
        }
    }
}

/// In bytes, as far as any kernel cares.
fn alignment(address: u64) -> u32 {
    1 << (address | 256).trailing_zeros()
}

/// The libraries take no product of nothing, so one of a column and a row of zeros stands for it.
/// They follow the workspace, and this is their size.
fn zeros_for(gemm: &Gemm) -> usize {
    match gemm.sizes() {
        [m, n, 0] => m.max(n) as usize * gemm.c.element.size(),
        _ => 0,
    }
}

fn with_zeros(gemm: &Gemm, address: u64) -> Gemm {
    let row = |columns| Operand {
        address,
        element: gemm.c.element,
        rows: 1,
        columns,
        ld: 1,
        batch_step: 0,
        is_transposed: false,
    };
    Gemm {
        a: row(gemm.c.rows).transposed(),
        b: row(gemm.c.columns),
        ..*gemm
    }
}

/// A descriptor, which is destroyed when this is dropped.
struct Owned<F: FnMut(Handle)>(Handle, F);

impl<F: FnMut(Handle)> Drop for Owned<F> {
    fn drop(&mut self) {
        self.1(self.0);
    }
}

/// Makes the descriptor that one function creates and another destroys.
macro_rules! owned {
    ($api:ident, $create:ident($($argument:expr),*), $destroy:ident) => {
        Owned(
            Handle::new(|new| $api.$create(new, $($argument),*))?,
            move |old| _ = $api.$destroy(old.get()),
        )
    };
}

/// Sets an attribute of a descriptor to a value, whose type must be the attribute's.
macro_rules! set {
    ($api:ident.$set:ident($owned:expr, $attribute:expr, $value:expr)) => {{
        let value = $value;
        $api.$set(
            $owned.0.get(),
            $attribute,
            ptr::from_ref(&value).cast(),
            size_of_val(&value),
        )?
    }};
}

/// Defines `Lt` in a module that gives the vendor's types and constants their common names.
macro_rules! lt {
    (
        $name:literal, exclusive: $is_exclusive:literal,
        handle: $create:ident $destroy:ident,
        layout: $create_layout:ident $set_layout:ident $destroy_layout:ident,
        operation: $create_operation:ident $set_operation:ident $destroy_operation:ident,
        preference: $create_preference:ident $set_preference:ident $destroy_preference:ident,
        product: $choose:ident $multiply:ident,
    ) => {
        struct Lt {
            api: &'static Functions,
            handle: Handle,
            /// This also locks the handle.
            choices: Mutex<HashMap<Problem, Choice>>,
        }

        fn create(device: &Device, api: &'static Functions) -> Opened<Routine> {
            // SAFETY: it gets a place for the handle, with the device current.
            let handle = device.with_current(|| Handle::new(|new| unsafe { api.$create(new) }))?;
            let choices = Mutex::default();
            Ok(Box::new(Lt {
                api,
                handle,
                choices,
            }))
        }

        impl Vendor<Routine> for Lt {
            fn is_exclusive(&self) -> bool {
                $is_exclusive
            }

            fn workspace(&self, _: &Device, routine: &Routine) -> Result<usize> {
                match routine {
                    Routine::Gemm(gemm) => Ok(WORKSPACE + zeros_for(gemm)),
                    _ => Ok(0),
                }
            }

            unsafe fn queue(&self, routine: &Routine, lent: &Lent<'_>) -> Result<()> {
                let no_kernel = || routine.has_no_kernel(lent.device(), $name);
                let &Routine::Gemm(mut gemm) = routine else {
                    return Err(no_kernel());
                };
                if let bytes @ 1.. = zeros_for(&gemm) {
                    let zeros = (lent.workspace().0.addr() + WORKSPACE) as u64;
                    lent.zero(zeros, bytes)?;
                    gemm = with_zeros(&gemm, zeros);
                }
                // SAFETY: passed on to the caller.
                match unsafe { self.multiply(&gemm, lent) } {
                    Ok(true) => Ok(()),
                    Ok(false)
                    | Err(Error::Driver {
                        code: NOT_SUPPORTED,
                        ..
                    }) => Err(no_kernel()),
                    Err(error) => Err(error),
                }
            }
        }

        impl Lt {
            /// `false` if there is no kernel for it.
            ///
            /// # Safety
            /// All that `gemm` addresses must be lent, with a workspace.
            unsafe fn multiply(&self, gemm: &Gemm, lent: &Lent<'_>) -> Result<bool> {
                let (api, handle) = (self.api, self.handle.get());
                // SAFETY: each attribute has its documented type, each descriptor outlives its
                // uses, the handle is locked, and a choice serves only the problem that it is for.
                unsafe {
                    let layout = |matrix: &Operand| {
                        let (element, ld) = (datatype(matrix.element), matrix.ld.into());
                        let (rows, columns) = (matrix.rows as u64, matrix.columns as u64);
                        let layout = owned!(
                            api,
                            $create_layout(element, rows, columns, ld),
                            $destroy_layout
                        );
                        if gemm.count != 1 {
                            set!(api.$set_layout(layout, BATCH_COUNT, gemm.count));
                            set!(api.$set_layout(layout, BATCH_STEP, matrix.batch_step));
                        }
                        Ok::<_, Error>(layout)
                    };
                    let layouts = [layout(&gemm.a)?, layout(&gemm.b)?, layout(&gemm.c)?];
                    let [a, b, c] = layouts.each_ref().map(|layout| layout.0.get());

                    let scalar = datatype(gemm.scalar());
                    let operation = owned!(
                        api,
                        $create_operation(COMPUTE_F32, scalar),
                        $destroy_operation
                    );
                    for (attribute, matrix) in [(TRANSPOSE_A, gemm.a), (TRANSPOSE_B, gemm.b)] {
                        let form = if matrix.is_transposed {
                            TRANSPOSED
                        } else {
                            AS_STORED
                        };
                        set!(api.$set_operation(operation, attribute, form));
                    }
                    let epilogues = match gemm.activation {
                        None => LINEAR,
                        Some(Activation::Relu) => RELU,
                        Some(Activation::Gelu) => GELU,
                    };
                    let epilogue = epilogues[usize::from(gemm.bias.is_some())];
                    set!(api.$set_operation(operation, EPILOGUE, epilogue));
                    if let Some(bias) = gemm.bias {
                        set!(api.$set_operation(operation, BIAS, pointer::<c_void>(bias)));
                        set!(api.$set_operation(operation, BIAS_TYPE, datatype(gemm.c.element)));
                    }

                    let (mut choices, problem) = (lock(&self.choices), Problem::of(gemm));
                    let choice = match choices.get(&problem) {
                        Some(choice) => *choice,
                        None => {
                            let wish = owned!(api, $create_preference(), $destroy_preference);
                            set!(api.$set_preference(wish, MOST_WORKSPACE, WORKSPACE as u64));
                            for (attribute, value) in demands(gemm) {
                                set!(api.$set_preference(wish, attribute, value));
                            }
                            let (mut choice, mut found) = (mem::zeroed::<Choice>(), 0);
                            let (operation, wish) = (operation.0.get(), wish.0.get());
                            api.$choose(
                                handle,
                                operation,
                                a,
                                b,
                                c,
                                c,
                                wish,
                                1,
                                &mut choice,
                                &mut found,
                            )?;
                            if found == 0 {
                                return Ok(false);
                            }
                            if choices.len() == REMEMBERED {
                                choices.clear();
                            }
                            *choices.entry(problem).or_insert(choice)
                        }
                    };
                    api.$multiply(
                        handle,
                        operation.0.get(),
                        gemm.alpha.as_ptr(),
                        pointer(gemm.a.address),
                        a,
                        pointer(gemm.b.address),
                        b,
                        gemm.beta.as_ptr(),
                        pointer(gemm.c.address),
                        c,
                        pointer(gemm.c.address),
                        c,
                        &choice.algo,
                        lent.workspace().0,
                        WORKSPACE,
                        lent.stream().cast(),
                    )?;
                }
                Ok(true)
            }
        }

        impl Drop for Lt {
            fn drop(&mut self) {
                // SAFETY: a resource is dropped after its work.
                _ = unsafe { self.api.$destroy(self.handle.get()) };
            }
        }
    };
}

pub(super) mod rocm {
    use super::*;
    use crate::bindings::HIPBLASLT;
    use crate::bindings::hipblaslt::{
        HIPBLAS_COMPUTE_32F as COMPUTE_F32, HIPBLAS_OP_N as AS_STORED, HIPBLAS_OP_T as TRANSPOSED,
        HIPBLAS_STATUS_NOT_SUPPORTED as NOT_SUPPORTED,
        HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE as BIAS_TYPE,
        HIPBLASLT_MATMUL_DESC_BIAS_POINTER as BIAS, HIPBLASLT_MATMUL_DESC_EPILOGUE as EPILOGUE,
        HIPBLASLT_MATMUL_DESC_TRANSA as TRANSPOSE_A, HIPBLASLT_MATMUL_DESC_TRANSB as TRANSPOSE_B,
        HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES as MOST_WORKSPACE,
        HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT as BATCH_COUNT,
        HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET as BATCH_STEP,
        hipblasLtMatmulHeuristicResult_t as Choice, *,
    };
    use crate::blas::tensile;

    const LINEAR: [u32; 2] = [HIPBLASLT_EPILOGUE_DEFAULT, HIPBLASLT_EPILOGUE_BIAS];
    const RELU: [u32; 2] = [HIPBLASLT_EPILOGUE_RELU, HIPBLASLT_EPILOGUE_RELU_BIAS];
    const GELU: [u32; 2] = [HIPBLASLT_EPILOGUE_GELU, HIPBLASLT_EPILOGUE_GELU_BIAS];

    pub(in crate::blas) fn open(device: &Device) -> Opened<Routine> {
        let (api, file) = HIPBLASLT.load_with_path(device)?;
        tensile::check_kernels(device, file, "hipblaslt", "HIPBLASLT_TENSILE_LIBPATH")?;
        create(device, api)
    }

    fn demands(_: &Gemm) -> [(u32, u32); 0] {
        []
    }

    fn datatype(element: Type) -> hipDataType {
        match element {
            Type::F16 => HIP_R_16F,
            Type::Bf16 => HIP_R_16BF,
            Type::E4M3 => HIP_R_8F_E4M3,
            Type::E5M2 => HIP_R_8F_E5M2,
            Type::E4M3Fnuz => HIP_R_8F_E4M3_FNUZ,
            Type::E5M2Fnuz => HIP_R_8F_E5M2_FNUZ,
            _ => HIP_R_32F,
        }
    }

    // Kernels that split a sum meet in memory that belongs to the handle.
    lt! {
        "hipBLASLt", exclusive: true,
        handle: hipblasLtCreate hipblasLtDestroy,
        layout: hipblasLtMatrixLayoutCreate hipblasLtMatrixLayoutSetAttribute hipblasLtMatrixLayoutDestroy,
        operation: hipblasLtMatmulDescCreate hipblasLtMatmulDescSetAttribute hipblasLtMatmulDescDestroy,
        preference: hipblasLtMatmulPreferenceCreate hipblasLtMatmulPreferenceSetAttribute hipblasLtMatmulPreferenceDestroy,
        product: hipblasLtMatmulAlgoGetHeuristic hipblasLtMatmul,
    }
}

pub(super) mod cuda {
    use super::*;
    use crate::bindings::CUBLASLT;
    use crate::bindings::cublaslt::{
        CUBLAS_COMPUTE_32F as COMPUTE_F32, CUBLAS_OP_N as AS_STORED, CUBLAS_OP_T as TRANSPOSED,
        CUBLAS_STATUS_NOT_SUPPORTED as NOT_SUPPORTED,
        CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE as BIAS_TYPE,
        CUBLASLT_MATMUL_DESC_BIAS_POINTER as BIAS, CUBLASLT_MATMUL_DESC_EPILOGUE as EPILOGUE,
        CUBLASLT_MATMUL_DESC_TRANSA as TRANSPOSE_A, CUBLASLT_MATMUL_DESC_TRANSB as TRANSPOSE_B,
        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES as MOST_WORKSPACE,
        CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT as BATCH_COUNT,
        CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET as BATCH_STEP,
        cublasLtMatmulHeuristicResult_t as Choice, *,
    };
    use crate::blas::cublas::datatype;

    const LINEAR: [u32; 2] = [CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_BIAS];
    const RELU: [u32; 2] = [CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_RELU_BIAS];
    const GELU: [u32; 2] = [CUBLASLT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_GELU_BIAS];

    pub(in crate::blas) fn open(device: &Device) -> Opened<Routine> {
        create(device, CUBLASLT.load(device)?)
    }

    /// Unless told, it assumes aligned matrices, and may round partial sums to the output's type.
    fn demands(gemm: &Gemm) -> [(u32, u32); 5] {
        let [a, b, c] = [gemm.a, gemm.b, gemm.c].map(|matrix| {
            alignment(matrix.address | (matrix.batch_step as u64 * matrix.element.size() as u64))
        });
        // The bias has no attribute of its own, and is read as the output is written.
        let output = c.min(gemm.bias.map_or(c, alignment));
        let sums = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
        [
            (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a),
            (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b),
            (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, output),
            (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, output),
            (CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, sums),
        ]
    }

    lt! {
        "cuBLASLt", exclusive: false,
        handle: cublasLtCreate cublasLtDestroy,
        layout: cublasLtMatrixLayoutCreate cublasLtMatrixLayoutSetAttribute cublasLtMatrixLayoutDestroy,
        operation: cublasLtMatmulDescCreate cublasLtMatmulDescSetAttribute cublasLtMatmulDescDestroy,
        preference: cublasLtMatmulPreferenceCreate cublasLtMatmulPreferenceSetAttribute cublasLtMatmulPreferenceDestroy,
        product: cublasLtMatmulAlgoGetHeuristic cublasLtMatmul,
    }
}
