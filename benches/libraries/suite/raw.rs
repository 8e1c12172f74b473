//! The same work as a C program would do it. Handles and plans last until the process ends.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use hip_rt::library::Library;
use hip_rt::{Backend, Device, Stream};
use hip_rt_libs::Complex;

use super::{Result, Side, Work, on, zeros};

type Pointer = *mut c_void;

/// A closure that calls the library's function of this name and these parameters.
macro_rules! function {
    ($library:expr, $name:expr, ($($parameter:ident: $type:ty),*)) => {{
        let name = $name;
        let address = $library.function(name).ok_or(name)?;
        // SAFETY: this is the signature in the library's header.
        let function: unsafe extern "C" fn($($type),*) -> c_int = unsafe { mem::transmute(address) };
        // SAFETY: each caller here passes live handles, and buffers of the sizes that it gives.
        move |$($parameter: $type),*| match unsafe { function($($parameter),*) } {
            0 => Ok(()),
            status => Err(hip_rt::Error::driver(name, status as u32, "a status")),
        }
    }};
}

/// On device 0, which a thread has current unless it chooses another.
pub fn side(device: &Device, work: Work) -> Result<Side> {
    let stream = device.stream()?;
    match (work, device.backend()) {
        (Work::Single(n), _) => product(stream, n, 4),
        (Work::Half(n), _) => product(stream, n, 2),
        (Work::Transform(shape, batch), Backend::Rocm) => rocfft(stream, shape, batch),
        (Work::Transform(shape, batch), _) => cufft(stream, shape, batch),
    }
}

fn load(stream: &Stream, files: &[&str], witness: &str) -> Result<Library> {
    // SAFETY: these are the names of the vendors' libraries.
    Ok(unsafe { Library::load(stream.device(), files, witness, files[0]) }?)
}

#[rustfmt::skip]
fn product(stream: Stream, n: usize, element_size: usize) -> Result<Side> {
    let is_amd = stream.device().backend() == Backend::Rocm;
    let (files, [create, set_stream, sgemm], as_stored) = match is_amd {
        true => (["librocblas.so.5", "librocblas.so.4"], ["rocblas_create_handle", "rocblas_set_stream", "rocblas_sgemm"], 111),
        false => (["libcublas.so.13", "libcublas.so.12"], ["cublasCreate_v2", "cublasSetStream_v2", "cublasSgemm_v2"], 0),
    };
    let (library, mut handle) = (load(&stream, &files, create)?, ptr::null_mut());
    function!(library, create, (new: &mut Pointer))(&mut handle)?;
    function!(library, set_stream, (handle: Pointer, stream: Pointer))(handle, stream.as_raw()?)?;
    let (matrices, n) = (zeros::<u8, 3>(&stream, n * n * element_size)?, n as c_int);
    let addresses = move || matrices.each_ref().map(|matrix| matrix.address());

    Ok(if element_size == 4 {
        let sgemm = function!(library, sgemm, (
            handle: Pointer, form_a: u32, form_b: u32, m: c_int, n: c_int, k: c_int, alpha: &f32,
            a: u64, lda: c_int, b: u64, ldb: c_int, beta: &f32, c: u64, ldc: c_int
        ));
        on(stream, move |_| {
            let [a, b, c] = addresses();
            Ok(sgemm(handle, as_stored, as_stored, n, n, n, &1.0, a, n, b, n, &0.0, c, n)?)
        })
    } else if is_amd {
        let (half, single) = (168, 151);
        let gemm = function!(library, "rocblas_gemm_ex", (
            handle: Pointer, form_a: u32, form_b: u32, m: c_int, n: c_int, k: c_int, alpha: &f32,
            a: u64, of_a: u32, lda: c_int, b: u64, of_b: u32, ldb: c_int, beta: &f32,
            c: u64, of_c: u32, ldc: c_int, d: u64, of_d: u32, ldd: c_int,
            sums: u32, algorithm: u32, solution: i32, flags: u32
        ));
        on(stream, move |_| {
            let [a, b, c] = addresses();
            Ok(gemm(handle, as_stored, as_stored, n, n, n, &1.0, a, half, n, b, half, n, &0.0,
                c, half, n, c, half, n, single, 0, 0, 0)?)
        })
    } else {
        let (half, single) = (14, 68);
        let gemm = function!(library, "cublasGemmEx", (
            handle: Pointer, form_a: u32, form_b: u32, m: c_int, n: c_int, k: c_int, alpha: &f32,
            a: u64, of_a: u32, lda: c_int, b: u64, of_b: u32, ldb: c_int, beta: &f32,
            c: u64, of_c: u32, ldc: c_int, sums: u32, algorithm: i32
        ));
        on(stream, move |_| {
            let [a, b, c] = addresses();
            Ok(gemm(handle, as_stored, as_stored, n, n, n, &1.0, a, half, n, b, half, n, &0.0,
                c, half, n, single, -1)?)
        })
    })
}

#[rustfmt::skip]
fn cufft(stream: Stream, shape: &[usize], batch: usize) -> Result<Side> {
    let (complex, forward) = (0x29, -1);
    let library = load(&stream, &["libcufft.so.12", "libcufft.so.11"], "cufftPlanMany")?;
    let (mut plan, sides) = (0, shape.iter().map(|&side| side as c_int).collect::<Vec<_>>());
    function!(library, "cufftPlanMany", (
        new: &mut c_int, rank: c_int, sides: *const c_int, from: usize, from_step: c_int, from_gap: c_int,
        to: usize, to_step: c_int, to_gap: c_int, kind: u32, batch: c_int
    ))(&mut plan, sides.len() as c_int, sides.as_ptr(), 0, 1, 0, 0, 1, 0, complex, batch as c_int)?;
    function!(library, "cufftSetStream", (plan: c_int, stream: Pointer))(plan, stream.as_raw()?)?;
    let execute = function!(library, "cufftExecC2C", (plan: c_int, from: u64, to: u64, direction: c_int));
    let [x, y] = zeros::<Complex<f32>, 2>(&stream, batch * shape.iter().product::<usize>())?;
    Ok(on(stream, move |_| Ok(execute(plan, x.address(), y.address(), forward)?)))
}

/// `hip-rt-libs` has set the library up. The shapes are the same from either end.
#[rustfmt::skip]
fn rocfft(stream: Stream, shape: &[usize], batch: usize) -> Result<Side> {
    let library = load(&stream, &["librocfft.so.0"], "rocfft_execute")?;
    let (mut plan, mut info, mut bytes, out_of_place) = (ptr::null_mut(), ptr::null_mut(), 0, 1);
    function!(library, "rocfft_plan_create", (
        new: &mut Pointer, placement: u32, kind: u32, precision: u32, rank: usize,
        sides: *const usize, batch: usize, description: usize
    ))(&mut plan, out_of_place, 0, 0, shape.len(), shape.as_ptr(), batch, 0)?;
    function!(library, "rocfft_plan_get_work_buffer_size", (plan: Pointer, bytes: &mut usize))(plan, &mut bytes)?;
    function!(library, "rocfft_execution_info_create", (new: &mut Pointer))(&mut info)?;
    function!(library, "rocfft_execution_info_set_stream", (info: Pointer, stream: Pointer))(info, stream.as_raw()?)?;
    let workspace = mem::ManuallyDrop::new(stream.alloc::<u8>(bytes.max(1))?);
    function!(library, "rocfft_execution_info_set_work_buffer", (info: Pointer, at: u64, bytes: usize))(
        info, workspace.address(), workspace.len(),
    )?;
    let execute = function!(library, "rocfft_execute", (plan: Pointer, from: &u64, to: &u64, info: Pointer));
    let [x, y] = zeros::<Complex<f32>, 2>(&stream, batch * shape.iter().product::<usize>())?;
    Ok(on(stream, move |_| Ok(execute(plan, &x.address(), &y.address(), info)?)))
}
