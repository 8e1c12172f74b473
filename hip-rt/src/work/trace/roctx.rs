//! AMD's marker library, which its profilers listen to.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

use crate::base::process::DriverCall;

/// `rocprofv3` prefers the first, and both generations of profiler take the second. Each has the
/// endings of its files, for the system's loader.
const LIBRARIES: [(&str, [&str; 2]); 2] = [
    ("rocprofiler-sdk-roctx", ["so.1", "so.0"]),
    ("roctx64", ["so.4", "so"]),
];

#[derive(Clone, Copy, Debug)]
struct Roctx {
    start: unsafe extern "C" fn(*const c_char) -> u64,
    stop: unsafe extern "C" fn(u64),
}

impl Roctx {
    fn get() -> Option<Self> {
        static LOADED: OnceLock<Option<Roctx>> = OnceLock::new();
        *LOADED.get_or_init(|| {
            let files = |(stem, endings): (&'static str, [&str; 2])| {
                let in_system = endings.map(|ending| format!("lib{stem}.{ending}").into());
                hip_rt_toolkit::libraries(stem, None).chain(in_system)
            };
            LIBRARIES.into_iter().flat_map(files).find_map(Self::open)
        })
    }

    fn open(path: PathBuf) -> Option<Self> {
        // SAFETY: a library of this name is AMD's. It is never unloaded, and these are the
        // signatures in `roctx.h`.
        unsafe {
            let library = ManuallyDrop::new(Library::new(path).ok()?);
            Some(Self {
                start: *library.get(b"roctxRangeStartA").ok()?,
                stop: *library.get(b"roctxRangeStop").ok()?,
            })
        }
    }
}

/// Started and stopped by id rather than pushed and popped, so ranges may end in any order.
#[derive(Debug)]
pub(super) struct Range(Roctx, u64);

impl Range {
    pub(super) fn start(name: &str) -> Option<Self> {
        let _call = DriverCall::begin().ok()?;
        let roctx = Roctx::get()?;
        let name = CString::new(name.replace('\0', " ")).ok()?;
        // SAFETY: `name` is a C string, which roctx copies.
        Some(Self(roctx, unsafe { (roctx.start)(name.as_ptr()) }))
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        if let Ok(_call) = DriverCall::begin() {
            // SAFETY: roctx gave this id, and it is stopped once.
            unsafe { (self.0.stop)(self.1) };
        }
    }
}
