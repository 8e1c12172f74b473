//! The loaded run-time compiler.
#![allow(unsafe_code)]

use std::fmt;
use std::path::Path;

use crate::Hip;
use crate::error::LoadError;
use crate::generated::hiprtc::NAMES;
use crate::library::{Address, Library};
use crate::search::Search;

const WITNESS: &str = "hiprtcCompileProgram";

/// AMD's `hiprtc` library, with a method for each of its functions. It is never unloaded.
pub struct Hiprtc {
    pub(crate) table: [Option<Address>; NAMES.len()],
    library: Library,
}

impl Hiprtc {
    /// Loads the compiler that belongs to `hip`: from inside that library (Linux, before 7.0),
    /// from beside it, or else from the folders that [`Hip::load`] searches.
    ///
    /// # Errors
    /// Fails if the library is not found. The error lists each place that was tried, with the
    /// reason.
    pub fn load(hip: &Hip) -> Result<Self, LoadError> {
        let mut search = Search::new("hiprtc", WITNESS);
        let library = Library::already_loaded(hip.path(), WITNESS).or_else(|| {
            search.note(hip.path().display().to_string(), "not inside this library");
            let major = hip.version().ok().map(|version| version.major);
            (hip.path().parent())
                .and_then(|folder| search.beside(folder, major))
                .or_else(|| search.installed(major))
        });
        library.map(Self::new).ok_or_else(|| search.into_error())
    }

    /// Loads the compiler from the file `path`.
    ///
    /// # Errors
    /// Fails if the file does not load, or does not export `hiprtcCompileProgram`.
    ///
    /// # Safety
    /// Loading runs the file's initialisers, which must be sound. Its `hiprtc*` functions must be
    /// those of the hiprtc API.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let mut search = Search::new("hiprtc", WITNESS);
        // SAFETY: passed on to the caller.
        let library = unsafe { search.file(path.as_ref(), None) };
        library.map(Self::new).ok_or_else(|| search.into_error())
    }

    fn new(library: Library) -> Self {
        let table = NAMES.map(|name| library.address(name));
        Self { table, library }
    }

    /// The file that holds the compiler's functions.
    pub fn path(&self) -> &Path {
        &self.library.path
    }

    /// Whether the library has the function `name`.
    pub fn has(&self, name: &str) -> bool {
        self.library.address(name).is_some()
    }
}

impl fmt::Debug for Hiprtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hiprtc").field(&self.path()).finish()
    }
}
