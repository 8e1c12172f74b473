//! Where `cargo xtask setup` puts what Debian does not package.

use std::env;
use std::path::PathBuf;

fn variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    (!value.is_empty()).then(|| value.into())
}

/// The folder `hip-rt` in the user's cache folder.
pub fn cache() -> PathBuf {
    variable("XDG_CACHE_HOME")
        .or_else(|| variable("LOCALAPPDATA"))
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .unwrap_or_else(env::temp_dir)
        .join("hip-rt")
}

/// The folder of all toolchains: `HIP_RT_TOOLCHAINS`, or else [`cache`].
pub fn root() -> PathBuf {
    variable("HIP_RT_TOOLCHAINS").unwrap_or_else(cache)
}

/// The conda environment that holds HIP 6.3.3.
pub fn hip_6_3() -> PathBuf {
    root().join("hip-6.3.3")
}

/// The folder that holds a release of HIP from a newer Debian, such as `6.4` or `7`.
pub fn debian_hip(release: &str) -> PathBuf {
    root().join(format!("hip-{release}"))
}

/// The include folder of HIP 7.1.
pub fn hip_include() -> PathBuf {
    root().join("hip-7.1/include")
}

/// The conda environment that holds the device libraries of ROCm 6.4.3.
pub fn device_libs() -> PathBuf {
    root().join("device-libs-6.4.3")
}

/// The bitcode folder inside [`device_libs`].
pub fn device_bitcode() -> PathBuf {
    device_libs().join("lib/amdgcn/bitcode")
}

/// NVIDIA's wheels of nvcc and NVRTC, as `pip install --target` lays them out.
pub fn cuda_wheels() -> PathBuf {
    root().join("cuda-13")
}

/// The CUDA toolkit inside [`cuda_wheels`]. It compiles without a GPU.
pub fn cuda() -> PathBuf {
    cuda_wheels().join("nvidia/cu13")
}

/// The conda environment that holds the headers of cuBLAS, cuFFT and cuRAND.
pub fn cuda_library_headers() -> PathBuf {
    root().join("cuda-library-headers-13")
}

/// The oldest release of Rust that the crates support.
pub const OLDEST_RUST: &str = env!("CARGO_PKG_RUST_VERSION");

/// The conda environment that holds [`OLDEST_RUST`].
pub fn oldest_rust() -> PathBuf {
    root().join(format!("rust-{OLDEST_RUST}"))
}

/// A program on `PATH`, such as `llvm-objdump-22`.
pub fn program(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(&file))
        .find(|path| path.is_file())
}
