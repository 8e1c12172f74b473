use std::path::PathBuf;

/// A compiler to use, for [`Build::toolchain`](crate::Build::toolchain).
///
/// Headers and device libraries that are not named here are looked for beside the compiler and in
/// the usual places. Where there are none, hip-rt-build's own smaller headers stand in.
#[derive(Clone, Debug)]
#[must_use]
pub struct Toolchain {
    pub(crate) compiler: PathBuf,
    pub(crate) headers: Option<PathBuf>,
    pub(crate) device_libraries: Option<PathBuf>,
    pub(crate) standalone: bool,
}

impl Toolchain {
    /// Uses a hipcc, clang or nvcc, given as a path or as a name on `PATH`.
    pub fn new(compiler: impl Into<PathBuf>) -> Self {
        Self {
            compiler: compiler.into(),
            headers: None,
            device_libraries: None,
            standalone: false,
        }
    }

    /// Names the folder that holds `hip/hip_runtime.h`.
    pub fn headers(mut self, folder: impl Into<PathBuf>) -> Self {
        self.headers = Some(folder.into());
        self
    }

    /// Names the folder that holds `ocml.bc` and AMD's other device libraries.
    pub fn device_libraries(mut self, folder: impl Into<PathBuf>) -> Self {
        self.device_libraries = Some(folder.into());
        self
    }

    /// Uses hip-rt-build's own headers and no device libraries, even where ROCm is installed.
    pub fn standalone(mut self) -> Self {
        self.standalone = true;
        self
    }
}
