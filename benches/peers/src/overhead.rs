//! The overhead benchmark, with cudarc beside it on CUDA and rocmrc on HIP.

#[path = "../../overhead/suite/mod.rs"]
mod suite;

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use cudarc::driver as cuda;
use hip_rt::{Backend, Device};
use rocmrc::hip;
use suite::Result;
use suite::work::{BLOCK, Contender, Runtime};

fn main() -> std::process::ExitCode {
    suite::main(|device, code| match device.backend() {
        Backend::Cuda => open_cudarc(device, code).map(Some),
        _ => open_rocmrc(device, code),
    })
}

fn open_cudarc(device: &Device, code: &[u8]) -> Result<Box<dyn Contender>> {
    let context = cuda::CudaContext::new(device.ordinal())?;
    let ptx = cudarc::nvrtc::Ptx::from_src(CStr::from_bytes_until_nul(code)?.to_str()?);
    let triad = context.load_module(ptx)?.load_function("triad")?;
    Ok(Box::new(Cudarc { context, triad }))
}

fn open_rocmrc(device: &Device, code: &[u8]) -> Result<Option<Box<dyn Contender>>> {
    let ours = hip_sys::Hip::load()?;
    if ours.version()? < hip_sys::Version::new(6, 0) {
        println!("rocmrc is left out, as it needs HIP 6 or later");
        return Ok(None);
    }
    // SAFETY: both are HIP runtimes that stay loaded, and only addresses are compared.
    let is_same_library = unsafe {
        let own = *libloading::Library::new(ours.path())?.get::<*const c_void>(b"hipInit")?;
        own == *hip::sys::rocmlib().get(b"hipInit")?
    };
    if !is_same_library {
        let path = ours.path().display();
        return Err(
            format!("rocmrc did not load {path}; put its folder in LD_LIBRARY_PATH").into(),
        );
    }
    let context = hip::HipContext::new(device.ordinal())?;
    // Loading ignores the target, and rocmrc has no name for most.
    let image = rocmrc::Hsaco::from_binary(code.to_vec(), rocmrc::hiprtc::GfxVersion::Gfx942);
    let triad = context.load_module(image)?.load_function("triad")?;
    Ok(Some(Box::new(Rocmrc { context, triad })))
}

/// rocmrc is a port of cudarc, and differs only in the names of its types.
macro_rules! peer {
    ($peer:ident, $name:literal, $api:ident::{$context:ident, $function:ident, $stream:ident, $slice:ident}) => {
        struct $peer {
            context: Arc<$api::$context>,
            triad: $api::$function,
        }

        impl Runtime for $peer {
            const NAME: &'static str = $name;
            type Stream = Arc<$api::$stream>;
            type Buffer = $api::$slice<f32>;

            fn stream(&self) -> Result<Self::Stream> {
                Ok(self.context.new_stream()?)
            }

            fn synchronize(&self, stream: &Self::Stream) -> Result<()> {
                Ok(stream.synchronize()?)
            }

            fn alloc(&self, stream: &Self::Stream, len: usize) -> Result<Self::Buffer> {
                // SAFETY: any bytes make an `f32`.
                Ok(unsafe { stream.alloc(len) }?)
            }

            fn upload(&self, on: &Self::Stream, from: &[f32], to: &mut Self::Buffer) -> Result<()> {
                Ok(on.memcpy_htod(from, to)?)
            }

            fn download(
                &self,
                on: &Self::Stream,
                from: &Self::Buffer,
                to: &mut [f32],
            ) -> Result<()> {
                Ok(on.memcpy_dtoh(from, to)?)
            }

            fn download_new(&self, on: &Self::Stream, from: &Self::Buffer) -> Result<Vec<f32>> {
                Ok(on.clone_dtoh(from)?)
            }

            fn triad(
                &self,
                stream: &Self::Stream,
                out: &mut Self::Buffer,
                [x, y]: [&Self::Buffer; 2],
            ) -> Result<()> {
                use $api::PushKernelArg;
                let n = out.len() as u32;
                let config = $api::LaunchConfig {
                    grid_dim: (n.div_ceil(BLOCK), 1, 1),
                    block_dim: (BLOCK, 1, 1),
                    shared_mem_bytes: 0,
                };
                let mut launch = stream.launch_builder(&self.triad);
                // SAFETY: these are the kernel's arguments, and each buffer has `n` elements.
                unsafe { launch.arg(out).arg(x).arg(y).arg(&n).launch(config) }?;
                Ok(())
            }
        }
    };
}

peer!(Cudarc, "cudarc", cuda::{CudaContext, CudaFunction, CudaStream, CudaSlice});
peer!(Rocmrc, "rocmrc", hip::{HipContext, HipFunction, HipStream, HipSlice});
