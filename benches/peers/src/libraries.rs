//! The libraries' benchmark, with cudarc beside it on CUDA.

#[path = "../../libraries/suite/mod.rs"]
mod suite;

use std::sync::Arc;

use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::cufft::sys::{cufftType, float2};
use cudarc::cufft::{CudaFft, FftDirection};
use cudarc::driver::{CudaContext, CudaStream, DeviceRepr, ValidAsZeroBits};
use hip_rt::{Backend, bf16};
use suite::{Result, Side, Work, side};

fn main() -> Result<()> {
    suite::main(|device, work| {
        if device.backend() != Backend::Cuda {
            return Ok(None);
        }
        let stream = CudaContext::new(device.ordinal())?.new_stream()?;
        match work {
            Work::Single(n) => product(stream, n, [1.0f32, 0.0]),
            Work::Half(n) => product(stream, n, [bf16::ONE, bf16::ZERO]),
            Work::Transform(shape, batch) => transform(stream, shape, batch),
        }
        .map(Some)
    })
}

fn product<T>(stream: Arc<CudaStream>, n: usize, [alpha, beta]: [T; 2]) -> Result<Side>
where
    T: Copy + DeviceRepr + ValidAsZeroBits + 'static,
    CudaBlas: Gemm<T>,
{
    let (blas, zeros) = (CudaBlas::new(stream.clone())?, || {
        stream.alloc_zeros::<T>(n * n)
    });
    let (a, b, mut c, n) = (zeros()?, zeros()?, zeros()?, n as i32);
    #[rustfmt::skip]
    let config = GemmConfig {
        transa: CUBLAS_OP_N, transb: CUBLAS_OP_N, m: n, n, k: n, alpha, lda: n, ldb: n, beta, ldc: n,
    };
    // SAFETY: each matrix has `n × n` elements.
    let call = move || Ok(unsafe { blas.gemm(config, &a, &b, &mut c) }?);
    Ok(side(call, move || Ok(stream.synchronize()?)))
}

fn transform(stream: Arc<CudaStream>, shape: &[usize], batch: usize) -> Result<Side> {
    let (kind, own) = (cufftType::CUFFT_C2C, stream.clone());
    let fft = match *shape {
        [x, y, z] => CudaFft::plan_3d(x as i32, y as i32, z as i32, kind, own)?,
        _ => CudaFft::plan_1d(shape[0] as i32, kind, batch as i32, own)?,
    };
    let zeros = || stream.alloc_zeros::<float2>(batch * shape.iter().product::<usize>());
    let (mut x, mut y) = (zeros()?, zeros()?);
    let call = move || Ok(fft.exec_c2c(&mut x, &mut y, FftDirection::Forward)?);
    Ok(side(call, move || Ok(stream.synchronize()?)))
}
