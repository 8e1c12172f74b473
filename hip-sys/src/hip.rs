//! The loaded HIP runtime.
#![allow(unsafe_code)]

use std::path::Path;
use std::sync::OnceLock;
use std::{env, fmt};

use crate::error::{CallError, LoadError};
use crate::generated::hip::NAMES;
use crate::library::{Address, Library};
use crate::search::Search;

/// AMD's `amdhip64` library, with a method for each of its functions.
///
/// Symbols are looked up one by one while loading, so a call costs a load, a test and an indirect
/// call. The library is never unloaded, even if this value is dropped.
pub struct Hip {
    pub(crate) table: [Option<Address>; NAMES.len()],
    pub(crate) library: Library,
}

impl Hip {
    /// Finds and loads the runtime, once for the process.
    ///
    /// If `HIP_RT_LIBRARY` is set, it names the file and nothing else is tried. Otherwise the first
    /// of these that loads is taken, and the newest by number where one holds several:
    ///
    /// 1. the copy that is already in the process;
    /// 2. `ROCM_PATH`, then `HIP_PATH`: their `lib` (on Windows, `bin`), then that of each `core-*`;
    /// 3. `LD_LIBRARY_PATH` (on Windows, `PATH`);
    /// 4. pip's packages, in the active Python environment or beside a `rocm-sdk` on `PATH`;
    /// 5. `/opt/rocm` and `/opt/rocm-*` (on Windows, `%ProgramFiles%\AMD\ROCm\*`);
    /// 6. the system's own library folders.
    ///
    /// # Errors
    /// Lists each place with the reason that it failed. A later call searches again.
    pub fn load() -> Result<&'static Self, LoadError> {
        static LOADED: OnceLock<Hip> = OnceLock::new();
        if let Some(hip) = LOADED.get() {
            return Ok(hip);
        }
        let mut search = Self::search();
        let library = match env::var_os("HIP_RT_LIBRARY").filter(|file| !file.is_empty()) {
            // SAFETY: whoever sets the variable vouches for the file, as with `LD_PRELOAD`.
            Some(file) => unsafe { search.file(Path::new(&file), Some("HIP_RT_LIBRARY")) },
            None => search.in_process().or_else(|| search.installed(None)),
        };
        let library = library.ok_or_else(|| search.into_error())?;
        Ok(LOADED.get_or_init(|| Self::new(library)))
    }

    /// Loads the runtime from the file `path`.
    ///
    /// # Errors
    /// Fails if the file does not load, or does not export `hipRuntimeGetVersion`.
    ///
    /// # Safety
    /// Loading runs the file's initialisers, which must be sound. Its `hip*` functions must be
    /// those of the HIP API.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let mut search = Self::search();
        // SAFETY: passed on to the caller.
        let library = unsafe { search.file(path.as_ref(), None) };
        library.map(Self::new).ok_or_else(|| search.into_error())
    }

    fn search() -> Search {
        Search::new("amdhip64", "hipRuntimeGetVersion")
    }

    fn new(library: Library) -> Self {
        let table = NAMES.map(|name| library.address(name));
        Self { table, library }
    }

    /// The file that the library was loaded from.
    pub fn path(&self) -> &Path {
        &self.library.path
    }

    /// Whether the library has the function `name`. This asks the system's loader, so keep the
    /// answer rather than ask on a hot path.
    pub fn has(&self, name: &str) -> bool {
        self.library.address(name).is_some()
    }

    /// The runtime's release. It needs no device.
    ///
    /// # Errors
    /// Fails if the runtime does.
    #[doc(alias = "hipRuntimeGetVersion")]
    pub fn version(&self) -> Result<Version, CallError> {
        let mut number = 0;
        // SAFETY: `number` is valid for a write.
        let status = unsafe { self.hipRuntimeGetVersion(&mut number) }?;
        CallError::check("hipRuntimeGetVersion", status)?;
        let number = number.cast_unsigned();
        Ok(Version {
            major: number / 10_000_000,
            minor: number / 100_000 % 100,
            patch: number % 100_000,
        })
    }
}

impl fmt::Debug for Hip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hip").field(&self.path()).finish()
    }
}

/// A release of HIP, whose numbers need not be those of the ROCm that carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The 6 of 6.3.42134.
    pub major: u32,
    /// The 3 of 6.3.42134.
    pub minor: u32,
    /// The 42134 of 6.3.42134: a build number.
    pub patch: u32,
}

impl Version {
    /// The lowest version of a release, to compare with: `version >= Version::new(6, 0)`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self {
            major,
            minor,
            patch: 0,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
