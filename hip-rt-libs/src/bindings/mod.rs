//! The vendors' functions, as bindgen read them, and the files in which they are found.

#![allow(unsafe_code)]

use std::path::Path;
use std::sync::OnceLock;

use hip_rt::library::Library;
use hip_rt::{Device, Result};

use crate::engine::get_or_make;

/// Defines `Functions`, with a method for each function that turns its status into a `Result`.
macro_rules! functions {
    (
        statuses [$($status:ident,)*];
        $($(#[must_use])? pub fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty;)*
    ) => {
        pub struct Functions {
            $($name: Option<unsafe extern "C" fn()>,)*
        }

        impl $crate::bindings::Table for Functions {
            const WITNESS: &str = [$(stringify!($name)),*][0];

            fn new(library: &hip_rt::library::Library) -> Self {
                Self {
                    $($name: library.function(stringify!($name)),)*
                }
            }
        }

        #[cold]
        pub fn error(call: &'static str, code: u32) -> hip_rt::Error {
            let names = [$(($status as u32, stringify!($status))),*];
            let known = names.iter().find(|(known, _)| *known == code);
            hip_rt::Error::driver(call, code, known.map_or("an unknown status", |(_, name)| name))
        }

        impl Functions {$(
            /// # Safety
            /// The call must meet the C function's requirements.
            #[inline]
            pub unsafe fn $name(&self, $($argument: $type),*) -> hip_rt::Result<()> {
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                let Some(address) = self.$name else {
                    return Err(hip_rt::Error::missing_symbol(stringify!($name)));
                };
                // SAFETY: the signature is the header's, and the library is never unloaded.
                let status = unsafe {
                    core::mem::transmute::<unsafe extern "C" fn(), Function>(address)($($argument),*)
                };
                match status {
                    0 => Ok(()),
                    code => Err(error(stringify!($name), code as u32)),
                }
            }
        )*}
    };
}

#[allow(dead_code, nonstandard_style, unused_imports, clippy::all)]
#[rustfmt::skip]
mod generated {
    pub mod cublas;
    pub mod cublaslt;
    pub mod cufft;
    pub mod curand;
    pub mod hipblaslt;
    pub mod nccl;
    pub mod rocblas;
    pub mod rocfft;
    pub mod rocrand;
}
pub(crate) use generated::*;

pub(crate) trait Table {
    /// One of its functions.
    const WITNESS: &str;

    fn new(library: &Library) -> Self;
}

/// A library that is loaded at its first use, for all devices of its vendor.
pub(crate) struct Lazy<T> {
    /// Those of the releases whose interface is the bindings', newest first.
    files: [&'static [&'static str]; 2],
    packages: &'static str,
    loaded: OnceLock<(T, Library)>,
}

impl<T: Table> Lazy<T> {
    const fn new(
        unix: &'static [&'static str],
        windows: &'static [&'static str],
        packages: &'static str,
    ) -> Self {
        Self {
            files: [unix, windows],
            packages,
            loaded: OnceLock::new(),
        }
    }

    pub(crate) fn load(&self, device: &Device) -> Result<&T> {
        self.load_with_path(device).map(|(functions, _)| functions)
    }

    /// Fails unless it has kernels for `device`.
    pub(crate) fn load_with_path(&self, device: &Device) -> Result<(&T, &Path)> {
        let (functions, library) = get_or_make(&self.loaded, || {
            let files = self.files[usize::from(cfg!(windows))];
            // SAFETY: these are the names of the vendors' libraries, whose initialisers are sound.
            let library = unsafe { Library::load(device, files, T::WITNESS, self.packages) }?;
            Ok((T::new(&library), library))
        })?;
        library.check_target(device)?;
        Ok((functions, library.path()))
    }
}

pub(crate) static ROCBLAS: Lazy<rocblas::Functions> = Lazy::new(
    &["librocblas.so.5", "librocblas.so.4"],
    &["rocblas.dll"],
    "ROCm's package `rocblas`, or Debian's `librocblas-dev`",
);
pub(crate) static HIPBLASLT: Lazy<hipblaslt::Functions> = Lazy::new(
    &["libhipblaslt.so.1", "libhipblaslt.so.0"],
    &["libhipblaslt.dll", "hipblaslt.dll"],
    "ROCm's package `hipblaslt`, or Debian's `libhipblaslt-dev`",
);
pub(crate) static ROCFFT: Lazy<rocfft::Functions> = Lazy::new(
    &["librocfft.so.0"],
    &["rocfft.dll"],
    "ROCm's package `rocfft`, or Debian's `librocfft-dev`",
);
pub(crate) static ROCRAND: Lazy<rocrand::Functions> = Lazy::new(
    &["librocrand.so.1"],
    &["rocrand.dll"],
    "ROCm's package `rocrand`, or Debian's `librocrand-dev`",
);
pub(crate) static RCCL: Lazy<nccl::Functions> = Lazy::new(
    &["librccl.so.1"],
    &["rccl.dll"],
    "ROCm's package `rccl`, or Debian's `librccl-dev`",
);
pub(crate) static CUBLAS: Lazy<cublas::Functions> = Lazy::new(
    &["libcublas.so.13", "libcublas.so.12"],
    &["cublas64_13.dll", "cublas64_12.dll"],
    "CUDA's package `libcublas`",
);
pub(crate) static CUBLASLT: Lazy<cublaslt::Functions> = Lazy::new(
    &["libcublasLt.so.13", "libcublasLt.so.12"],
    &["cublasLt64_13.dll", "cublasLt64_12.dll"],
    "CUDA's package `libcublas`",
);
pub(crate) static CUFFT: Lazy<cufft::Functions> = Lazy::new(
    &["libcufft.so.12", "libcufft.so.11"],
    &["cufft64_12.dll", "cufft64_11.dll"],
    "CUDA's package `libcufft`",
);
pub(crate) static CURAND: Lazy<curand::Functions> = Lazy::new(
    &["libcurand.so.10"],
    &["curand64_10.dll"],
    "CUDA's package `libcurand`",
);
pub(crate) static NCCL: Lazy<nccl::Functions> = Lazy::new(
    &["libnccl.so.2"],
    &["nccl.dll"],
    "NVIDIA's package `libnccl2`",
);
