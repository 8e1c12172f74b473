//! Vendors' libraries whose few functions we declare by hand, and load at run time.

#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::path::PathBuf;

use libloading::Library;

/// A C function of any signature. A lookup for each signature would be slow to compile.
pub(crate) type Address = unsafe extern "C" fn();

pub(crate) fn find(library: &'static Library, name: &str) -> Option<Address> {
    // SAFETY: nothing is called here, and the library is never unloaded.
    *unsafe { library.get::<Option<Address>>(name.as_bytes()) }.ok()?
}

/// Loads the first of `candidates` that loads, for good, since its threads and exit handlers
/// outlive any owner. Otherwise returns a line for each, with the reason.
///
/// # Safety
/// Loading runs a library's initialisers, which must be sound.
pub(crate) unsafe fn load_first(
    candidates: impl IntoIterator<Item = PathBuf>,
) -> Result<(&'static Library, PathBuf), String> {
    let mut tried = String::new();
    for path in candidates {
        // SAFETY: passed on to the caller.
        match unsafe { Library::new(&path) } {
            Ok(library) => return Ok((Box::leak(Box::new(library)), path)),
            Err(error) => {
                let reason = error.source().unwrap_or(&error).to_string();
                let name = format!("{}: ", path.display());
                tried += &format!("\n  {name}{}", reason.trim_start_matches(&name));
            }
        }
    }
    Err(tried)
}

/// The file that `library` was loaded from, found through one of its functions.
#[cfg(unix)]
pub(crate) fn file_of(library: &Library, function: &str) -> Option<PathBuf> {
    use std::ffi::{OsStr, c_void};
    use std::mem::MaybeUninit;
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the symbol is taken only as an address.
    let address = *unsafe { library.get::<*const c_void>(function.as_bytes()) }.ok()?;
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `info` is valid for a write, and is read only after success has filled it in.
    let name =
        unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }?
            .dli_fname;
    // SAFETY: the name is a C string that lives as long as the library.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?;
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(not(unix))]
pub(crate) fn file_of(_: &Library, _: &str) -> Option<PathBuf> {
    None
}

/// Copies a C string that a library returned, if it returned one.
///
/// # Safety
/// `text` must be null or a C string.
pub(crate) unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: passed on to the caller.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
    Some(text.to_string_lossy().into_owned())
}

/// The text in a buffer that a library filled, which need not end in NUL.
pub(crate) fn text_in(buffer: &[u8]) -> String {
    let text = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}
