//! AMD's own libraries, whose names ours hide.

use std::env;
use std::path::Path;
use std::sync::LazyLock;

use hip_sys::{Hip, Hiprtc};
use libloading::os::unix::Library;

/// The file that `hip-rt exec` found. A search from in here would find this library.
static RUNTIME: LazyLock<Option<&Hip>> = LazyLock::new(|| {
    env::var_os("HIP_RT_LIBRARY").filter(|file| !file.is_empty())?;
    Hip::load().ok()
});

pub fn is_installed() -> bool {
    RUNTIME.is_some()
}

/// # Safety
/// `F` must be the type of the runtime's function `name`.
pub(super) unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: passed on to the caller.
    unsafe { function_in((*RUNTIME)?.path(), name) }
}

/// Any of hiprtc's functions: they take at most eight integers and pointers, and return one.
pub type CompilerFunction = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64) -> u64;

/// That of the hiprtc which the program is linked with, or else that of the runtime.
pub fn compiler_function(name: &str) -> Option<CompilerFunction> {
    static COMPILER: LazyLock<Option<Hiprtc>> = LazyLock::new(|| Hiprtc::load((*RUNTIME)?).ok());
    assert!(name.starts_with("hiprtc"));
    let c_name = format!("{name}\0");
    // SAFETY: the name ends in a NUL. A function ignores the arguments beyond its own.
    unsafe {
        let linked = libc::dlsym(libc::RTLD_NEXT, c_name.as_ptr().cast());
        std::mem::transmute::<*mut libc::c_void, Option<CompilerFunction>>(linked)
            .or_else(|| function_in(COMPILER.as_ref()?.path(), name))
    }
}

/// # Safety
/// `file` must be loaded for good, and `F` be the type of its function `name`.
unsafe fn function_in<F: Copy>(file: &Path, name: &str) -> Option<F> {
    // SAFETY: no initialiser runs again, and the function outlives this handle.
    unsafe { Some(*Library::new(file).ok()?.get::<F>(name.as_bytes()).ok()?) }
}
