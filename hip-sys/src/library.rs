//! A shared library that stays loaded until the process ends.
#![allow(unsafe_code)]

use std::error::Error;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

/// The address of a function of unknown signature.
pub(crate) type Address = unsafe extern "C" fn();

/// Functions that older releases export under another name only, with the same signature.
const OLDER_NAMES: [(&str, &str); 3] = [
    ("hipChooseDeviceR0000", "hipChooseDevice"),
    ("hipGetDevicePropertiesR0000", "hipGetDeviceProperties"),
    (
        "hipExtModuleLaunchKernel",
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
    ),
];

pub(crate) struct Library {
    /// Never closed: HIP's threads and exit handlers outlive any owner.
    handle: ManuallyDrop<os::Library>,
    pub path: PathBuf,
}

impl Library {
    /// Loads a path, or a bare file name through the system's search.
    ///
    /// # Safety
    /// Loading runs the library's initialisers, which must be sound.
    pub unsafe fn open(file: &Path, witness: &str) -> Result<Self, String> {
        // SAFETY: passed on to the caller.
        let handle = unsafe { os::open(file) }.map_err(|error| match error.source() {
            Some(cause) => format!("{error}: {cause}"),
            None => error.to_string(),
        })?;
        Self::identify(handle, file, witness)
    }

    /// The library of this name, if the process has loaded it already.
    pub fn already_loaded(name: &Path, witness: &str) -> Option<Self> {
        Self::identify(os::already_loaded(name).ok()?, name, witness).ok()
    }

    /// Accepts a library only if it exports `witness`.
    fn identify(handle: os::Library, file: &Path, witness: &str) -> Result<Self, String> {
        let mut library = Self {
            handle: ManuallyDrop::new(handle),
            path: file.to_owned(),
        };
        let address = library
            .address(witness)
            .ok_or_else(|| format!("it is another library: it does not export `{witness}`"))?;
        if let Some(path) = os::file_holding(address) {
            library.path = path;
        }
        Ok(library)
    }

    pub fn address(&self, name: &str) -> Option<Address> {
        let exported = |name: &str| {
            // SAFETY: an optional function pointer can hold any address, and is not called here.
            let symbol = unsafe { self.handle.get::<Option<Address>>(name.as_bytes()) };
            *symbol.ok()?
        };
        exported(name).or_else(|| exported(OLDER_NAMES.iter().find(|pair| pair.0 == name)?.1))
    }
}

#[cfg(unix)]
mod os {
    use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::ptr::null;

    pub use libloading::os::unix::Library;
    use libloading::os::unix::{RTLD_LAZY, RTLD_LOCAL};

    const RTLD_NOLOAD: c_int = if cfg!(target_os = "linux") {
        0x4
    } else if cfg!(target_vendor = "apple") {
        0x10
    } else {
        0x2000
    };

    #[repr(C)]
    struct DlInfo {
        file: *const c_char,
        base_and_symbol: [*const c_void; 3],
    }

    unsafe extern "C" {
        fn dladdr(address: *const c_void, info: *mut DlInfo) -> c_int;
    }

    pub unsafe fn open(file: &Path) -> Result<Library, libloading::Error> {
        // SAFETY: the caller vouches for the initialisers.
        unsafe { Library::open(Some(file), RTLD_LAZY | RTLD_LOCAL) }
    }

    pub fn already_loaded(name: &Path) -> Result<Library, libloading::Error> {
        // SAFETY: with `RTLD_NOLOAD`, no code of the library runs.
        unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_NOLOAD) }
    }

    pub fn file_holding(address: super::Address) -> Option<PathBuf> {
        let mut info = DlInfo {
            file: null(),
            base_and_symbol: [null(); 3],
        };
        // SAFETY: `info` has the layout of `Dl_info`.
        if unsafe { dladdr(address as *const c_void, &mut info) } == 0 || info.file.is_null() {
            return None;
        }
        // SAFETY: the loader keeps this C string for as long as the library is loaded.
        let file = unsafe { CStr::from_ptr(info.file) };
        Some(OsStr::from_bytes(file.to_bytes()).into())
    }
}

#[cfg(windows)]
mod os {
    use std::ffi::{OsString, c_void};
    use std::os::windows::ffi::OsStringExt;
    use std::path::{Path, PathBuf};

    pub use libloading::os::windows::Library;
    use libloading::os::windows::{
        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_WITH_ALTERED_SEARCH_PATH,
    };

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut isize) -> i32;
        fn GetModuleFileNameW(module: isize, name: *mut u16, capacity: u32) -> u32;
    }

    pub unsafe fn open(file: &Path) -> Result<Library, libloading::Error> {
        // A full path finds its dependencies beside it; a bare name is not looked for in the
        // working folder.
        let flags = if file.is_absolute() {
            LOAD_WITH_ALTERED_SEARCH_PATH
        } else {
            LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
        };
        // SAFETY: the caller vouches for the initialisers.
        unsafe { Library::load_with_flags(file, flags) }
    }

    pub fn already_loaded(name: &Path) -> Result<Library, libloading::Error> {
        Library::open_already_loaded(name)
    }

    pub fn file_holding(address: super::Address) -> Option<PathBuf> {
        const UNCHANGED_REFCOUNT: u32 = 0x2;
        const FROM_ADDRESS: u32 = 0x4;
        const LONGEST_PATH: u32 = 32_768;

        let flags = FROM_ADDRESS | UNCHANGED_REFCOUNT;
        let mut module = 0;
        // SAFETY: with `FROM_ADDRESS`, `address` is only compared; `module` is valid for a write.
        if unsafe { GetModuleHandleExW(flags, address as *const c_void, &mut module) } == 0 {
            return None;
        }
        let mut name = vec![0; LONGEST_PATH as usize];
        // SAFETY: `name` has the stated capacity.
        let length = unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), LONGEST_PATH) };
        (length > 0).then(|| OsString::from_wide(&name[..length as usize]).into())
    }
}
